// Package allocated lists what only one Service in a cluster can hold.
package allocated

import (
	"fmt"
	"slices"

	"davit.dev/davit/pipeline"
)

// Value is a node port or a cluster IP.
type Value struct {
	port int64
	ip   string
}

func (v Value) String() string {
	if v.ip != "" {
		return "cluster IP " + v.ip
	}
	return fmt.Sprint("node port ", v.port)
}

// Field is a place where a Service names a value.
type Field struct {
	Path  pipeline.Path
	Value Value
}

// In returns the fields of a Service, and none for nil or another kind.
func In(service *pipeline.Object) []Field {
	if service == nil || !service.ID().Is("", "Service") {
		return nil
	}
	paths := []pipeline.Path{{"spec", "healthCheckNodePort"}, {"spec", "clusterIP"}}
	for i := range service.List("spec", "clusterIPs") {
		paths = append(paths, pipeline.Path{"spec", "clusterIPs", i})
	}
	for i := range service.List("spec", "ports") {
		paths = append(paths, pipeline.Path{"spec", "ports", i, "nodePort"})
	}
	var fields []Field
	for _, path := range paths {
		if port, _ := service.Int(path...); port != 0 {
			fields = append(fields, Field{path, Value{port: port}})
		} else if ip := service.Text(path...); ip != "" && ip != "None" {
			fields = append(fields, Field{path, Value{ip: ip}})
		}
	}
	return fields
}

// Holds reports whether a Service names the value.
func Holds(service *pipeline.Object, value Value) bool {
	return slices.ContainsFunc(In(service), func(field Field) bool { return field.Value == value })
}

package fields

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
)

var update = flag.Bool("update", false, "rewrite generated.txt")

func TestTableMatchesClientGo(t *testing.T) {
	want := generate()
	if *update {
		if err := os.WriteFile("generated.txt", []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
		return
	}
	if generated != want {
		t.Error("generated.txt is out of date: run go generate in this folder")
	}
}

type generator struct {
	apiVersions map[string]string // by Go package
	rows        map[string]string
}

func generate() string {
	g := generator{
		apiVersions: map[string]string{reflect.TypeFor[metav1.ObjectMeta]().PkgPath(): "meta/v1"},
		rows:        map[string]string{},
	}
	var kinds []reflect.Type
	for gvk, t := range scheme.Scheme.AllKnownTypes() {
		if _, isObject := t.FieldByName("ObjectMeta"); isObject {
			g.apiVersions[t.PkgPath()] = gvk.GroupVersion().String()
			kinds = append(kinds, t)
		}
	}
	for _, t := range kinds {
		g.describe(t)
	}
	var out strings.Builder
	out.WriteString("# Code generated from client-go's types by go generate. DO NOT EDIT.\n")
	for _, name := range slices.Sorted(maps.Keys(g.rows)) {
		out.WriteString(name + " " + g.rows[name] + "\n")
	}
	return out.String()
}

func (g generator) describe(t reflect.Type) string {
	switch {
	case t.Kind() == reflect.Pointer:
		return g.describe(t.Elem())
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		return "" // Quantities, int-or-string and raw JSON take numbers too.
	case t.Kind() == reflect.String, t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return "string"
	case t.Kind() == reflect.Slice:
		return container("[]", g.describe(t.Elem()))
	case t.Kind() == reflect.Map:
		return container("{}", g.describe(t.Elem()))
	case t.Kind() != reflect.Struct:
		return ""
	}
	name := g.apiVersions[t.PkgPath()] + "." + t.Name()
	if _, seen := g.rows[name]; !seen {
		g.rows[name] = "" // Ends recursion.
		g.rows[name] = strings.Join(slices.Sorted(slices.Values(g.fields(t))), " ")
	}
	return name
}

func (g generator) fields(t reflect.Type) (fields []string) {
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "" && field.Anonymous:
			fields = append(fields, g.fields(field.Type)...)
		case name == "status" && t.Field(0).Name == "TypeMeta":
			fields = append(fields, name) // Never sent, so not described.
		case name != "" && name != "-":
			fields = append(fields, strings.TrimSuffix(name+"="+g.describe(field.Type), "="))
		}
	}
	return fields
}

func container(prefix, elem string) string {
	if elem == "" {
		return ""
	}
	return prefix + elem
}

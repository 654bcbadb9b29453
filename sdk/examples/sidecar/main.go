// Command sidecar is a transform that adds a container to every workload. It adds a native
// sidecar, an init container that keeps running, so that Jobs still finish.
package main

import (
	"maps"
	"slices"

	"davit.dev/davit/sdk"
)

const optOut = "sidecar.example.com/skip"

func main() { plugin().Main() }

func plugin() *sdk.Plugin {
	config := struct {
		Name  string            `json:"name" doc:"The container's name"`
		Image string            `json:"image" required:"true" doc:"The container's image"`
		Args  []string          `json:"args" doc:"Its arguments"`
		Env   map[string]string `json:"env" doc:"Its environment"`
	}{Name: "sidecar"}
	p := &sdk.Plugin{Name: "sidecar", Version: "1.0.0", Summary: "Adds a sidecar to workloads not annotated " + optOut, Config: &config}
	p.Transform(sdk.Workloads(), func(call *sdk.Call, o *sdk.Object) error {
		if o.Annotation(optOut).Exists() {
			return nil
		}
		for _, container := range o.Containers() {
			if container.At("name").String() == config.Name {
				call.Warn(container, "it has its own container %q, so it gets no sidecar", config.Name)
				return nil
			}
		}
		containers := o.PodTemplate().At("spec", "initContainers")
		containers.Append(map[string]string{"name": config.Name, "image": config.Image, "restartPolicy": "Always"})
		sidecar, _ := containers.Find("name", config.Name)
		for _, arg := range config.Args {
			sidecar.At("args").Append(arg)
		}
		for _, name := range slices.Sorted(maps.Keys(config.Env)) {
			sidecar.At("env").Append(map[string]string{"name": name, "value": config.Env[name]})
		}
		return nil
	})
	return p
}

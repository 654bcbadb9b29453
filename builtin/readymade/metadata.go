package readymade

import (
	"maps"
	"slices"

	"davit.dev/davit/sdk"
)

func metadata() *sdk.Plugin {
	var config struct {
		Labels      map[string]string `doc:"Labels for every object"`
		Annotations map[string]string `doc:"Annotations for every object"`
		Pods        bool              `doc:"Put them on pod templates too, which restarts the pods when they change"`
	}
	p := &sdk.Plugin{Name: "metadata", Version: version, Summary: "Adds labels and annotations, never to a selector", Config: &config}
	p.Transform(sdk.All(), func(_ *sdk.Call, o *sdk.Object) error {
		add := func(to sdk.Field, entries map[string]string, overwrite bool) {
			for _, key := range slices.Sorted(maps.Keys(entries)) {
				if overwrite || !to.At(key).Exists() {
					to.At(key).Set(entries[key])
				}
			}
		}
		// A pod's own labels stay as they are, since a selector may depend on them.
		add(o.At("metadata", "labels"), config.Labels, o.Kind() != "Pod")
		add(o.At("metadata", "annotations"), config.Annotations, true)
		if template := o.PodTemplate(); config.Pods && len(o.Containers()) > 0 {
			add(template.At("metadata", "labels"), config.Labels, false)
			add(template.At("metadata", "annotations"), config.Annotations, true)
		}
		return nil
	})
	return p
}

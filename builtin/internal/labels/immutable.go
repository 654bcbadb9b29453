package labels

import (
	"maps"
	"slices"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// keepImmutableParts gives the parts of obj that cannot be updated the ownership
// labels that the live object has there, whatever the rules say.
func (r *run) keepImmutableParts(manifest, obj, live *pipeline.Object) *pipeline.Object {
	id := obj.ID()
	if id.Is("batch", "Job") {
		obj = r.mirror(manifest, obj, templateLabels, live.Map(templateLabels...))
	}
	if id.Is("apps", "StatefulSet") {
		for i := range manifest.List("spec", "volumeClaimTemplates") {
			path := pipeline.Path{"spec", "volumeClaimTemplates", i, "metadata", "labels"}
			obj = r.mirror(manifest, obj, path, live.Map(path...))
		}
	}
	if !kinds.SelectsPods(id) {
		return obj
	}
	selector := live.Map(workloadSelector...)
	for _, key := range r.idKeys {
		value, scoped := selector[key]
		if _, written := manifest.Map(workloadSelector...)[key]; scoped {
			// A selector must go on matching its pods, even with another app's id.
			obj = obj.With(workloadSelector.Child(key), value).With(templateLabels.Child(key), value)
		} else if !written {
			obj = obj.Without(workloadSelector.Child(key))
		}
	}
	return obj
}

// mirror undoes the labelling of the map at path, then copies the ownership labels
// that the live map has.
func (r *run) mirror(manifest, obj *pipeline.Object, path pipeline.Path, live map[string]any) *pipeline.Object {
	labels := map[string]any{}
	maps.Copy(labels, manifest.Map(path...))
	for _, key := range slices.Concat(r.idKeys, []string{marks.Association}, slices.Collect(maps.Keys(r.additional))) {
		if value, ok := live[key]; ok {
			labels[key] = value
		}
	}
	if len(labels) > 0 {
		return obj.With(path, labels)
	}
	for end := 1; end <= len(path); end++ {
		if _, written := manifest.Get(path[:end]...); !written {
			return obj.Without(path[:end])
		}
	}
	return obj.With(path, labels)
}

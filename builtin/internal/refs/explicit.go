package refs

import (
	"cmp"
	"errors"
	"slices"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// annotationMaps are where an explicit reference may be: on the object, or in a
// pod template, where it rolls the pods.
var annotationMaps = []pipeline.Path{
	{"metadata", "annotations"},
	{"template", "metadata", "annotations"},
	{"spec", "template", "metadata", "annotations"},
	{"spec", "jobTemplate", "metadata", "annotations"},
	{"spec", "jobTemplate", "spec", "template", "metadata", "annotations"},
}

func explicit(obj *pipeline.Object) ([]pipeline.Ref, error) {
	var refs []pipeline.Ref
	var errs []error
	for _, holder := range annotationMaps {
		var keys []string
		for key := range obj.Map(holder...) {
			if marks.HasKey(key, marks.ExplicitRef) {
				keys = append(keys, key)
			}
		}
		slices.Sort(keys)
		for _, key := range keys {
			path := holder.Child(key)
			to, ok := parseExplicit(obj.Text(path...))
			if !ok {
				errs = append(errs, obj.Finding(pipeline.Error, path,
					"the annotation "+key+" must be YAML or JSON with apiVersion, kind and name as strings, and may have a namespace"))
				continue
			}
			to.Namespace = cmp.Or(to.Namespace, obj.ID().Namespace)
			refs = append(refs, pipeline.Ref{From: obj.ID(), Path: path, To: to, Explicit: true})
		}
	}
	return refs, errors.Join(errs...)
}

func parseExplicit(text string) (pipeline.ID, bool) {
	tree, err := manifest.Decode("", []byte(text))
	fields, _ := tree.(map[string]any)
	reference := pipeline.NewObject(fields, pipeline.Source{})
	to := reference.ID()
	to.Name, to.Namespace = reference.Text("name"), reference.Text("namespace")
	return to, err == nil && reference.APIVersion() != "" && to.Kind != "" && to.Name != ""
}

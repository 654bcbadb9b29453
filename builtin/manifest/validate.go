package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"davit.dev/davit/builtin/internal/sops"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// isValid checks what the stages take for granted, and reports what is amiss.
func (f *faults) isValid(obj *pipeline.Object) bool {
	source, before := obj.Source(), len(*f)
	if obj.Tree() == nil {
		f.add(source.File, source.Line, "expected a Kubernetes object, but this is plain text, a number or a list of such")
		return false
	}
	if sops.IsCiphertext(obj) {
		f.add(source.File, source.Line, "this is encrypted by SOPS, and deploying it would overwrite the real values; decrypt it with --sops")
		return false
	}
	if id := obj.ID(); id.Group == "kustomize.config.k8s.io" && id.Name != "" {
		f.add(source.File, source.Line, "this is a kustomization; deploy it with -k DIR")
	}
	if missing := missingFields(obj); len(missing) > 0 {
		f.add(source.File, source.Line, "the object lacks "+strings.Join(missing, " and ")+missingHint(obj))
	}
	expect := func(what string, path ...any) {
		if len(*f) <= maxErrors {
			line := source.Line
			if source.Locate != nil {
				line = source.Locate(path)
			}
			f.add(source.File, line, fmt.Sprintf("%s must be %s", pipeline.Path(path), what))
		}
	}
	if namespace, _ := obj.Get("metadata", "namespace"); namespace != nil && !is[string](namespace) {
		expect("a string", "metadata", "namespace")
	}
	for _, field := range []string{"labels", "annotations"} {
		if value, _ := obj.Get("metadata", field); value != nil && !is[map[string]any](value) {
			expect(`a map, with a "key: value" on each line`, "metadata", field)
		}
		entries := obj.Map("metadata", field)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if !is[string](entries[key]) {
				expect("a string; put it in quotes, or check the indentation", "metadata", field, key)
			}
		}
	}
	return len(*f) == before && before <= maxErrors
}

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}

func missingFields(obj *pipeline.Object) (missing []string) {
	if obj.APIVersion() == "" {
		missing = append(missing, "apiVersion")
	}
	if obj.ID().Kind == "" {
		missing = append(missing, "kind")
	}
	if obj.ID().Name == "" && obj.APIVersion() != marks.ConfigVersion {
		missing = append(missing, "metadata.name")
	}
	return missing
}

func missingHint(obj *pipeline.Object) string {
	_, hasItems := obj.Get("items")
	switch id := obj.ID(); {
	case obj.Text("metadata", "generateName") != "" && id.Name == "":
		return "; generateName cannot be tracked, so give it a name and the annotation " + marks.Versioned
	case id.Group == "kustomize.config.k8s.io":
		return `; deploy a kustomization with -k DIR, or pass the output of "kubectl kustomize DIR" to "-f -"`
	case id.Kind == "Config" && id.Group == pipeline.GroupOf(marks.ConfigVersion):
		return "; a Config needs apiVersion " + marks.ConfigVersion
	case hasItems && id.Name == "":
		return `; if it is a list of objects, its kind must be "List"`
	case obj.APIVersion() == "" && id.Kind == "":
		return `; is this file a manifest, and is the "---" above it meant?`
	}
	return ""
}

// Distinct drops the later copies of an object. Copies that differ are an error.
func Distinct(objects []*pipeline.Object) ([]*pipeline.Object, error) {
	var distinct []*pipeline.Object
	var faults faults
	firsts := make(map[pipeline.ID]*pipeline.Object, len(objects))
	for _, obj := range objects {
		switch first, seen := firsts[obj.ID()]; {
		case obj.APIVersion() == marks.ConfigVersion, marks.IsHook(obj): // hooks for different events may share a name
			distinct = append(distinct, obj)
		case !seen:
			firsts[obj.ID()] = obj
			distinct = append(distinct, obj)
		case !pipeline.Equal(first.Tree(), obj.Tree()):
			faults.add(obj.Source().File, obj.Source().Line, fmt.Sprintf(
				"Uniqueness errors: Found resource '%s' multiple times with different content (first at %s); remove or rename one",
				obj, first.Source()))
		}
	}
	return distinct, faults.err()
}

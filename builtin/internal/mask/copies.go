package mask

import (
	"encoding/base64"
	"slices"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// copies are the annotations in which tools store a whole object, some of them
// compressed.
var copies = append([]string{
	"kubectl.kubernetes.io/last-applied-configuration", "objectset.rio.cattle.io/applied", "banzaicloud.com/last-applied",
}, marks.KappHistory...)

// holdsCopy reports whether an annotation of a masked object repeats what is
// masked: now, or as some tool once applied it.
func holdsCopy(key, text string, paths []pipeline.Pattern, secrets *pipeline.Scrubber) bool {
	if key == marks.Identity {
		return false
	}
	if slices.Contains(copies, key) || secrets.Scrub(text) != text {
		return true
	}
	tree, err := pipeline.DecodeJSON([]byte(text))
	return err == nil && slices.ContainsFunc(paths, func(path pipeline.Pattern) bool { return len(path.Find(tree)) > 0 })
}

// addValues tells secrets of the masked strings of some objects.
func addValues(secrets *pipeline.Scrubber, paths []pipeline.Pattern, states ...*pipeline.Object) {
	for _, obj := range states {
		if obj == nil {
			continue
		}
		for _, at := range find(paths, obj) {
			value, _ := obj.Get(at...)
			for _, text := range appendStrings(nil, value) {
				if plain, err := base64.StdEncoding.DecodeString(text); err == nil && isEncoded(obj, at) {
					text = string(plain)
				}
				secrets.Add(text)
			}
		}
	}
}

func appendStrings(texts []string, tree any) []string {
	switch tree := tree.(type) {
	case string:
		return append(texts, tree)
	case map[string]any:
		for _, value := range tree {
			texts = appendStrings(texts, value)
		}
	case []any:
		for _, value := range tree {
			texts = appendStrings(texts, value)
		}
	}
	return texts
}

package mask

import (
	"slices"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/redact"
	"davit.dev/davit/pipeline"
)

// holdsCopy reports whether an annotation of a masked object repeats what is
// masked: now, or as some tool once applied it.
func holdsCopy(key, text string, paths []pipeline.Pattern, secrets *pipeline.Scrubber) bool {
	if key == marks.Identity {
		return false
	}
	if redact.IsCopy(key) || secrets.Scrub(text) != text {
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
				secrets.Add(redact.Plain(obj, at, text))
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

package rebase

import (
	"slices"

	"davit.dev/davit/pipeline"
)

func removeFields(obj *pipeline.Object, pattern pipeline.Pattern) *pipeline.Object {
	// From the back, so that removing a list item moves none that is still to go.
	for _, path := range slices.Backward(pattern.Find(obj.Tree())) {
		obj = obj.Without(path)
	}
	return obj
}

// copyFields sets each place below at that the pattern leads to, from the first
// source that has it. Sources holds what the sources have at the place that
// corresponds to at, in order, leaving out those that have nothing there.
func copyFields(obj *pipeline.Object, at pipeline.Path, pattern pipeline.Pattern, sources []any) *pipeline.Object {
	if len(sources) == 0 {
		return obj
	}
	if len(pattern) == 0 {
		// To Kubernetes a null says nothing, so it does not outrank a value.
		first := max(0, slices.IndexFunc(sources, func(value any) bool { return value != nil }))
		return obj.With(at, sources[first])
	}
	part, rest := pattern[0], pattern[1:]
	if part.Match != nil {
		return copyMatching(obj, at, part, rest, sources)
	}
	// Keys come from the sources, since maps can be made. List items cannot.
	var steps []any
	if part.IsKey() || part.Regex != nil {
		seen := map[any]bool{}
		for _, source := range sources {
			for _, key := range part.Select(source) {
				if !seen[key] {
					seen[key], steps = true, append(steps, key)
				}
			}
		}
	} else {
		steps = part.Select(obj.List(at...))
	}
	for _, step := range steps {
		var inner []any
		for _, source := range sources {
			if value, ok := (pipeline.Path{step}).Get(source); ok {
				inner = append(inner, value)
			}
		}
		obj = copyFields(obj, at.Child(step), rest, inner)
	}
	return obj
}

// copyMatching pairs list items by their fields, wherever each list has them: the
// first item that matches with the first, and so on. A path that ends at the item
// also brings back an item that only a source has.
func copyMatching(obj *pipeline.Object, at pipeline.Path, part pipeline.PatternPart, rest pipeline.Pattern, sources []any) *pipeline.Object {
	places := part.Select(obj.List(at...))
	for n := 0; ; n++ {
		var inner []any
		for _, source := range sources {
			if matches := part.Select(source); n < len(matches) {
				item, _ := pipeline.Path{matches[n]}.Get(source)
				inner = append(inner, item)
			}
		}
		switch {
		case len(inner) > 0 && n < len(places):
			obj = copyFields(obj, at.Child(places[n]), rest, inner)
		case len(inner) > 0 && len(rest) == 0:
			obj = obj.With(at, append(slices.Clip(obj.List(at...)), inner[0]))
		default:
			return obj
		}
	}
}

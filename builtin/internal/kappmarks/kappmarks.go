// Package kappmarks computes the two annotations by which kapp knows that an
// object is as it last applied it.
//
// One holds the manifest that kapp sent. The other is a hash of how the live
// object differs from that manifest, which is what the server made of it. While
// the hash holds, kapp compares a new manifest with the stored one; otherwise
// with the live object, where every default looks like a change.
package kappmarks

import (
	"encoding/json"
	"maps"

	"davit.dev/davit/internal/marks"
)

// hiddenKeys are the annotations that kapp takes off an object before comparing it.
var hiddenKeys = append([]string{marks.Identity}, marks.KappHistory...)

// Original returns the value of [marks.Original] for a manifest as kapp prepares it.
func Original(manifest map[string]any) (string, error) {
	text, err := json.Marshal(asFloats(Unmarked(manifest)))
	return string(text), err
}

// Unmarked returns object without kapp's own annotations, sharing all but its
// metadata. An annotations map that this empties stays, as it does in kapp.
func Unmarked(object map[string]any) map[string]any {
	metadata, _ := object["metadata"].(map[string]any)
	annotations, ok := metadata["annotations"].(map[string]any)
	if !ok {
		return object
	}
	object, metadata, annotations = maps.Clone(object), maps.Clone(metadata), maps.Clone(annotations)
	for _, key := range hiddenKeys {
		delete(annotations, key)
	}
	object["metadata"], metadata["annotations"] = metadata, annotations
	return object
}

// asFloats copies a tree with its numbers as kapp holds a manifest's.
func asFloats(tree any) any {
	switch v := tree.(type) {
	case map[string]any:
		out := make(map[string]any, len(v))
		for key, child := range v {
			out[key] = asFloats(child)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, child := range v {
			out[i] = asFloats(child)
		}
		return out
	case int64:
		return float64(v)
	case json.Number:
		f, _ := v.Float64()
		return f
	}
	return tree
}

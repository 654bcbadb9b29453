package keep

import (
	"slices"

	"davit.dev/davit/pipeline"
)

// insertAt puts item, which is liveItems[index], after its live neighbour, so that
// keeping it does not reorder the list.
func insertAt(items []any, item any, liveItems []any, index int, keys []string) []any {
	position := 0
	for _, earlier := range liveItems[:index] {
		position = max(position, findItem(items, earlier, keys)+1)
	}
	return slices.Insert(items, position, item)
}

// mergeKeys are the fields by which built-in lists tell their items apart.
var mergeKeys = []string{"mountPath", "devicePath", "containerPort", "port", "uid", "name", "ip", "type", "topologyKey"}

// findItem returns the index of the item that a live item was made from, or -1. keys are those of the list, if the server has told.
func findItem(items []any, live any, keys []string) int {
	if i := slices.IndexFunc(items, func(item any) bool { return pipeline.Equal(item, live) }); i >= 0 {
		return i
	}
	liveFields, _ := live.(map[string]any)
	return slices.IndexFunc(items, func(item any) bool {
		fields, isMap := item.(map[string]any)
		differs := func(key string) bool { return fields[key] != nil && !pipeline.Equal(fields[key], liveFields[key]) }
		if !isMap || protocol(fields) != protocol(liveFields) {
			return false
		}
		if len(keys) > 0 { // a key that is left out has its default
			return !slices.ContainsFunc(keys, differs)
		}
		for _, key := range mergeKeys {
			if fields[key] != nil && liveFields[key] != nil {
				return !differs(key)
			}
		}
		return isPartOf(fields, live)
	})
}

// isPartOf reports whether live has all that was written, whatever has been added to it.
func isPartOf(written, live any) bool {
	switch written := written.(type) {
	case map[string]any:
		fields, ok := live.(map[string]any)
		for key, value := range written {
			ok = ok && isPartOf(value, fields[key])
		}
		return ok
	case []any:
		items, _ := live.([]any)
		return slices.EqualFunc(written, items, isPartOf)
	}
	return written == nil || live == nil && written == "" || pipeline.Equal(written, live)
}

func protocol(port map[string]any) string {
	if name, ok := port["protocol"].(string); ok {
		return name
	}
	return "TCP"
}

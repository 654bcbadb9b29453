package keep

import (
	"slices"

	"davit.dev/davit/pipeline"
)

// managedBy keeps the fields that the chosen managers own.
func managedBy(pair pipeline.Pair, chosen func(manager string) bool) *pipeline.Object {
	desired := pair.Desired
	managers := pair.Live.Managers()
	// An item that someone else also owns is one that left the manifest.
	shared := func(item pipeline.Path) bool {
		return slices.ContainsFunc(managers, func(m pipeline.Manager) bool { return !chosen(m.Name) && m.Owns(item) })
	}
	for _, manager := range managers {
		if !chosen(manager.Name) {
			continue
		}
		for _, path := range manager.Paths() {
			desired = graft(desired, pair.Live, path, shared)
		}
	}
	return desired
}

// graft copies the live field at path into desired, unless desired has one. A
// list item that desired lacks is added whole, or not at all if it is shared.
func graft(desired, live *pipeline.Object, path pipeline.Path, shared func(item pipeline.Path) bool) *pipeline.Object {
	var at pipeline.Path // the same place in desired
	for depth, part := range path {
		if liveIndex, isIndex := part.(int); isIndex {
			item, _ := live.Get(path[:depth+1]...)
			items := desired.List(at...)
			index := findItem(items, item)
			if index < 0 && shared(path[:depth+1]) {
				return desired
			} else if index < 0 {
				return desired.With(at, insertAt(items, item, live.List(path[:depth]...), liveIndex))
			}
			part = index
		}
		at = append(at, part)
	}
	if written, _ := desired.Get(at...); written != nil {
		return desired
	}
	value, _ := live.Get(path...)
	return desired.With(at, value)
}

// insertAt puts item, which is liveItems[index], after its live neighbour, so that
// keeping it does not reorder the list.
func insertAt(items []any, item any, liveItems []any, index int) []any {
	position := 0
	for _, earlier := range liveItems[:index] {
		position = max(position, findItem(items, earlier)+1)
	}
	return slices.Insert(slices.Clone(items), position, item)
}

// mergeKeys are the fields by which built-in lists tell their items apart.
var mergeKeys = []string{"mountPath", "devicePath", "containerPort", "port", "name", "ip", "uid", "type", "topologyKey"}

// findItem returns the index of the item that a live item was made from, or -1.
func findItem(items []any, live any) int {
	liveFields, _ := live.(map[string]any)
	return slices.IndexFunc(items, func(item any) bool {
		fields, isMap := item.(map[string]any)
		for _, key := range mergeKeys {
			if fields[key] != nil && liveFields[key] != nil {
				return pipeline.Equal(fields[key], liveFields[key]) && protocol(fields) == protocol(liveFields)
			}
		}
		for key, value := range fields {
			if !pipeline.Equal(value, liveFields[key]) {
				return false
			}
		}
		return isMap || pipeline.Equal(item, live)
	})
}

func protocol(port map[string]any) string {
	if name, ok := port["protocol"].(string); ok {
		return name
	}
	return "TCP"
}

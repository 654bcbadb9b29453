package pipeline

import (
	"maps"
	"reflect"
	"slices"
)

// Equal reports whether two trees hold the same values. Numbers are compared by
// value, so 1 equals 1.0.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && len(a) == len(b) && (sameMap(a, b) || maps.EqualFunc(a, b, Equal))
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case int64:
		if b, ok := b.(float64); ok {
			return float64(a) == b && int64(b) == a
		}
	case float64:
		if b, ok := b.(int64); ok {
			return Equal(b, a)
		}
	}
	return a == b
}

// sameMap spots the subtrees that edits share, so comparing costs what changed.
func sameMap(a, b map[string]any) bool {
	return reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
}

// withValue returns a copy of node with value at path. It makes missing maps,
// but no lists, and never overwrites a value of another shape on the way.
func withValue(node any, path Path, value any) (any, bool) {
	if len(path) == 0 {
		return value, true
	}
	old, exists := child(node, path[0])
	updated, ok := withValue(old, path[1:], value)
	if !ok {
		return nil, false
	}
	switch part := path[0].(type) {
	case string:
		fields, isMap := node.(map[string]any)
		if !isMap && node != nil {
			return nil, false
		}
		if fields = maps.Clone(fields); fields == nil {
			fields = map[string]any{}
		}
		fields[part] = updated
		return fields, true
	case int:
		if items, _ := node.([]any); exists {
			items = slices.Clone(items)
			items[part] = updated
			return items, true
		}
	}
	return nil, false
}

// withoutValue returns a copy of node that lacks the value at path.
func withoutValue(node any, path Path) (any, bool) {
	if _, exists := path.Get(node); !exists || len(path) == 0 {
		return nil, false
	}
	parentPath := path[:len(path)-1]
	parent, _ := parentPath.Get(node)
	switch last := path[len(path)-1].(type) {
	case string:
		fields, _ := parent.(map[string]any)
		fields = maps.Clone(fields)
		delete(fields, last)
		return withValue(node, parentPath, fields)
	case int:
		items, _ := parent.([]any)
		return withValue(node, parentPath, slices.Delete(slices.Clone(items), last, last+1))
	}
	return nil, false
}

// Difference is one place where two trees differ.
type Difference struct {
	// Path leads into the second tree; for a removed value, into the first.
	Path           Path
	Before, After  any
	Added, Removed bool
}

// Differences lists where two trees differ, in key order. A value that only one
// side has is one difference, however deep. List items are paired by value, then
// by name, then by position; a list that was only reordered differs as a whole.
func Differences(before, after any) []Difference {
	return appendDifferences(nil, nil, nil, before, after)
}

func appendDifferences(found []Difference, beforePath, afterPath Path, before, after any) []Difference {
	if Equal(before, after) {
		return found
	}
	start := len(found)
	oldFields, wasMap := before.(map[string]any)
	newFields, isMap := after.(map[string]any)
	oldItems, wasList := before.([]any)
	newItems, isList := after.([]any)
	switch {
	case wasMap && isMap:
		keys := slices.AppendSeq(slices.Collect(maps.Keys(oldFields)), maps.Keys(newFields))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			was, had := oldFields[key]
			is, has := newFields[key]
			switch {
			case !had:
				found = append(found, Difference{Path: afterPath.Child(key), After: is, Added: true})
			case !has:
				found = append(found, Difference{Path: beforePath.Child(key), Before: was, Removed: true})
			default:
				found = appendDifferences(found, beforePath.Child(key), afterPath.Child(key), was, is)
			}
		}
	case wasList && isList:
		paired := make([]bool, len(oldItems))
		for i, j := range pairItems(newItems, oldItems) {
			if j < 0 {
				found = append(found, Difference{Path: afterPath.Child(i), After: newItems[i], Added: true})
				continue
			}
			paired[j] = true
			found = appendDifferences(found, beforePath.Child(j), afterPath.Child(i), oldItems[j], newItems[i])
		}
		for j, was := range oldItems {
			if !paired[j] {
				found = append(found, Difference{Path: beforePath.Child(j), Before: was, Removed: true})
			}
		}
	}
	if len(found) == start {
		found = append(found, Difference{Path: afterPath, Before: before, After: after})
	}
	return found
}

// pairItems returns, for each of items, its index in others, or -1.
func pairItems(items, others []any) []int {
	pairs := make([]int, len(items))
	taken := make([]bool, len(others))
	for i := range items {
		pairs[i] = -1
		if i < len(others) && Equal(items[i], others[i]) {
			pairs[i], taken[i] = i, true
		}
	}
	for _, alike := range []func(i, j int) bool{
		func(i, j int) bool { return Equal(items[i], others[j]) },
		func(i, j int) bool { name := itemName(items[i]); return name != "" && name == itemName(others[j]) },
		// Between lists of one length, a new name in the same place is a rename.
		func(i, j int) bool { return i == j && (len(items) == len(others) || itemName(items[i]) == "") },
	} {
		for i := range items {
			for j := 0; pairs[i] < 0 && j < len(others); j++ {
				if !taken[j] && alike(i, j) {
					pairs[i], taken[j] = j, true
				}
			}
		}
	}
	return pairs
}

func itemName(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

// Follow translates p, a path into the tree from, into the path of the same
// field in the tree to, where list items may have moved. It reports false if to
// lacks the list item that p passes through.
func (p Path) Follow(from, to any) (Path, bool) {
	followed := slices.Clone(p)
	for i, part := range p {
		if index, isIndex := part.(int); isIndex {
			items, _ := from.([]any)
			others, _ := to.([]any)
			if index >= 0 && index < len(items) {
				index = pairItems(items, others)[index]
			}
			if index < 0 {
				return nil, false
			}
			followed[i] = index
		}
		from, _ = child(from, part)
		to, _ = child(to, followed[i])
	}
	return followed, true
}

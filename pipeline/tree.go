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
	case nil, string, bool:
	default:
		return reflect.DeepEqual(a, b) // == would panic on a foreign map, before the runner can refuse it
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

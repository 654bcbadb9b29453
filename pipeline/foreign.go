package pipeline

import (
	"encoding/json"
	"fmt"
	"slices"

	"davit.dev/davit/pipeline/parallel"
)

// asTyped marks objects whose types need no further check.
func asTyped(objects []*Object) []*Object {
	objects = slices.Clone(objects)
	for i, obj := range objects {
		if !obj.typed {
			objects[i] = new(*obj)
			objects[i].typed = true
		}
	}
	return objects
}

// checkGiven checks the types in what a caller has made, or added to what was parsed.
func checkGiven(objects []*Object) error {
	return parallel.Try(len(objects), func(i int) error {
		parsed := objects[i]
		for parsed != nil && !parsed.typed {
			parsed = parsed.parent
		}
		if err := checkTypes(objects[i], parsed); err != nil {
			return fmt.Errorf("%s: %w", objects[i].id, err)
		}
		return nil
	})
}

// checkStage checks the types in what a stage returned. Those that ship with davit are spared the cost.
func checkStage(stage Stage, given, returned []*Object) error {
	if stage.Stage().Kind == FromBuiltin {
		return nil
	}
	return parallel.Try(len(returned), func(i int) error {
		var checked *Object
		if i < len(given) {
			checked = given[i]
		}
		if err := checkTypes(returned[i], checked); err != nil {
			return objectError(returned[i], stage, err)
		}
		return nil
	})
}

// checkTypes returns an error if obj holds a Go type that a tree may not, such as
// map[string]string. Stages do not see into such a value, so they would skip it
// in silence. What obj shares with checked, which may be nil, is not looked at.
func checkTypes(obj, checked *Object) error {
	path, value := foreignValue(obj.tree, checked.orEmpty().tree)
	if value == nil {
		return nil
	}
	return fmt.Errorf("%s is a Go %T: a tree holds only map[string]any, []any, string, bool, nil, int64, float64 and json.Number", path, value)
}

// foreignValue returns a value of a foreign type and its path, or nil.
func foreignValue(node, checked any) (Path, any) {
	switch node := node.(type) {
	case nil, string, bool, int64, float64, json.Number:
	case map[string]any:
		fields, _ := checked.(map[string]any)
		if sameMap(node, fields) {
			break
		}
		for key, field := range node {
			if _, isText := field.(string); isText { // most are, and need no lookup
				continue
			}
			if path, value := foreignValue(field, fields[key]); value != nil {
				return append(Path{key}, path...), value
			}
		}
	case []any:
		items, _ := checked.([]any)
		for i, item := range node {
			var earlier any
			if i < len(items) {
				earlier = items[i]
			}
			if path, value := foreignValue(item, earlier); value != nil {
				return append(Path{i}, path...), value
			}
		}
	default:
		return nil, node
	}
	return nil, nil
}

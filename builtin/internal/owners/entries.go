package owners

import (
	"slices"

	"davit.dev/davit/pipeline"
)

// nobody stands in as the manager of a value that has none.
const nobody = "unknown"

// At returns the owners of the value at path, or of the value around it that the server tracks as a whole.
func (s Set) At(live *pipeline.Object, path pipeline.Path) Set {
	for end := 1; end <= len(path) && !s.Whole(); end++ {
		if key, isKey := path[end-1].(string); isKey {
			s = s.Field(key)
		} else {
			item, _ := live.Get(path[:end]...)
			s, _ = s.Items().Of(item)
		}
	}
	return s
}

// Entries returns managedFields that say who, other than us, wrote the values at these paths of a live object.
func Entries(live *pipeline.Object, paths []pipeline.Path) (entries []any) {
	add := func(owner Owner, fields map[string]any) {
		entries = append(entries, map[string]any{
			"manager": owner.Manager, "subresource": owner.Subresource,
			"apiVersion": owner.APIVersion, "fieldsV1": fields,
		})
	}
	root := Of(live)
	for _, owner := range slices.DeleteFunc(slices.Clone(root), Owner.IsOurs) {
		if fields := only(owner.fields, live.Tree(), paths); len(fields) > 0 {
			add(owner, fields)
		}
	}
	unowned := map[string]any{}
	for _, path := range paths {
		if key, isKey := path[len(path)-1].(string); isKey && len(path) == 2 && len(root.At(live, path)) == 0 {
			parent := "f:" + path[0].(string)
			if unowned[parent] == nil {
				unowned[parent] = map[string]any{}
			}
			unowned[parent].(map[string]any)["f:"+key] = map[string]any{}
		}
	}
	if len(unowned) > 0 {
		add(Owner{Writer: &Writer{Manager: nobody, APIVersion: live.APIVersion()}}, unowned)
	}
	return entries
}

// only returns the part of a FieldsV1 set that is about the paths, which start at node.
func only(set map[string]any, node any, paths []pipeline.Path) map[string]any {
	part := map[string]any{}
	for element, inner := range set {
		step := pipeline.ResolveElement(element, node)
		var below []pipeline.Path
		for _, path := range paths {
			if path[0] == step {
				below = append(below, path[1:])
			}
		}
		fields, _ := inner.(map[string]any)
		switch {
		case len(below) == 0:
		case len(fields) == 0, slices.ContainsFunc(below, func(path pipeline.Path) bool { return len(path) == 0 }):
			part[element] = inner
		default:
			value, _ := pipeline.Path{step}.Get(node)
			if rest := only(fields, value, below); len(rest) > 0 {
				part[element] = rest
			}
		}
	}
	return part
}

package decode

import (
	"cmp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/builtin/internal/fields"
)

// A value is a document or an item of a list of objects.
type value struct {
	node *yaml.Node
	// The type that a list such as ConfigMapList implies; the server leaves it
	// out of the items.
	apiVersion, kind string
}

func (v value) typeMeta() (apiVersion, kind string) {
	return cmp.Or(textAt(v.node, "apiVersion"), v.apiVersion), cmp.Or(textAt(v.node, "kind"), v.kind)
}

// An unwrapper collects values, with lists of objects replaced by their items.
type unwrapper struct {
	values []value
	errs   []Problem
}

func (u *unwrapper) add(v value) {
	n := target(v.node)
	switch {
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			v.node = item
			u.add(v)
		}
	case isList(v):
		u.addItems(v)
	case n.Kind == yaml.MappingNode && len(n.Content) == 0:
		// Helm prints "{}" for a template with nothing in it.
	default:
		u.values = append(u.values, v)
	}
}

// isList tells a list from an object that happens to have items, or a kind such
// as AllowList: an object has a name.
func isList(v value) bool {
	apiVersion, kind := v.typeMeta()
	if kind == "List" && (apiVersion == "v1" || apiVersion == "") {
		return true
	}
	itemKind, endsInList := strings.CutSuffix(kind, "List")
	if items, _ := lookup(v.node, "items"); items == nil || !endsInList && kind != "" {
		return false
	}
	_, builtIn := fields.Of(apiVersion, itemKind)
	return builtIn || textAt(v.node, "metadata", "name") == ""
}

func (u *unwrapper) addItems(list value) {
	n := target(list.node)
	if errs := checkListKeys(n); len(errs) > 0 {
		u.errs = append(u.errs, errs...)
		return
	}
	key, items := lookup(n, "items")
	switch {
	case key == nil:
		u.errs = append(u.errs, *problemf(n.Line, `a List needs "items"; write "items: []" if it has none`))
	case items.Kind == yaml.SequenceNode:
		apiVersion, kind := list.typeMeta()
		if kind = strings.TrimSuffix(kind, "List"); kind == "" {
			apiVersion = ""
		}
		u.add(value{items, apiVersion, kind})
	case items.Kind != yaml.ScalarNode || resolve(items.Value) != nil:
		u.errs = append(u.errs, *problemf(key.Line, `the "items" of a List must be a list; start each object with "- "`))
	}
}

// checkListKeys looks at a list's own keys, where a duplicate would drop objects.
func checkListKeys(n *yaml.Node) []Problem {
	shallow := *n
	shallow.Content = nil
	for key, value := range pairs(n) {
		if !isMergeKey(key) {
			value = &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.Itoa(len(shallow.Content))}
		}
		shallow.Content = append(shallow.Content, key, value)
	}
	var b builder
	b.mapping(&shallow, "")
	return b.errs
}

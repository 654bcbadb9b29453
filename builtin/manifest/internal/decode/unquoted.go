package decode

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// Unquoted is a number or a boolean as it was typed.
type Unquoted struct {
	// Path has the keys and indexes that lead to it. If IsKey is set, it is a key of the map there.
	Path  []any
	IsKey bool
	Line  int
	Text  string
	// Value is what YAML 1.1 makes of it.
	Value any
}

// Unquoted lists the numbers and booleans of a text in UTF-8, once for each place that an alias puts them.
// It passes over faulty documents.
func (d *Decoder) Unquoted(data []byte) (found []Unquoted) {
	var walk func(path []any, n *yaml.Node, isKey bool)
	walk = func(path []any, n *yaml.Node, isKey bool) {
		switch n = target(n); n.Kind {
		case yaml.ScalarNode:
			if n.Style != 0 {
				return
			}
			switch value := resolve(n.Value); value.(type) {
			case string, nil:
			default:
				found = append(found, Unquoted{slices.Clone(path), isKey, n.Line, n.Value, value})
			}
		case yaml.SequenceNode:
			for i, item := range n.Content {
				walk(append(path, i), item, false)
			}
		case yaml.MappingNode:
			for key, value := range pairs(n) {
				if !isMergeKey(key) {
					walk(path, key, true)
					walk(append(path, target(key).Value), value, false)
					continue
				}
				for _, source := range mergeSources(value) {
					walk(path, source, false)
				}
			}
		}
	}
	for _, c := range split(withNewlines(string(data))) {
		if roots, err := c.parse(); err == nil && d.checkShape(roots) == nil {
			for _, root := range roots {
				walk(nil, root, false)
			}
		}
	}
	return found
}

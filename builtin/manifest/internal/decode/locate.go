package decode

import (
	"sync"

	"go.yaml.in/yaml/v3"
)

// A parseCache keeps the nodes of one chunk, since callers ask for many fields
// of one object in a row.
type parseCache struct {
	sync.Mutex
	chunk  *chunk
	values []value
}

// reparse returns the values of a chunk that was decoded before.
func (d *Decoder) reparse(c *chunk) []value {
	cache := &d.lastParsed
	cache.Lock()
	defer cache.Unlock()
	if cache.chunk != c {
		roots, _ := c.parse()
		cache.chunk = c
		cache.values, _ = d.values(roots)
	}
	return cache.values
}

func locate(n *yaml.Node, path []any) int {
	line := n.Line
	for _, part := range path {
		var at *yaml.Node
		switch part := part.(type) {
		case string:
			at, n = lookup(n, part)
		case int:
			if n = target(n); n.Kind == yaml.SequenceNode && 0 <= part && part < len(n.Content) {
				at, n = n.Content[part], n.Content[part]
			}
		}
		if at == nil {
			break
		}
		line = at.Line
	}
	return line
}

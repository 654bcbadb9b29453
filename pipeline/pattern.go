package pipeline

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Pattern is the path of a rule. Unlike a Path it may lead to several places.
type Pattern []PatternPart

// PatternPart is one step of a Pattern: a map key, unless another field is set.
// In JSON it is a string, or a map with one of the keys below.
type PatternPart struct {
	Key        string
	Index      *int           // {index: N}
	AllIndexes bool           // {allIndexes: true}
	Regex      *regexp.Regexp // {regex: R}: the map keys in which R is found
	Match      map[string]any // {match: {name: x}}: the list items with these fields
}

// Find returns the paths in a tree that the pattern leads to, in a stable order.
func (p Pattern) Find(tree any) []Path { return p.appendFound(nil, 0, nil, tree) }

// appendFound goes on from part number depth, at node. Most patterns lead nowhere, so
// it notes only what the parts other than keys chose, and builds a path at the end.
func (p Pattern) appendFound(found []Path, depth int, chosen []any, node any) []Path {
	for ; depth < len(p) && p[depth].IsKey(); depth++ {
		fields, _ := node.(map[string]any)
		var ok bool
		if node, ok = fields[p[depth].Key]; !ok {
			return found
		}
	}
	if depth == len(p) {
		return append(found, p.path(chosen))
	}
	for _, part := range p[depth].Select(node) {
		value, _ := child(node, part)
		found = p.appendFound(found, depth+1, append(chosen, part), value)
	}
	return found
}

func (p Pattern) path(chosen []any) Path {
	path := make(Path, len(p))
	for i, part := range p {
		if part.IsKey() {
			path[i] = part.Key
		} else {
			path[i], chosen = chosen[0], chosen[1:]
		}
	}
	return path
}

// IsKey reports whether the part is a plain map key.
func (p PatternPart) IsKey() bool {
	return p.Index == nil && !p.AllIndexes && p.Regex == nil && p.Match == nil
}

// Select returns the keys or indexes of node that the part stands for.
func (p PatternPart) Select(node any) []any {
	var parts []any
	fields, _ := node.(map[string]any)
	items, _ := node.([]any)
	switch {
	case p.IsKey():
		if _, ok := fields[p.Key]; ok {
			parts = append(parts, p.Key)
		}
	case p.Regex != nil:
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			if p.Regex.MatchString(key) {
				parts = append(parts, key)
			}
		}
	default:
		for i, item := range items {
			if p.AllIndexes || p.Index != nil && *p.Index == i || p.Match != nil && hasFields(item, p.Match) {
				parts = append(parts, i)
			}
		}
	}
	return parts
}

func hasFields(item any, wanted map[string]any) bool {
	for key, want := range wanted {
		if value, ok := child(item, key); !ok || !Equal(value, want) {
			return false
		}
	}
	return true
}

// MarshalJSON writes the part as a Config has it.
func (p PatternPart) MarshalJSON() ([]byte, error) {
	switch {
	case p.Index != nil:
		return json.Marshal(map[string]int{"index": *p.Index})
	case p.AllIndexes:
		return []byte(`{"allIndexes":true}`), nil
	case p.Regex != nil:
		return json.Marshal(map[string]string{"regex": p.Regex.String()})
	case p.Match != nil:
		return json.Marshal(map[string]any{"match": p.Match})
	}
	return json.Marshal(p.Key)
}

var errPatternPart = errors.New("a path part must be a key in quotes, {index: N}, {allIndexes: true}, {regex: R} or {match: {name: x}}")

// UnmarshalJSON reads the part as a Config has it.
func (p *PatternPart) UnmarshalJSON(data []byte) error {
	tree, err := DecodeJSON(data)
	if err != nil {
		return err
	}
	*p = PatternPart{}
	if key, ok := tree.(string); ok {
		p.Key = key
		return nil
	}
	fields, _ := tree.(map[string]any)
	for key, value := range fields {
		switch strings.ToLower(key) {
		case "index":
			if index, ok := value.(int64); ok && index >= 0 {
				p.Index = new(int(index))
			}
		case "allindexes":
			p.AllIndexes = value == true
		case "regex":
			if expression, ok := value.(string); ok {
				if p.Regex, err = regexp.Compile(expression); err != nil {
					return fmt.Errorf("path part: %w", err)
				}
			}
		case "match":
			if wanted, _ := value.(map[string]any); len(wanted) > 0 {
				p.Match = wanted
			}
		}
	}
	if len(fields) != 1 || p.IsKey() {
		return errPatternPart
	}
	return nil
}

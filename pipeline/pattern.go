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
func (p Pattern) Find(tree any) []Path { return p.appendFound(nil, nil, tree) }

func (p Pattern) appendFound(found []Path, at Path, node any) []Path {
	// Most patterns lead nowhere, so follow the plain keys before building a path.
	keys := 0
	for ; keys < len(p) && p[keys].IsKey(); keys++ {
		fields, _ := node.(map[string]any)
		var ok bool
		if node, ok = fields[p[keys].Key]; !ok {
			return found
		}
	}
	at = append(make(Path, 0, len(at)+keys), at...)
	for _, part := range p[:keys] {
		at = append(at, part.Key)
	}
	if keys == len(p) {
		return append(found, at)
	}
	for _, part := range p[keys].Select(node) {
		value, _ := child(node, part)
		found = p[keys+1:].appendFound(found, at.Child(part), value)
	}
	return found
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

package pipeline

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Path leads to one place in a tree. Each part is a string (a map key) or an
// int (a list index).
type Path []any

// Child returns a new path that continues p.
func (p Path) Child(parts ...any) Path { return append(slices.Clip(p), parts...) }

// HasPrefix reports whether p is prefix or lies below it.
func (p Path) HasPrefix(prefix Path) bool {
	return len(p) >= len(prefix) && slices.Equal(p[:len(prefix)], prefix)
}

// String returns the path as ParsePath reads it, such as
// spec.containers[0].image or metadata.labels["app.kubernetes.io/name"].
func (p Path) String() string {
	var text strings.Builder
	for i, part := range p {
		key, isKey := part.(string)
		switch {
		case !isKey:
			fmt.Fprintf(&text, "[%v]", part)
		case key == "" || strings.ContainsFunc(key, needsQuotes):
			text.WriteString("[" + strconv.Quote(key) + "]")
		case i == 0:
			text.WriteString(key)
		default:
			text.WriteString("." + key)
		}
	}
	return text.String()
}

func needsQuotes(r rune) bool { return !strconv.IsPrint(r) || strings.ContainsRune(`.[]" `, r) }

// ParsePath reads what [Path.String] writes. A leading dot is allowed.
func ParsePath(text string) (Path, error) {
	var path Path
	for rest := text; rest != ""; {
		part, after, ok := cutPathPart(rest)
		if !ok {
			return nil, fmt.Errorf(`cannot read path %q at %q: write it like spec.containers[0].image or metadata.labels["a.b/c"]`, text, rest)
		}
		path, rest = append(path, part), after
	}
	return path, nil
}

func cutPathPart(text string) (part any, rest string, ok bool) {
	text = strings.TrimPrefix(text, ".")
	inner, bracketed := strings.CutPrefix(text, "[")
	if !bracketed {
		end := strings.IndexAny(text, ".[")
		if end < 0 {
			end = len(text)
		}
		return text[:end], text[end:], end > 0
	}
	if quoted, err := strconv.QuotedPrefix(inner); err == nil {
		key, err := strconv.Unquote(quoted)
		rest, closed := strings.CutPrefix(inner[len(quoted):], "]")
		return key, rest, closed && err == nil
	}
	digits, rest, closed := strings.Cut(inner, "]")
	index, err := strconv.Atoi(digits)
	return index, rest, closed && err == nil && index >= 0
}

// Get returns the value at p in a tree, and whether there is one.
func (p Path) Get(tree any) (any, bool) {
	for _, part := range p {
		var ok bool
		if tree, ok = child(tree, part); !ok {
			return nil, false
		}
	}
	return tree, true
}

func child(node, part any) (any, bool) {
	switch part := part.(type) {
	case string:
		fields, _ := node.(map[string]any)
		value, ok := fields[part]
		return value, ok
	case int:
		if items, _ := node.([]any); part >= 0 && part < len(items) {
			return items[part], true
		}
	}
	return nil, false
}

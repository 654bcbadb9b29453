// Package emit writes JSON trees as YAML that every reader takes for the same tree.
//
// The YAML library's writer will not do: it leaves strings unquoted that other
// readers take for numbers, and cannot say which field a line belongs to.
package emit

import (
	"maps"
	"slices"
	"strings"
)

// maxSimpleKey is the longest key that YAML allows without a leading "?".
const maxSimpleKey = 1000

// YAML calls line for each line of the tree's text. The path leads to the
// innermost value that the line belongs to, and is valid only during the call.
func YAML(tree any, line func(text string, path []any)) {
	e := emitter{line: line}
	if text, ok := tree.(string); ok && isMultiline(text) {
		// Readers disagree on the indentation of a block at the top level.
		e.line(quote(text), nil)
		return
	}
	e.value("", 0, tree)
}

type emitter struct {
	line func(text string, path []any)
	path []any
}

// value writes v with lead before its first line and indent spaces before the others.
func (e *emitter) value(lead string, indent int, v any) {
	switch v := normalize(v).(type) {
	case map[string]any:
		e.mapping(lead, indent, v)
	case []any:
		e.list(lead, indent, v)
	case string:
		e.text(lead, indent, v)
	default:
		e.line(lead+literal(v), e.path)
	}
}

func (e *emitter) mapping(lead string, indent int, m map[string]any) {
	if len(m) == 0 {
		e.line(lead+"{}", e.path)
	}
	for _, key := range slices.Sorted(maps.Keys(m)) {
		e.path = append(e.path, key)
		head := inline(key)
		if len(head) > maxSimpleKey {
			e.line(lead+"? "+head, e.path)
			lead, head = spaces(indent), ""
		}
		e.field(lead+head+":", indent, normalize(m[key]))
		e.path = e.path[:len(e.path)-1]
		lead = spaces(indent)
	}
}

func (e *emitter) field(head string, indent int, v any) {
	if m, ok := v.(map[string]any); ok && len(m) > 0 {
		e.line(head, e.path)
		e.mapping(spaces(indent+2), indent+2, m)
	} else if list, ok := v.([]any); ok && len(list) > 0 {
		e.line(head, e.path)
		e.list(spaces(indent), indent, list)
	} else {
		e.value(head+" ", indent+2, v)
	}
}

func (e *emitter) list(lead string, indent int, list []any) {
	if len(list) == 0 {
		e.line(lead+"[]", e.path)
	}
	for i, item := range list {
		e.path = append(e.path, i)
		e.value(lead+"- ", indent+2, item)
		e.path = e.path[:len(e.path)-1]
		lead = spaces(indent)
	}
}

func (e *emitter) text(lead string, indent int, text string) {
	switch {
	case !isMultiline(text):
		e.line(lead+inline(text), e.path)
	case fitsBlock(text):
		e.block(lead, spaces(indent), text)
	default:
		e.quotedLines(lead, spaces(indent), text)
	}
}

func (e *emitter) block(lead, margin, text string) {
	header := "|"
	if strings.ContainsAny(text[:1], " \t\n") {
		header += "2"
	}
	if !strings.HasSuffix(text, "\n") {
		header += "-"
	} else if strings.HasSuffix(text, "\n\n") {
		header += "+"
	}
	e.line(lead+header, e.path)
	for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		if line != "" {
			line = margin + line
		}
		e.line(line, e.path)
	}
}

// quotedLines gives each line of a text that needs escapes a line of its own,
// so that a diff of it stays small.
func (e *emitter) quotedLines(lead, margin, text string) {
	lead += `"`
	for line := range strings.Lines(text) {
		end := `\`
		if text = text[len(line):]; text == "" {
			end = `"`
		}
		if lead == margin && line[0] == ' ' {
			lead += `\`
		}
		e.line(lead+escape(line)+end, e.path)
		lead = margin
	}
}

// spaces allocates nothing: strings.Repeat slices a constant for short runs.
func spaces(n int) string { return strings.Repeat(" ", n) }

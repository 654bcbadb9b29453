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

// YAML calls line for each line of the tree's text. The path leads to the innermost
// value that the line belongs to. Both are valid only during the call.
func YAML(tree any, line func(text []byte, path []any)) {
	e := emitter{onLine: line}
	if text, ok := tree.(string); ok && isMultiline(text) {
		// Readers disagree on the indentation of a block at the top level.
		e.end(quote(text))
		return
	}
	e.value(0, tree)
}

type emitter struct {
	onLine func(text []byte, path []any)
	path   []any
	// line is what has been written of the current line.
	line []byte
}

func (e *emitter) write(texts ...string) {
	for _, text := range texts {
		e.line = append(e.line, text...)
	}
}

// indent moves on to a column, unless the line has come that far.
func (e *emitter) indent(column int) { e.write(strings.Repeat(" ", max(0, column-len(e.line)))) }

// end writes the rest of a line.
func (e *emitter) end(texts ...string) {
	e.write(texts...)
	e.onLine(e.line, e.path)
	e.line = e.line[:0]
}

// value writes v from where the line stands, and its further lines from column on.
func (e *emitter) value(column int, v any) {
	switch v := normalize(v).(type) {
	case map[string]any:
		e.mapping(column, v)
	case []any:
		e.list(column, v)
	case string:
		e.text(column, v)
	default:
		e.end(literal(v))
	}
}

func (e *emitter) mapping(column int, m map[string]any) {
	if len(m) == 0 {
		e.end("{}")
	}
	keys := slices.AppendSeq(make([]string, 0, 8), maps.Keys(m))
	slices.Sort(keys)
	for _, key := range keys {
		e.path = append(e.path, key)
		e.indent(column)
		if head := inline(key); len(head) > maxSimpleKey {
			e.end("? ", head)
			e.indent(column)
		} else {
			e.write(head)
		}
		e.field(column, normalize(m[key]))
		e.path = e.path[:len(e.path)-1]
	}
}

// field writes what follows a key.
func (e *emitter) field(column int, v any) {
	if m, ok := v.(map[string]any); ok && len(m) > 0 {
		e.end(":")
		e.mapping(column+2, m)
	} else if list, ok := v.([]any); ok && len(list) > 0 {
		e.end(":")
		e.list(column, list)
	} else {
		e.write(": ")
		e.value(column+2, v)
	}
}

func (e *emitter) list(column int, list []any) {
	if len(list) == 0 {
		e.end("[]")
	}
	for i, item := range list {
		e.path = append(e.path, i)
		e.indent(column)
		e.write("- ")
		e.value(column+2, item)
		e.path = e.path[:len(e.path)-1]
	}
}

func (e *emitter) text(column int, text string) {
	switch {
	case !isMultiline(text):
		e.end(inline(text))
	case fitsBlock(text):
		e.block(column, text)
	default:
		e.quotedLines(column, text)
	}
}

func (e *emitter) block(column int, text string) {
	e.write("|")
	if strings.ContainsAny(text[:1], " \t\n") {
		e.write("2")
	}
	if !strings.HasSuffix(text, "\n") {
		e.write("-")
	} else if strings.HasSuffix(text, "\n\n") {
		e.write("+")
	}
	e.end()
	for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		if line != "" {
			e.indent(column)
		}
		e.end(line)
	}
}

// quotedLines gives each line of a text that needs escapes a line of its own,
// so that a diff of it stays small.
func (e *emitter) quotedLines(column int, text string) {
	e.write(`"`)
	for line := range strings.Lines(text) {
		end := `\`
		if text = text[len(line):]; text == "" {
			end = `"`
		}
		if len(e.line) == 0 {
			if e.indent(column); line[0] == ' ' {
				e.write(`\`)
			}
		}
		e.end(escape(line), end)
	}
}

package manifest

import (
	"bytes"
	"encoding/json"
	"slices"

	"davit.dev/davit/builtin/manifest/internal/emit"
	"davit.dev/davit/pipeline"
)

// YAML prints a tree as one document, with sorted keys and a final newline.
// Strings of several lines keep their lines, and whatever a YAML 1.1 or 1.2
// reader could take for something else is quoted. Control characters are
// escaped, so the text is safe for a terminal.
func YAML(tree any) []byte {
	var out []byte
	emit.YAML(tree, func(text []byte, _ []any) { out = append(append(out, text...), '\n') })
	return out
}

// Line is one line of what [YAML] prints.
type Line struct {
	// Text is indented, and has no newline.
	Text string
	// Path leads to the innermost value that the line belongs to: for
	// "- name: web" that is the item's name. Lines may share a path.
	Path pipeline.Path
}

// Lines is like [YAML], but tells which field each line belongs to.
func Lines(tree any) []Line {
	var lines []Line
	var shared pipeline.Path
	emit.YAML(tree, func(text []byte, path []any) {
		if !slices.Equal(shared, path) {
			shared = slices.Clip(slices.Clone(path))
		}
		lines = append(lines, Line{Text: string(text), Path: shared})
	})
	return lines
}

// JSON prints a tree indented, with sorted keys and a final newline.
func JSON(tree any) ([]byte, error) {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	err := enc.Encode(tree)
	return out.Bytes(), err
}

package report

import (
	"cmp"
	"fmt"
	"strings"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/pipeline"
)

// DiffOptions are the flags of a text diff.
type DiffOptions struct {
	// Context is the number of unchanged lines around an edit; negative shows all.
	Context     int
	LineNumbers bool
}

// Diff returns the text diff of a change: a header line, and a body of whole lines.
func (v View) Diff(change *pipeline.Change, options DiffOptions) (header, body string) {
	var text strings.Builder
	for _, r := range v.rows(change, options.Context) {
		text.WriteString(v.diffLine(r, options.LineNumbers))
		text.WriteByte('\n')
	}
	header = "@@ " + string(change.Op) + " " + describe(change) + " @@"
	if !v.Kapp {
		return v.paint(bold, header), text.String()
	}
	return header, cmp.Or(text.String(), "\n")
}

func (v View) diffLine(r row, numbered bool) string {
	var numbers string
	color := plain
	switch r.kind {
	case gapRow:
		return "  ..."
	case keptRow:
		numbers = fmt.Sprintf("%3d,%3d ", r.before, r.after)
	case removedRow:
		numbers, color = fmt.Sprintf("%3d     ", r.before), red
	case addedRow:
		numbers, color = fmt.Sprintf("    %3d ", r.after), green
	case noteRow:
		numbers, color = "        ", cyan
	}
	if !numbered {
		numbers = ""
	}
	return v.paint(color, numbers+string(r.kind)+" "+ui.SafeLines(r.text))
}

// ChangeYAML returns what a change sends, as one YAML document. A change that
// sends nothing has only the heading, and a noop not even that.
func (v View) ChangeYAML(change *pipeline.Change) string {
	text := v.changeYAML(change)
	if v.Kapp && text != "" {
		text += "\n"
	}
	return text
}

func (v View) changeYAML(change *pipeline.Change) string {
	heading := "# " + string(change.Op) + ": " + describe(change)
	if change.Strategy != "" {
		heading += " (strategy: " + ui.Safe(string(change.Strategy)) + ")"
	}
	switch change.Op {
	case pipeline.Noop:
		return ""
	case pipeline.Delete:
		return "---\n" + v.paint(red, heading) + "\n"
	case pipeline.Exists:
		return "---\n" + v.paint(green, heading) + "\n"
	}
	sent := change.Desired
	if change.Replaces && change.Replacement != nil {
		sent = change.Replacement
	}
	if v.Kapp {
		sent = WithoutMarks(sent)
	}
	// Field ownership is the server's bookkeeping, and longer than most objects.
	sent = v.mask(sent.Without(pipeline.Path{"metadata", "managedFields"}), change)
	return "---\n" + heading + "\n" + string(manifest.YAML(sent.Tree()))
}

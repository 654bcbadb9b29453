package report

import (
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
	return v.Paint(ui.Bold, DiffHeader(change)), v.DiffBody(v.rows(change, options.Context), options)
}

// DiffHeader returns the line above a change's diff.
func DiffHeader(change *pipeline.Change) string {
	return "@@ " + string(change.Op) + " " + describe(change) + " @@"
}

// DiffBody returns rows as lines.
func (v View) DiffBody(rows []Row, options DiffOptions) string {
	var text strings.Builder
	for _, r := range rows {
		text.WriteString(v.diffLine(r, options.LineNumbers))
		text.WriteByte('\n')
	}
	return text.String()
}

// DiffOrder returns changes in the order of their diffs.
func (View) DiffOrder(changes []*pipeline.Change) []*pipeline.Change { return SortedChanges(changes) }

func (v View) diffLine(r Row, numbered bool) string {
	var numbers string
	color := ui.Plain
	switch r.Kind {
	case GapRow:
		return "  ..."
	case KeptRow:
		numbers = fmt.Sprintf("%3d,%3d ", r.Before, r.After)
	case RemovedRow:
		numbers, color = fmt.Sprintf("%3d     ", r.Before), ui.Red
	case AddedRow:
		numbers, color = fmt.Sprintf("    %3d ", r.After), ui.Green
	case NoteRow:
		numbers, color = "        ", ui.Cyan
	}
	if !numbered {
		numbers = ""
	}
	return v.Paint(color, numbers+string(r.Kind)+" "+ui.SafeLines(r.Text))
}

// ChangeYAML returns what a change sends, as one YAML document. A change that
// sends nothing has only the heading, and a noop not even that.
func (v View) ChangeYAML(change *pipeline.Change) string {
	heading := "# " + string(change.Op) + ": " + describe(change)
	if change.Strategy != "" {
		heading += " (strategy: " + ui.Safe(string(change.Strategy)) + ")"
	}
	switch change.Op {
	case pipeline.Noop:
		return ""
	case pipeline.Delete:
		return "---\n" + v.Paint(ui.Red, heading) + "\n"
	case pipeline.Exists:
		return "---\n" + v.Paint(ui.Green, heading) + "\n"
	}
	sent := change.Desired
	if change.Replaces && change.Replacement != nil {
		sent = change.Replacement
	}
	// Field ownership is the server's bookkeeping, and longer than most objects.
	sent = v.Secrets.MaskIn(sent.Without(pipeline.Path{"metadata", "managedFields"}), change)
	return "---\n" + heading + "\n" + string(manifest.YAML(sent.Tree()))
}

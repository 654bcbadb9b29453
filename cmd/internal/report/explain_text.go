package report

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/pipeline"
)

// page builds text for a terminal of some width.
type page struct {
	View
	width int
	text  strings.Builder
}

func (p *page) line(format string, args ...any) { fmt.Fprintf(&p.text, format+"\n", args...) }

func (p *page) heading(title string) {
	if p.text.Len() > 0 {
		p.line("")
	}
	p.line("%s", p.paint(bold, title))
}

// wrapped adds safe text after lead, broken at spaces to fit the page.
func (p *page) wrapped(lead, text string) {
	margin := strings.Repeat(" ", len(lead)-len(strings.TrimLeft(lead, " "))+2)
	line, fresh := lead, true
	for word := range strings.SplitSeq(text, " ") {
		if !fresh && columns(line)+1+columns(word) > p.width {
			p.line("%s", line)
			line, fresh = margin, true
		}
		if !fresh {
			line += " "
		}
		line, fresh = line+word, false
	}
	p.line("%s", line)
}

// ExplanationText lays an explanation out for a terminal of the given width.
func (v View) ExplanationText(e *Explanation, width int) string {
	p := &page{View: v, width: width}
	p.verdict(e)
	p.order("Waits for", e.WaitsFor)
	p.order("Holds back", e.HoldsBack)
	p.readiness(e)
	p.presentFields(e)
	p.removedFields(e)
	return p.text.String()
}

var verdicts = map[string]string{
	"create": "will be created", "update": "will be updated", "delete": "will be deleted",
	"replace": "will be deleted and created again", "orphan": "will leave the app, and stay in the cluster",
	"skip": "differs, but its update strategy is skip", "await": "will not change",
}

func (p *page) verdict(e *Explanation) {
	change := e.change
	verdict := verdicts[action(change)]
	if change.Op == pipeline.Exists {
		verdict = "is for someone else to create"
	}
	p.heading(name(change.ID) + " " + verdict)
	if e.Change.Reason != "" {
		p.wrapped("  Why: ", ui.Safe(e.Change.Reason))
	}
	fields := e.Change.Fields
	for i, field := range fields {
		if i == noticeLimit && len(fields) > i+1 {
			p.line("    and %d more", len(fields)-i)
			break
		}
		p.line("    %s %s", p.fieldMark(field.Op), ui.Safe(field.Path))
	}
	for _, note := range []struct {
		applies bool
		text    string
	}{
		{change.Adopts, "It exists, but was not part of this app: it is adopted."},
		{change.Restarts, "Its pods restart."},
		{e.Change.DeletesData, "It stores data: " + lostData(change) + "."},
		{change.Approximate != "", "This is approximate: " + ui.Safe(e.Change.Approximate) + "."},
	} {
		if note.applies {
			p.wrapped("  ", note.text)
		}
	}
}

func (p *page) fieldMark(op string) string {
	switch op {
	case "add":
		return p.paint(green, "+")
	case "remove":
		return p.paint(red, "-")
	}
	return p.paint(yellow, "~")
}

// order lists other changes under the rule that links them.
func (p *page) order(title string, entries []WaitEntry) {
	if len(entries) > 0 {
		p.heading(title)
	}
	for len(entries) > 0 {
		sameRule := func(entry WaitEntry) bool { return entry.Rule == entries[0].Rule && entry.Origin == entries[0].Origin }
		group := filter(entries, sameRule)
		for i, entry := range group {
			if i == noticeLimit && len(group) > i+1 {
				p.line("  and %d more", len(group)-i)
				break
			}
			p.line("  %s %s", action(entry.change), name(entry.change.ID))
		}
		p.wrapped("    by ", ui.Safe(originText(group[0].Origin)+": "+group[0].Rule))
		entries = filter(entries, func(entry WaitEntry) bool { return !sameRule(entry) })
	}
}

func (p *page) readiness(e *Explanation) {
	change, readiness := e.change, e.Readiness
	switch {
	case change.Wait == pipeline.WaitDelete:
		p.heading("The deploy waits until it is gone")
		return
	case change.Wait == pipeline.WaitReconcile:
		p.heading("The deploy waits until it is ready")
	case change.Op != pipeline.Noop:
		p.heading("The deploy does not wait for it")
		return
	case readiness.State == "":
		return
	default:
		p.heading("The deploy does not wait for it")
	}
	if readiness.By != (pipeline.Origin{}) {
		p.wrapped("  Judged by: ", ui.Safe(originText(readiness.By)))
	}
	if readiness.State != "" {
		p.wrapped("  Now: ", strings.TrimSuffix(string(readiness.State)+": "+ui.Safe(readiness.Message), ": "))
	}
}

// annotated is a line of YAML with a comment on its right.
type annotated struct {
	text   string
	origin pipeline.Origin
	// isStep marks a line of a field's history, which is a comment itself.
	isStep bool
}

// presentFields prints the object as YAML, with each value's origin as a comment.
func (p *page) presentFields(e *Explanation) {
	tree, exists := e.shown.Get(e.path...)
	if !exists {
		return
	}
	if len(e.path) > 0 {
		tree = map[string]any{e.Path: tree}
	}
	fields := map[string]FieldOrigin{}
	for _, field := range e.Fields {
		if !field.Removed {
			fields[field.Path] = field
		}
	}
	var rows []annotated
	lines := manifest.Lines(tree)
	for i := 0; i < len(lines); {
		first := lines[i]
		end := i + 1
		for end < len(lines) && slices.Equal(lines[end].Path, first.Path) {
			end++
		}
		path := first.Path
		if len(e.path) > 0 {
			path = e.path.Child(path[1:]...)
		}
		field := fields[path.String()]
		rows = append(rows, annotated{text: ui.SafeLines(first.Text), origin: field.Origin})
		for _, line := range lines[i+1 : end] {
			rows = append(rows, annotated{text: ui.SafeLines(line.Text)})
		}
		margin := len(first.Text) - len(strings.TrimLeft(first.Text, " -"))
		rows = append(rows, historyRows(field, strings.Repeat(" ", margin))...)
		i = end
	}
	p.line("")
	p.annotate(rows)
}

func (p *page) removedFields(e *Explanation) {
	var rows []annotated
	for _, field := range e.Fields {
		if field.Removed {
			rows = append(rows, annotated{text: "  " + ui.Safe(field.Path)})
			rows = append(rows, historyRows(field, "  ")...)
		}
	}
	if len(rows) > 0 {
		p.heading("Removed")
		p.annotate(rows)
	}
}

// historyRows lists a field's values in order, if there is more to say than one origin.
func historyRows(field FieldOrigin, margin string) []annotated {
	var rows []annotated
	if field.Cluster != nil {
		rows = append(rows, annotated{margin + "#   live: " + inlineValue(*field.Cluster.Value), field.Cluster.Origin, true})
	}
	if len(field.History) < 2 && !field.Removed {
		return rows
	}
	for i, step := range field.History {
		value := "(removed)"
		if !step.Removed {
			value = inlineValue(*step.Value)
		}
		rows = append(rows, annotated{fmt.Sprintf("%s#   %d. %s", margin, i+1, value), step.Origin, true})
	}
	return rows
}

// inlineValue writes a value on one line.
func inlineValue(value any) string {
	if lines := manifest.Lines(value); len(lines) == 1 && len(lines[0].Path) == 0 {
		return ui.Safe(lines[0].Text)
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // a tree always encodes
	return ui.Safe(strings.TrimSpace(encoded.String()))
}

var originStyles = map[pipeline.OriginKind]style{
	pipeline.FromFile: green, pipeline.FromPlugin: cyan, pipeline.FromRule: cyan, fromManager: yellow, fromServer: faint,
}

// annotate lines the origins up in one column. One that does not fit beside its
// value goes below it; a value is never cut, except in a history.
func (p *page) annotate(rows []annotated) {
	const gap, usualOrigin = 2, 24
	column := 0
	for _, r := range rows {
		if wide := columns(r.text); r.origin != (pipeline.Origin{}) && wide <= min(p.width-usualOrigin, 80)-gap {
			column = max(column, wide+gap)
		}
	}
	for _, r := range rows {
		if r.origin == (pipeline.Origin{}) {
			p.line("%s", r.text)
			continue
		}
		comment, text := "# "+ui.Safe(originText(r.origin)), r.text
		if r.isStep {
			text = shorten(text, max(p.width, 80)*2)
		}
		start := max(min(column, p.width-columns(comment)), columns(text)+gap)
		blank := start - columns(text)
		if r.isStep {
			text = p.paint(faint, text)
		}
		if start+columns(comment) > p.width && !opensBlock(r.text) {
			p.line("%s", text)
			text, comment = "", "# ^ "+comment[2:]
			blank = max(0, min(column, p.width-columns(comment)))
		}
		p.line("%s%s%s", text, strings.Repeat(" ", blank), p.paint(originStyles[r.origin.Kind], comment))
	}
}

// opensBlock reports whether the next line belongs to the same value.
func opensBlock(line string) bool {
	return strings.HasSuffix(strings.TrimRight(line, "2+-"), " |") || strings.HasSuffix(line, `\`)
}

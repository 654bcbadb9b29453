package report

import (
	"slices"
	"strings"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/cmd/internal/report/internal/linediff"
	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/pipeline"
)

// rowKind is also the mark that a row is printed with.
type rowKind byte

const (
	keptRow    rowKind = ' '
	removedRow rowKind = '-'
	addedRow   rowKind = '+'
	noteRow    rowKind = '#'
	gapRow     rowKind = '.' // stands for the unchanged lines that are left out
)

// row is one line of a diff, whatever the format. Line numbers count from 0.
type row struct {
	kind          rowKind
	before, after int
	text          string
}

// rows returns the diff of a change, with context unchanged lines around each
// edit, or all of them if context is negative.
func (v View) rows(change *pipeline.Change, context int) []row {
	before := change.Before
	if v.Kapp && change.Op == pipeline.Create && before != nil {
		before = before.With(pipeline.Path{"metadata", "name"}, change.ID.Name) // only the header names a new version
	}
	b := rowBuilder{before: v.side(before, change), after: v.side(change.After, change), context: context, blame: &blame{}}
	hunks := linediff.Hunks(texts(b.before), texts(b.after))
	if v.Kapp {
		b.context = -1
		b.build(hunks)
		return kappContext(b.rows, context)
	}
	b.blame = newBlame(change)
	for _, note := range v.changeNotes(change, b.blame) {
		b.rows = append(b.rows, row{kind: noteRow, text: ui.Safe(note)})
	}
	b.build(b.tidy(hunks))
	return b.rows
}

// side returns one side of a diff as masked YAML.
func (v View) side(obj *pipeline.Object, change *pipeline.Change) []manifest.Line {
	if obj == nil {
		return nil
	}
	lines := manifest.Lines(v.mask(obj, change).Tree())
	if v.Kapp {
		// kapp counts what follows the last newline as a line.
		lines = append(lines, manifest.Line{})
	}
	return lines
}

func texts(lines []manifest.Line) []string {
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = line.Text
	}
	return texts
}

// changeNotes returns what holds for the whole diff.
func (v View) changeNotes(change *pipeline.Change, blame *blame) []string {
	var notes []string
	if change.Approximate != "" {
		notes = append(notes, "approximate: "+v.Secrets.Scrub(change.Approximate))
	}
	if blame.maker.Name != "" {
		notes = append(notes, "made by "+originText(blame.maker))
	}
	switch before, after := change.Before, change.After; {
	case change.Op == pipeline.Create && before != nil:
		notes = append(notes, "a new version, compared with "+before.ID().Name)
	case change.Op == pipeline.Delete && change.Strategy == pipeline.Orphan:
		notes = append(notes, "orphaned: it leaves the app, and stays in the cluster")
	case change.Op == pipeline.Update && change.Strategy == pipeline.Skip:
		notes = append(notes, "not sent: its update strategy is skip")
	case change.Reason != "" && (before == nil && after == nil || before != nil && after != nil && pipeline.Equal(before.Tree(), after.Tree())):
		notes = append(notes, change.Reason)
	}
	return notes
}

type rowBuilder struct {
	before, after []manifest.Line
	context       int
	blame         *blame
	rows          []row
}

func (b *rowBuilder) build(hunks []linediff.Hunk) {
	var done linediff.Hunk // the end of the last hunk
	for i, hunk := range hunks {
		unchanged, trailing := hunk.OldStart-done.OldEnd, 0
		if b.context >= 0 && i > 0 {
			trailing = min(b.context, unchanged)
		}
		leading := unchanged - trailing
		if b.context >= 0 {
			leading = min(b.context, leading)
		}
		b.keep(done.OldEnd, done.NewEnd, trailing)
		if trailing+leading < unchanged {
			b.rows = append(b.rows, row{kind: gapRow})
		}
		b.keep(hunk.OldStart-leading, hunk.NewStart-leading, leading)
		b.edit(hunk)
		done = hunk
	}
	switch rest := len(b.before) - done.OldEnd; {
	case b.context < 0:
		b.keep(done.OldEnd, done.NewEnd, rest)
	case len(hunks) > 0:
		b.keep(done.OldEnd, done.NewEnd, min(b.context, rest))
	}
}

func (b *rowBuilder) keep(before, after, lines int) {
	for i := range lines {
		b.rows = append(b.rows, row{keptRow, before + i, after + i, b.after[after+i].Text})
	}
}

// edit adds a hunk's lines. Each run of lines with the same author ends in a note.
func (b *rowBuilder) edit(hunk linediff.Hunk) {
	author := ""
	add := func(r row, by string) {
		if by != author {
			b.note(author)
		}
		b.rows, author = append(b.rows, r), by
	}
	for i := hunk.OldStart; i < hunk.OldEnd; i++ {
		add(row{kind: removedRow, before: i, text: b.before[i].Text}, b.blame.ofOld(b.before[i].Path))
	}
	for i := hunk.NewStart; i < hunk.NewEnd; i++ {
		add(row{kind: addedRow, after: i, text: b.after[i].Text}, b.blame.ofNew(b.after[i].Path))
	}
	b.note(author)
}

func (b *rowBuilder) note(text string) {
	if text != "" {
		b.rows = append(b.rows, row{kind: noteRow, text: "^ " + ui.Safe(text)})
	}
}

// tidy drops the pairs of lines that differ only because a list item has a new
// first key, which moves its dash.
func (b *rowBuilder) tidy(hunks []linediff.Hunk) []linediff.Hunk {
	for i, h := range hunks {
		before, after := b.before[h.OldStart:h.OldEnd], b.after[h.NewStart:h.NewEnd]
		if movesDash(before, after) || movesDash(after, before) {
			hunks[i].OldEnd--
			hunks[i].NewEnd--
		}
	}
	return hunks
}

// movesDash reports whether short is one line that starts a list item, and long
// ends in the same line after more keys of that item.
func movesDash(short, long []manifest.Line) bool {
	if len(short) != 1 || len(long) < 2 {
		return false
	}
	dashed, start, end := short[0].Text, long[0], long[len(long)-1]
	column := len(dashed) - len(strings.TrimLeft(dashed, " "))
	lead := dashed[:column] + "- "
	if !strings.HasPrefix(dashed, lead) || !strings.HasPrefix(start.Text, lead) || end.Text != dashed[:column]+"  "+dashed[len(lead):] {
		return false
	}
	depth := len(end.Path) - 1
	return depth > 0 && len(start.Path) == len(end.Path) && slices.Equal(start.Path[:depth], end.Path[:depth]) && start.Path[depth] != end.Path[depth]
}

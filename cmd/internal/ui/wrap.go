package ui

import (
	"slices"
	"strconv"
	"strings"
)

// Wrap breaks text at spaces into lines of at most width, where its words allow.
func Wrap(text string, width int) string {
	return strings.Join(wrap(strings.Fields(text), width), "\n")
}

func wrap(words []string, width int) []string {
	var lines []string
	for _, word := range words {
		if last := len(lines) - 1; last >= 0 && Width(lines[last]+word) < width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

// fit breaks the flexible column so that the table is no wider than width. If
// that leaves it too little, its texts become notes below the table.
func (t Table) fit(shown []int, width int) Table {
	const narrowest, border = 20, 2
	flexible := slices.IndexFunc(t.Columns, func(column Column) bool { return column.Flexible })
	if !slices.Contains(shown, flexible) {
		return t
	}
	room := width - border - 1
	for _, i := range shown {
		if i != flexible {
			room -= t.widthOf(i) + border
		}
	}
	var notes []string
	t.Rows = slices.Clone(t.Rows)
	for n, row := range t.Rows {
		row = slices.Clone(row)
		t.Rows[n] = row
		text := strings.Join(strings.Fields(row[flexible].Text), " ")
		if room < narrowest && Width(text) > max(room, 0) {
			mark := "[" + strconv.Itoa(len(notes)+1) + "]"
			row[flexible].Text, notes = mark, append(notes, mark+" "+text)
			continue
		}
		var words []string
		for word := range strings.FieldsSeq(text) {
			for piece := range slices.Chunk([]rune(word), room) {
				words = append(words, string(piece))
			}
		}
		row[flexible].Text = strings.Join(wrap(words, room), "\n")
	}
	if len(notes) > 0 {
		t.Notes = slices.Concat(notes, []string{""}, t.Notes)
	}
	return t
}

func (t Table) widthOf(column int) int {
	width := Width(t.Columns[column].Title)
	for _, row := range t.Rows {
		for line := range strings.SplitSeq(row[column].Text, "\n") {
			width = max(width, Width(line))
		}
	}
	return width
}

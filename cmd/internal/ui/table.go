package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Table is a list of rows, which are printed in the order given.
type Table struct {
	Title string
	// Content names the rows, as in the closing "3 apps". Empty leaves that out.
	Content string
	Columns []Column
	Rows    [][]Cell
	Notes   []string
	// ExtraNotes are those that kapp's table lacks.
	ExtraNotes []string
	// FillFirstColumn repeats a first cell where "^" would stand for it.
	FillFirstColumn bool
	// Transpose prints each row as a list of title and value.
	Transpose bool
}

// Column is a table's heading.
type Column struct {
	Title string
	// Key is the name in --json and --column; by default the title, in lower
	// case with "_" for spaces.
	Key string
	// Hidden columns show only when --column asks for them.
	Hidden bool
	// Extra marks a column that kapp's table lacks.
	Extra bool
	// Flexible text is broken anew on a terminal, to fit what the other columns leave.
	Flexible bool
}

func (c Column) key() string { return cmp.Or(c.Key, columnKey(c.Title)) }

func columnKey(title string) string {
	return strings.ToLower(strings.Join(strings.Fields(title), "_"))
}

// Cell is a table's text, which the table makes safe. It may have several lines.
type Cell struct {
	Text  string
	Style Style
}

// Row makes plain cells.
func Row(texts ...string) []Cell {
	cells := make([]Cell, len(texts))
	for i, text := range texts {
		cells[i].Text = text
	}
	return cells
}

// Table prints a table. It fails if --column names a column that it lacks.
func (u *UI) Table(table Table) error {
	shown, err := table.choose(u.options.Columns)
	if err != nil {
		return err
	}
	if u.Live() {
		width, _ := u.Size()
		table = table.fit(shown, width)
	}
	u.lock()
	defer u.mu.Unlock()
	switch {
	case u.options.JSON:
		u.document.Tables = append(u.document.Tables, table.json(shown))
	case u.decorated:
		u.write(paragraph, table.decorated(shown, u.Palette))
	default:
		u.write(paragraph, layOut(table.grid(shown, false), "\t", u.Palette))
	}
	return nil
}

// choose returns the indexes of the columns to show, in the table's own order.
func (t Table) choose(names []string) ([]int, error) {
	var shown []int
	var keys []string
	for i, column := range t.Columns {
		keys = append(keys, column.key())
		if len(names) == 0 && !column.Hidden {
			shown = append(shown, i)
		}
	}
	for _, name := range names {
		i := slices.IndexFunc(t.Columns, func(column Column) bool {
			return columnKey(name) == column.key() || columnKey(name) == columnKey(column.Title)
		})
		if i < 0 {
			return nil, fmt.Errorf("Unknown column '%s' in --column (known: %s)", name, strings.Join(keys, ", "))
		}
		shown = append(shown, i)
	}
	slices.Sort(shown)
	return slices.Compact(shown), nil
}

func (t Table) decorated(shown []int, palette Palette) string {
	var parts []string
	if t.Title != "" {
		parts = append(parts, palette.Paint(Bold, Safe(t.Title))+"\n")
	}
	parts = append(parts, layOut(t.grid(shown, true), "  ", palette))
	if len(t.Notes) > 0 {
		parts = append(parts, SafeLines(strings.Join(t.Notes, "\n"))+"\n")
	}
	if t.Content != "" {
		parts = append(parts, fmt.Sprintf("%d %s\n", len(t.Rows), t.Content))
	}
	return strings.Join(parts, "\n")
}

// grid arranges the cells as they are printed. A nil row is a blank line.
func (t Table) grid(shown []int, decorated bool) [][]Cell {
	var grid [][]Cell
	if t.Transpose {
		for n, row := range t.Rows {
			if n > 0 {
				grid = append(grid, nil)
			}
			for _, i := range shown {
				if decorated {
					grid = append(grid, []Cell{{Text: t.Columns[i].Title}, row[i]})
				} else {
					grid = append(grid, []Cell{row[i]})
				}
			}
		}
		return grid
	}
	if decorated {
		header := make([]Cell, len(shown))
		for n, i := range shown {
			header[n].Text = t.Columns[i].Title
		}
		grid = append(grid, header)
	}
	for n, row := range t.Rows {
		cells := make([]Cell, len(shown))
		for place, i := range shown {
			cells[place] = row[i]
		}
		if decorated && !t.FillFirstColumn && n > 0 && shown[0] == 0 && row[0].Text == t.Rows[n-1][0].Text {
			cells[0] = Cell{Text: "^"}
		}
		grid = append(grid, cells)
	}
	return grid
}

// layOut aligns a grid. Each cell is followed by border, and padded unless it
// ends its line.
func layOut(grid [][]Cell, border string, palette Palette) string {
	var lines [][]Cell
	var widths []int
	for _, row := range grid {
		for _, line := range splitRow(row) {
			for i, cell := range line {
				if i == len(widths) {
					widths = append(widths, 0)
				}
				widths[i] = max(widths[i], Width(cell.Text))
			}
			lines = append(lines, line)
		}
	}
	var out strings.Builder
	for _, line := range lines {
		for i, cell := range line {
			out.WriteString(palette.Paint(cell.Style, cell.Text))
			if i < len(line)-1 {
				out.WriteString(strings.Repeat(" ", widths[i]-Width(cell.Text)))
			}
			out.WriteString(border)
		}
		out.WriteByte('\n')
	}
	return out.String()
}

// splitRow turns a row into as many safe lines as its tallest cell has.
func splitRow(row []Cell) [][]Cell {
	lines := [][]Cell{make([]Cell, len(row))}
	for i, cell := range row {
		if cell.Text == "" {
			cell = Cell{Text: "-"}
		}
		for n, text := range strings.Split(cell.Text, "\n") {
			if n == len(lines) {
				lines = append(lines, make([]Cell, len(row)))
			}
			lines[n][i] = Cell{Text: Safe(text), Style: cell.Style}
		}
	}
	return lines
}

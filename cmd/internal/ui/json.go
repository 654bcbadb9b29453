package ui

import "encoding/json"

// document is the one object that --json prints, in kapp's shape.
type document struct {
	Tables []jsonTable
	Blocks []string
	Lines  []string
}

type jsonTable struct {
	Content string
	Header  map[string]string
	Rows    []map[string]string
	Notes   []string
}

func (d document) String() string {
	text, _ := json.MarshalIndent(d, "", "    ") // strings always marshal
	return SafeJSON(string(text)) + "\n"
}

func (t Table) json(shown []int) jsonTable {
	table := jsonTable{Content: t.Content, Header: map[string]string{}, Rows: []map[string]string{}, Notes: t.Notes}
	for _, i := range shown {
		table.Header[t.Columns[i].key()] = t.Columns[i].Title
	}
	for _, cells := range t.Rows {
		row := map[string]string{}
		for _, i := range shown {
			row[t.Columns[i].key()] = cells[i].Text
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

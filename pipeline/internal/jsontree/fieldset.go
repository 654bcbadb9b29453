package jsontree

const (
	maxFieldSets    = 512
	maxFieldSetText = 16 << 10
)

// fieldSet decodes the value of a managedFields entry. Those are half of a live
// object, and the same for all objects of one shape, so equal ones share a tree.
func (d *decoder) fieldSet(depth int) any {
	if d.failed || d.next() != '{' {
		return d.value(depth)
	}
	start := d.at
	end := start + objectLength(d.data[start:min(len(d.data), start+maxFieldSetText)])
	if known, ok := d.fieldSets[string(d.data[start:end])]; ok {
		d.at = end
		return known
	}
	value := d.value(depth)
	if !d.failed && d.at == end {
		if d.fieldSets == nil || len(d.fieldSets) == maxFieldSets {
			d.fieldSets = map[string]any{}
		}
		d.fieldSets[string(d.data[start:end])] = value
	}
	return value
}

// objectLength returns the length of the JSON object that text starts with, or 0
// if it does not end there.
func objectLength(text []byte) int {
	open, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case c == '{' && !quoted:
			open++
		case c == '}' && !quoted:
			if open--; open == 0 {
				return i + 1
			}
		}
	}
	return 0
}

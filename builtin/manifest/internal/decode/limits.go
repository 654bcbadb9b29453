package decode

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxDepth     = 500
	maxDocuments = 100_000
	// maxValues bounds the memory that the parser needs for one document.
	maxValues = 4_000_000
	// maxIndentation bounds what printing a document adds to it: each line of a value
	// that is nested n deep starts with 2n spaces. It is the size of the largest file.
	maxIndentation = 64 << 20
	// What aliases may add to one document, and to all of a run.
	maxAliasBytes    = 16 << 20
	maxRunAliasBytes = 128 << 20

	// Roughly what a value takes in a tree, beside its text.
	valueBytes = 32
	mapBytes   = 256
)

func tooDeep(line int) *Problem {
	return problemf(line, "values are nested deeper than the limit of %d levels", maxDepth)
}

func tooManyDocuments(line int) *Problem {
	return problemf(line, "more than the limit of %d documents in one file", maxDocuments)
}

// checkValueCount estimates from the punctuation, so as to refuse before parsing.
func checkValueCount(text string) *Problem {
	if len(text) <= maxValues {
		return nil
	}
	count := 0
	for _, separator := range []string{"\n", ",", "- ", "[", "{"} {
		count += strings.Count(text, separator)
	}
	if count > maxValues {
		return problemf(1, `the document has more than the limit of %d lines and values; divide it with "---"`, maxValues)
	}
	return nil
}

// checkShape refuses what would be too deep or too large once its aliases are
// expanded, without expanding them. Later walks rely on it to end.
func (d *Decoder) checkShape(roots []*yaml.Node) *Problem {
	var m measurer
	for _, root := range roots {
		size := m.measure(root, 0)
		if m.err != nil {
			return m.err
		}
		if size.indentation > maxIndentation {
			return problemf(root.Line, "the document nests so many values so deeply that their indentation would exceed the limit of %d MiB; "+
				`divide it with "---", or store the nested part as a string`, maxIndentation>>20)
		}
	}
	if m.aliasBytes > 0 && d.aliasBytes.Add(m.aliasBytes) > maxRunAliasBytes {
		return problemf(roots[0].Line, "the aliases of all documents expand to more than the limit of %d MiB", maxRunAliasBytes>>20)
	}
	for _, n := range m.emptyAnchors {
		if !m.aliased[n] {
			return problemf(n.Line, "an anchor has no value and no alias; if the & is part of the text, put the value in quotes")
		}
	}
	return nil
}

// extent is the size of a value with its aliases expanded.
type extent struct {
	bytes  int64
	height int
	// What it takes to print it as YAML, starting at the margin.
	lines, indentation int64
}

type measurer struct {
	anchors      map[*yaml.Node]extent // those that have ended
	aliased      map[*yaml.Node]bool
	emptyAnchors []*yaml.Node
	aliasBytes   int64
	err          *Problem
}

func (m *measurer) measure(n *yaml.Node, depth int) extent {
	if n.Kind == yaml.AliasNode {
		return m.measureAlias(n, depth)
	}
	if depth > maxDepth {
		m.err = tooDeep(n.Line)
	}
	e := extent{bytes: valueBytes + int64(len(n.Value))}
	if n.Kind == yaml.MappingNode {
		e.bytes = mapBytes
	}
	if len(n.Content) == 0 {
		e.lines = 1 + int64(strings.Count(n.Value, "\n"))
	}
	for i, child := range n.Content {
		if m.err != nil {
			return e
		}
		c := m.measure(child, depth+1)
		if n.Kind == yaml.MappingNode && i%2 == 1 && c.height == 0 {
			c.lines-- // it shares the line of its key
		}
		e.bytes += c.bytes
		e.height = max(e.height, c.height+1)
		e.lines += c.lines
		e.indentation += c.indentation + 2*c.lines
	}
	if n.Anchor != "" {
		if m.anchors == nil {
			m.anchors, m.aliased = map[*yaml.Node]extent{}, map[*yaml.Node]bool{}
		}
		m.anchors[n] = e
		if n.Kind == yaml.ScalarNode && n.Style == 0 && n.Value == "" {
			m.emptyAnchors = append(m.emptyAnchors, n)
		}
	}
	return e
}

func (m *measurer) measureAlias(n *yaml.Node, depth int) extent {
	e, ended := m.anchors[n.Alias]
	m.aliasBytes += e.bytes
	switch {
	case !ended:
		m.err = problemf(n.Line, "an alias is inside the value that it names")
	case depth+e.height > maxDepth:
		m.err = tooDeep(n.Line)
	case m.aliasBytes > maxAliasBytes:
		m.err = problemf(n.Line, "aliases expand to more than the limit of %d MiB in one document", maxAliasBytes>>20)
	default:
		m.aliased[n.Alias] = true
	}
	return e
}

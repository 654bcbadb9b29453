package decode

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// Setting a parser up allocates as much as reading a small document does, so neighbours share one.
const (
	smallChunk = 2 << 10
	maxBatch   = 32
)

// batches groups chunks, in order. One that cannot share a parser is a batch of its own.
func batches(chunks []chunk) (all [][]chunk) {
	for len(chunks) > 0 {
		size := 0
		for size < min(len(chunks), maxBatch) && chunks[size].canShare() {
			size++
		}
		size = max(size, 1)
		all, chunks = append(all, chunks[:size]), chunks[size:]
	}
	return all
}

// canShare rules out all that would reach into the next document, or count lines otherwise: anchors, directives,
// a last line with no end, and Unicode's line breaks. What starts with a letter is not read as JSON.
func (c *chunk) canShare() bool {
	if len(c.text) > smallChunk || !strings.HasSuffix(c.text, "\n") || strings.ContainsAny(c.text, "&%\u0085\u2028\u2029") {
		return false
	}
	body := skipBlank(c.text)
	return body != "" && 'a' <= body[0] && body[0] <= 'z'
}

// parseBatch returns what each chunk's parse would. It returns nil for a fault, which that will then tell.
func parseBatch(batch []chunk) []*yaml.Node {
	if len(batch) == 1 {
		return nil
	}
	var texts []string
	for _, c := range batch {
		texts = append(texts, "---\n", c.text)
	}
	roots, problem := parseYAML(strings.Join(texts, ""))
	if problem != nil || len(roots) != len(batch) {
		return nil
	}
	before := 0
	for i, c := range batch {
		shiftLines(roots[i], c.offset-before-1)
		before += 1 + strings.Count(c.text, "\n")
	}
	return roots
}

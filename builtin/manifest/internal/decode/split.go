package decode

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// A chunk is the text between two document markers: one YAML document, or any
// number of JSON values. Chunks are parsed apart, so that an error in one does
// not hide those in the next.
type chunk struct {
	text   string
	offset int  // lines before it
	yaml12 bool // whether a directive asks for YAML 1.2
}

// split cuts text at "---" and "...". No YAML or JSON value can hold a line that
// starts with either, so this needs no parser. It stops past maxDocuments.
func split(text string) []chunk {
	var (
		chunks     []chunk
		current    chunk
		start, pos int
		number     int
		hasContent bool
		next12     bool
	)
	cut := func(nextStart, nextOffset int) {
		if hasContent {
			current.text = text[start:pos]
			chunks = append(chunks, current)
		}
		current, start, hasContent = chunk{offset: nextOffset}, nextStart, false
	}
	for line := range strings.Lines(text) {
		switch {
		case isMarker(line, "---") && !isBlank(line[3:]):
			cut(pos, number)
			current.yaml12, next12, hasContent = next12, false, true
		case isMarker(line, "---"):
			cut(pos+len(line), number+1)
			current.yaml12, next12 = next12, false
		case isMarker(line, "...") && isBlank(line[3:]):
			cut(pos+len(line), number+1)
		case isVersionDirective(line) && startsDocument(text[pos+len(line):]):
			cut(pos+len(line), number+1)
			next12 = strings.HasPrefix(line, "%YAML 1.2")
		case isHelmChatter(line) && (!hasContent || startsHelmOutput(text[pos:])):
			cut(pos+len(line), number+1)
		case !hasContent:
			hasContent = !isBlank(line)
		}
		if len(chunks) > maxDocuments {
			return chunks
		}
		pos += len(line)
		number++
	}
	cut(pos, number)
	return chunks
}

func isMarker(line, marker string) bool {
	rest, ok := strings.CutPrefix(line, marker)
	return ok && (rest == "" || rest[0] == ' ' || rest[0] == '\t' || rest[0] == '\n')
}

// isBlank reports whether line holds at most a comment. YAML 1.1 also ends a
// comment at three Unicode line breaks, so what follows those is content.
func isBlank(line string) bool {
	line = strings.TrimLeft(line, " \t\n")
	return line == "" || line[0] == '#' && !strings.ContainsAny(line, "\u0085\u2028\u2029")
}

func isVersionDirective(line string) bool {
	return (isMarker(line, "%YAML 1.1") || isMarker(line, "%YAML 1.2")) && isBlank(line[len("%YAML 1.x"):])
}

func startsDocument(text string) bool { return isMarker(skipBlank(text), "---") }

// skipBlank drops the empty lines and comments at the start of text.
func skipBlank(text string) string {
	for line := range strings.Lines(text) {
		if !isBlank(line) {
			break
		}
		text = text[len(line):]
	}
	return text
}

// isHelmChatter recognises the two lines that "helm template oci://…" prints
// ahead of the manifests.
func isHelmChatter(line string) bool {
	if !strings.HasPrefix(line, "Pulled: ") && !strings.HasPrefix(line, "Digest: sha") {
		return false
	}
	return len(strings.Fields(line)) == 2
}

// startsHelmOutput recognises where a second run's output follows the last
// object of the first.
func startsHelmOutput(text string) bool {
	lines := strings.SplitN(text, "\n", 3)
	return len(lines) == 3 && isHelmChatter(lines[1]) && startsDocument(lines[2])
}

// parse returns the chunk's values, with lines counted from the start of the file.
func (c *chunk) parse() ([]*yaml.Node, *Problem) {
	roots, err := parseText(c.text)
	if err != nil {
		err.Line += c.offset
		return nil, err
	}
	for _, root := range roots {
		shiftLines(root, c.offset)
	}
	return roots, nil
}

func shiftLines(n *yaml.Node, by int) {
	n.Line += by
	for _, child := range n.Content {
		shiftLines(child, by)
	}
}

// parseText tries JSON first, because YAML 1.1 lacks parts of it: surrogate
// pairs, long keys and several values in a row.
func parseText(text string) ([]*yaml.Node, *Problem) {
	if err := checkValueCount(text); err != nil {
		return nil, err
	}
	body := text
	if isMarker(body, "---") {
		body = body[3:]
	}
	body = strings.TrimLeft(skipBlank(body), " \t")
	if !strings.HasPrefix(body, "{") && !strings.HasPrefix(body, "[") {
		return parseYAML(text)
	}
	roots, jsonErr := parseJSON(text, len(text)-len(body))
	if jsonErr == nil {
		return roots, nil
	}
	roots, err := parseYAML(text)
	first := strings.TrimLeft(body, "{}[] \t\n")
	meantAsJSON := first == "" || first[0] == '"'
	if meantAsJSON && (err != nil || hasStrayText(roots)) {
		return nil, jsonErr
	}
	return roots, err
}

// hasStrayText finds what YAML makes of a comment or a missing comma in JSON:
// `1 // one` and `1 2` would be strings.
func hasStrayText(nodes []*yaml.Node) bool {
	for _, n := range nodes {
		stray := strings.ContainsAny(n.Value, " \t\n\"") || strings.HasPrefix(n.Value, "/*") ||
			strings.Contains(strings.ReplaceAll(n.Value, "://", ""), "//")
		if n.Style == 0 && stray || hasStrayText(n.Content) {
			return true
		}
	}
	return false
}

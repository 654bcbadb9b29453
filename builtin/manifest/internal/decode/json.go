package decode

import (
	"encoding/json"
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/internal/textfile"
)

// parseJSON reads the JSON values that follow each other in text from start on.
func parseJSON(text string, start int) ([]*yaml.Node, *Problem) {
	var roots []*yaml.Node
	w := jsonWalker{text: text, line: 1}
	for start < len(text) {
		var raw json.RawMessage
		dec := json.NewDecoder(strings.NewReader(text[start:]))
		if err := dec.Decode(&raw); err != nil {
			return nil, jsonProblem(text, start, err)
		}
		w.line += strings.Count(text[w.pos:start], "\n")
		w.pos = start
		roots = append(roots, w.value())
		if len(roots) > maxDocuments {
			return nil, tooManyDocuments(w.line)
		}
		rest := strings.TrimLeft(text[w.pos:], " \t\n"+textfile.Mark)
		if strings.HasPrefix(rest, "#") { // Else skipBlank would scan a long line once for each value on it.
			rest = skipBlank(rest)
		}
		start = len(text) - len(rest)
	}
	return roots, nil
}

// jsonProblem leaves out the character that encoding/json quotes.
func jsonProblem(text string, start int, err error) *Problem {
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok || start+int(syntax.Offset) >= len(text) {
		return problemf(lineAt(text, len(strings.TrimSpace(text))), "invalid JSON: it ends too early; is the file cut off?")
	}
	at := start + int(syntax.Offset) - 1
	switch message := syntax.Error(); {
	case strings.HasSuffix(message, "exceeded max depth"):
		return tooDeep(lineAt(text, at))
	case strings.HasPrefix(text[max(at, 0):], "/"):
		return problemf(lineAt(text, at), "invalid JSON: it cannot hold comments")
	case strings.Contains(message, "in literal"):
		return problemf(lineAt(text, at), "invalid JSON: text needs double quotes")
	default:
		_, where, _ := strings.Cut(strings.Replace(message, `'\''`, "'x'", 1), "' ")
		return problemf(lineAt(text, at), "invalid JSON: unexpected character %s", strings.TrimPrefix(where, "' "))
	}
}

// A jsonWalker builds nodes from JSON that is known to be valid. Unlike
// encoding/json it keeps lines and duplicate keys.
type jsonWalker struct {
	text      string
	pos, line int
}

func (w *jsonWalker) value() *yaml.Node {
	first := w.next()
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: w.line}
	switch first {
	case '{', '[':
		n.Kind = yaml.SequenceNode
		if first == '{' {
			n.Kind = yaml.MappingNode
		}
		w.pos++
		for c := w.next(); c != '}' && c != ']'; c = w.next() {
			n.Content = append(n.Content, w.value())
		}
		w.pos++
	case '"':
		n.Style, n.Value = yaml.DoubleQuotedStyle, w.quoted()
	default:
		rest := w.text[w.pos:]
		n.Value = rest[:len(rest)-len(strings.TrimLeft(rest, "+-.0123456789Eaeflnrstu"))]
		w.pos += len(n.Value)
	}
	return n
}

// next skips spaces and punctuation.
func (w *jsonWalker) next() byte {
	for ; ; w.pos++ {
		switch c := w.text[w.pos]; c {
		case '\n':
			w.line++
		case ' ', '\t', ',', ':':
		default:
			return c
		}
	}
}

func (w *jsonWalker) quoted() string {
	start, escaped := w.pos, false
	for w.pos++; w.text[w.pos] != '"'; w.pos++ {
		if w.text[w.pos] == '\\' {
			escaped = true
			w.pos++
		}
	}
	w.pos++
	s := w.text[start+1 : w.pos-1]
	if escaped {
		_ = json.Unmarshal([]byte(w.text[start:w.pos]), &s) // Known to be valid.
	}
	return s
}

package decode

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

func parseYAML(text string) (roots []*yaml.Node, problem *Problem) {
	defer func() {
		// The library panics on what it calls internal errors.
		if recover() != nil {
			roots, problem = nil, problemf(1, "invalid YAML: the document cannot be parsed")
		}
	}()
	dec := yaml.NewDecoder(strings.NewReader(text))
	for {
		var doc yaml.Node
		switch err := dec.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return roots, findBareTag(roots, bareTagPlaces(text))
		case err != nil:
			return nil, syntaxProblem(text, err, marksOf(dec))
		}
		roots = append(roots, doc.Content...)
	}
}

// marks say where the parser stood when it failed.
type marks struct {
	problem int // line of the token it could not take
	context int // line on which the construct around that token starts
	event   int // line of the last value it took
	offset  int // of a character that YAML forbids
}

// marksOf reads the parser's private state, because the line in the library's
// message is often that of the enclosing map, less one, or missing.
func marksOf(dec *yaml.Decoder) marks {
	number := func(path ...string) int {
		v := reflect.ValueOf(dec)
		for _, name := range path {
			v = reflect.Indirect(v).FieldByName(name)
		}
		return int(v.Int())
	}
	return marks{
		problem: 1 + number("parser", "parser", "problem_mark", "line"),
		context: 1 + number("parser", "parser", "context_mark", "line"),
		event:   1 + number("parser", "event", "start_mark", "line"),
		offset:  number("parser", "parser", "problem_offset"),
	}
}

func syntaxProblem(text string, err error, at marks) *Problem {
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.HasPrefix(cause, "line ") {
		_, cause, _ = strings.Cut(cause, ": ")
	}
	line, lastLine := at.problem, lineAt(text, len(strings.TrimRight(text, " \n")))
	switch {
	case strings.HasPrefix(cause, "unknown anchor"):
		// The library quotes the name, which may be a password that starts with "*".
		line, cause = at.event, "an alias names no anchor of this document; if the * is part of the text, put the value in quotes"
	case strings.HasPrefix(cause, "control characters"):
		line, cause = lineAt(text, at.offset), `a control character, such as NUL or ESC; remove it, or escape it in double quotes ("\e")`
	case strings.HasPrefix(cause, "exceeded max depth"):
		return tooDeep(min(line, lastLine))
	case cause == "found unexpected end of stream":
		line, cause = at.context, "a quote that opens here is never closed"
	case cause == "could not find expected ':'":
		line, cause = at.context, `expected "key: value"; check the colon, the space after it and the indentation`
	case strings.HasPrefix(cause, "did not find expected ','"):
		line, cause = at.context, fmt.Sprintf("a bracket that opens here is not closed, or lacks a comma, within %d line(s)", min(line, lastLine)-at.context+1)
	case cause == "did not find expected key", cause == "did not find expected '-' indicator":
		cause += "; check the indentation and the quotes"
	case cause == "mapping values are not allowed in this context":
		cause += `; check the indentation here and on the line before, or quote a value that holds ": "`
	case cause == "did not find expected <document start>":
		cause = `more text follows the end of the document; is a "---" missing, or the indentation wrong?`
	}
	line = min(line, lastLine)
	if likely := likelyCause(text, line); likely != "" {
		cause = likely
	}
	// The parser reads on past these two, and fails only later.
	if at := strings.Index(text, ":\u00a0"); at >= 0 && lineAt(text, at) <= line && lineAt(text, at) >= line-1 {
		line, cause = lineAt(text, at), "a no-break space after the colon; use a plain space"
	}
	if body := skipBlank(text); strings.HasPrefix(body, "//") || strings.HasPrefix(body, "/*") {
		line, cause = lineAt(text, len(text)-len(body)), `a comment starts with "#"`
	}
	return problemf(line, "invalid YAML: %s", cause)
}

// likelyCause recognises common slips from the look of the faulty line.
func likelyCause(text string, number int) string {
	line := strings.SplitN(text, "\n", number+1)[number-1]
	content := strings.TrimLeft(line, " ")
	switch {
	case strings.HasPrefix(content, "\t"):
		return "a tab in the indentation; use spaces"
	case startsWithOddSpace(content):
		return oddSpace
	case strings.HasPrefix(line, "<<<<<<<"), strings.HasPrefix(line, "======="), strings.HasPrefix(line, ">>>>>>>"):
		return "a merge conflict marker; resolve the conflict"
	case strings.HasPrefix(content, "{{"):
		return unrenderedTemplate
	case strings.HasPrefix(line, "```"):
		return "a Markdown code fence; remove it"
	case strings.HasPrefix(content, "--") && !isMarker(line, "---"):
		return `a document separator is exactly "---", at the start of a line of its own`
	}
	return ""
}

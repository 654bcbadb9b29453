package decode

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

type place struct{ line, column int }

var bareTagPattern = regexp.MustCompile(`^(&[\w-]+\s+)?!(<!>)?[\s\x{85}\x{2028}\x{2029}]`)

// bareTagPlaces finds each "!" that stands alone, counting lines as the library does.
func bareTagPlaces(text string) map[place]bool {
	places := map[place]bool{}
	at, last := place{1, 1}, strings.LastIndexByte(text, '!')
	for i, r := range text[:last+1] {
		switch r {
		case '!', '&':
			if bareTagPattern.MatchString(text[i:]) {
				places[at] = true
			}
		case '\n', '\u0085', '\u2028', '\u2029':
			at = place{at.line + 1, 0}
		}
		at.column++
	}
	return places
}

// findBareTag refuses "command: ! grep x". To YAML that "!" is a tag, which the
// library drops without a trace.
func findBareTag(nodes []*yaml.Node, places map[place]bool) *Problem {
	for i := 0; i < len(nodes) && len(places) > 0; i++ {
		n := nodes[i]
		if n.Kind == yaml.ScalarNode && n.Style == 0 && places[place{n.Line, n.Column}] {
			return problemf(n.Line, unknownTag)
		}
		if problem := findBareTag(n.Content, places); problem != nil {
			return problem
		}
	}
	return nil
}

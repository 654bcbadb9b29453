package kube

import (
	"encoding/base64"
	"encoding/json"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"davit.dev/davit/internal/redact"
	"davit.dev/davit/pipeline"
)

// Shorter values ("1", "true", "found") occur in the server's own wording. They are
// removed only from replies about their own Secret, and only where they stand as a word.
const distinctiveLength = 6

// scrubber removes Secret values from text. Validation errors and admission
// webhooks quote what they were sent.
type scrubber struct {
	known pipeline.Scrubber
}

func (s *scrubber) learn(tree map[string]any) {
	for _, value := range secretValues(tree) {
		if len(value) >= distinctiveLength {
			s.known.Add(value)
		}
	}
}

// scrub cleans text, which the server said about sent (nil if nothing was sent).
func (s *scrubber) scrub(text string, sent map[string]any) string {
	s.learn(sent)
	// NUL stands in until the end, so that no value matches inside the replacement.
	text = strings.ReplaceAll(s.known.Scrub(text), pipeline.Scrubbed, "\x00")
	for _, value := range secretValues(sent) {
		if strings.TrimSpace(value) == "" {
			continue
		}
		quoted := strconv.Quote(value)
		inJSON, _ := json.Marshal(value) // a string always marshals
		for _, form := range []string{
			base64.StdEncoding.EncodeToString([]byte(value)), string(inJSON[1 : len(inJSON)-1]), quoted[1 : len(quoted)-1], strings.TrimSpace(value),
		} {
			if len(form) >= distinctiveLength {
				text = strings.ReplaceAll(text, form, "\x00")
			} else {
				text = replaceWord(text, form, "\x00")
			}
		}
	}
	return strings.ReplaceAll(text, "\x00", pipeline.Scrubbed)
}

func replaceWord(text, word, with string) string {
	inWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	var out strings.Builder
	done := 0
	for from := 0; ; {
		i := strings.Index(text[from:], word)
		if i < 0 {
			return out.String() + text[done:]
		}
		start, end := from+i, from+i+len(word)
		if !inWord(utf8.DecodeLastRuneInString(text[:start])) && !inWord(utf8.DecodeRuneInString(text[end:])) {
			out.WriteString(text[done:start] + with)
			done = end
		}
		from = end
	}
}

// secretValues returns the plain values of a Secret, and nothing for other objects.
func secretValues(tree map[string]any) (values []string) {
	if tree["kind"] != "Secret" {
		return nil
	}
	for _, value := range redact.Values(pipeline.NewObject(tree, pipeline.Source{})) {
		values = append(values, value.Plain)
	}
	return values
}

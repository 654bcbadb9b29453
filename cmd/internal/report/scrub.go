package report

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	scrubbed = "<value not shown>"
	// A value shorter than shortestWord ("1", "on") cannot be told from ordinary
	// text. Up to shortestPart, it is removed only where it stands as a word.
	shortestWord = 4
	shortestPart = 6
)

// scrubber is the set of texts to remove.
type scrubber map[string]struct{}

// add learns a value, and the ways in which programs print one.
func (s scrubber) add(value string) {
	if len(strings.TrimSpace(value)) < shortestWord {
		return
	}
	for _, form := range []string{value, strings.TrimSpace(value)} {
		quoted := strconv.Quote(form)
		encoded, _ := json.Marshal(form) // a string always marshals
		for _, spelling := range []string{
			form,
			quoted[1 : len(quoted)-1],
			string(encoded[1 : len(encoded)-1]),
			url.QueryEscape(form),
			url.PathEscape(form),
			base64.StdEncoding.EncodeToString([]byte(form)),
			base64.RawURLEncoding.EncodeToString([]byte(form)),
		} {
			s[spelling] = struct{}{}
		}
	}
	// Logs come a line at a time, and start anywhere.
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= shortestPart {
			s[line] = struct{}{}
		}
	}
}

// scrub marks every occurrence before it replaces any, so that values which
// overlap leave nothing behind.
func (s scrubber) scrub(text string) string {
	var hidden []bool
	for value := range s {
		for from := 0; ; {
			at := strings.Index(text[from:], value)
			if at < 0 {
				break
			}
			start, end := from+at, from+at+len(value)
			from = start + 1
			if len(value) < shortestPart && !isWord(text, start, end) {
				continue
			}
			if hidden == nil {
				hidden = make([]bool, len(text))
			}
			for i := start; i < end; i++ {
				hidden[i] = true
			}
		}
	}
	if hidden == nil {
		return text
	}
	var out strings.Builder
	for i := range len(text) {
		switch {
		case !hidden[i]:
			out.WriteByte(text[i])
		case i == 0 || !hidden[i-1]:
			out.WriteString(scrubbed)
		}
	}
	return out.String()
}

func isWord(text string, start, end int) bool {
	inWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	return !inWord(utf8.DecodeLastRuneInString(text[:start])) && !inWord(utf8.DecodeRuneInString(text[end:]))
}

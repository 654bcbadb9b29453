package report

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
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
type scrubber struct {
	texts map[string]bool
	// lengths has those of the texts that start with each shortestWord bytes, so
	// that a search costs the same however many Secrets an app has.
	lengths map[string][]int
}

// add learns a value, and the ways in which programs print one.
func (s *scrubber) add(value string) {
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
			s.addSpelling(spelling)
		}
	}
	// Logs come a line at a time, and start anywhere.
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= shortestPart {
			s.addSpelling(line)
		}
	}
}

func (s *scrubber) addSpelling(text string) {
	if s.texts == nil {
		s.texts, s.lengths = map[string]bool{}, map[string][]int{}
	}
	s.texts[text] = true
	if start := text[:shortestWord]; !slices.Contains(s.lengths[start], len(text)) {
		s.lengths[start] = append(s.lengths[start], len(text))
	}
}

// scrub marks every occurrence before it replaces any, so that values which
// overlap leave nothing behind.
func (s *scrubber) scrub(text string) string {
	if len(s.texts) == 0 {
		return text
	}
	hidden := make([]bool, len(text))
	hide := func(i int) { hidden[i] = true }
	s.find(text, hide)
	s.findInBase64(text, hide)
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

// find calls hide with the index of each byte that is part of a known text.
func (s *scrubber) find(text string, hide func(int)) {
	for start := range len(text) - shortestWord + 1 {
		for _, length := range s.lengths[text[start:start+shortestWord]] {
			end := start + length
			if end > len(text) || !s.texts[text[start:end]] || length < shortestPart && !isWord(text, start, end) {
				continue
			}
			for i := start; i < end; i++ {
				hide(i)
			}
		}
	}
}

var (
	base64Run = regexp.MustCompile(`[\w+/-]+(\r?\n[\w+/-]+)*`)
	toStd     = strings.NewReplacer("-", "+", "_", "/", "\r", "", "\n", "")
)

// findInBase64 is find for values that were encoded along with other text, as in
// basic authentication or by "echo $X | base64". Where the encoding starts is not
// known, so each run of its digits is read from each of its first four.
func (s *scrubber) findInBase64(text string, hide func(int)) {
	for _, run := range base64Run.FindAllStringIndex(text, -1) {
		var places []int // of each digit
		for i := run[0]; i < run[1]; i++ {
			if text[i] != '\r' && text[i] != '\n' {
				places = append(places, i)
			}
		}
		digits := toStd.Replace(text[run[0]:run[1]])
		for skip := range min(4, len(digits)) {
			decoded, _ := base64.RawStdEncoding.DecodeString(digits[skip:]) // only a last, lone digit can fail
			s.find(string(decoded), func(i int) {
				first := skip + i*8/6 // a byte's bits lie in two digits
				hide(places[first])
				hide(places[first+1])
			})
		}
	}
}

func isWord(text string, start, end int) bool {
	inWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	return !inWord(utf8.DecodeLastRuneInString(text[:start])) && !inWord(utf8.DecodeRuneInString(text[end:]))
}

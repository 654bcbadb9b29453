package pipeline

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Scrubbed is what a [Scrubber] leaves in place of a value.
const Scrubbed = "<value not shown>"

const (
	// A value shorter than shortestWord ("1", "on") cannot be told from ordinary
	// text. Up to shortestPart, it is removed only where it stands as a word.
	shortestWord = 4
	shortestPart = 6
)

// Scrubber removes secret values from text that others wrote, such as a log or a
// server's error. It finds them plain, quoted, URL-encoded, line by line and within
// base64; but not if they have under 4 bytes, or under 6 in the middle of a word.
// Its zero value is ready, and it is safe for concurrent use.
type Scrubber struct {
	// MidWord removes values of 4 and 5 bytes in the middle of a word too. It suits
	// text that was made from the values' own object. Set it before the first use.
	MidWord bool

	mu    sync.Mutex
	added map[string]bool
	// unread values wait until there is text to scrub, which in most runs is never.
	unread []string
	texts  map[string]bool
	// lengths has those of the texts that start with each shortestWord bytes, so
	// that a search costs the same however many Secrets an app has.
	lengths map[string][]int
}

// Add makes Scrub remove a value. Adding one again costs no memory.
func (s *Scrubber) Add(value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.added[value] || len(strings.TrimSpace(value)) < shortestWord {
		return
	}
	if s.added == nil {
		s.added = map[string]bool{}
	}
	s.added[value], s.unread = true, append(s.unread, value)
}

// read learns the ways in which programs print a value.
func (s *Scrubber) read(value string) {
	for _, form := range slices.Compact([]string{value, strings.TrimSpace(value)}) {
		quoted := strconv.Quote(form)
		forHTML, _ := json.Marshal(form) // a string always marshals
		inJSON := string(forHTML[1 : len(forHTML)-1])
		for _, spelling := range []string{
			form,
			strings.Join(strings.Fields(form), " "),
			quoted[1 : len(quoted)-1],
			inJSON,
			htmlEscapes.Replace(inJSON),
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

// htmlEscapes undoes what only Go's JSON encoder escapes.
var htmlEscapes = strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

func (s *Scrubber) addSpelling(text string) {
	if len(text) < shortestWord {
		return
	}
	if s.texts == nil {
		s.texts, s.lengths = map[string]bool{}, map[string][]int{}
	}
	s.texts[text] = true
	if start := text[:shortestWord]; !slices.Contains(s.lengths[start], len(text)) {
		s.lengths[start] = append(s.lengths[start], len(text))
	}
}

// Scrub returns text without the values that were added.
func (s *Scrubber) Scrub(text string) string {
	if len(text) < shortestWord {
		return text
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range s.unread {
		s.read(value)
	}
	if s.unread = nil; len(s.texts) == 0 {
		return text
	}
	// Every occurrence is marked before any is replaced, so that values which
	// overlap leave nothing behind.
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
			out.WriteString(Scrubbed)
		}
	}
	return out.String()
}

// find calls hide with the index of each byte that is part of a known text.
func (s *Scrubber) find(text string, hide func(int)) {
	for start := range len(text) - shortestWord + 1 {
		for _, length := range s.lengths[text[start:start+shortestWord]] {
			end := start + length
			if end > len(text) || !s.texts[text[start:end]] || length < shortestPart && !s.MidWord && !isWord(text, start, end) {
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
func (s *Scrubber) findInBase64(text string, hide func(int)) {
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

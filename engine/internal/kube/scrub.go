package kube

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

const (
	redacted = "<value not shown>"
	// Shorter values ("1", "true") occur in ordinary prose. They are removed only
	// from replies about their own Secret, and only where they stand as a word.
	distinctiveLength = 6
)

// scrubber removes Secret values from text. Validation errors and admission
// webhooks quote what they were sent.
type scrubber struct {
	mu      sync.Mutex
	values  map[string]bool
	pending []string            // values that are not yet in forms; most runs never need them there
	forms   map[string][]string // every spelling of every value, by its first bytes
}

func (s *scrubber) learn(tree map[string]any) {
	values := secretValues(tree)
	if len(values) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.values == nil {
		s.values, s.forms = map[string]bool{}, map[string][]string{}
	}
	for _, v := range values {
		if len(v) >= distinctiveLength && !s.values[v] {
			s.values[v], s.pending = true, append(s.pending, v)
		}
	}
}

// knownIn returns the spellings of learnt values that occur in text.
func (s *scrubber) knownIn(text string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range s.pending {
		for _, form := range spellings(value) {
			if len(form) >= distinctiveLength {
				s.forms[form[:distinctiveLength]] = append(s.forms[form[:distinctiveLength]], form)
			}
		}
	}
	s.pending = nil
	var found []string
	for ; len(text) >= distinctiveLength; text = text[1:] {
		for _, form := range s.forms[text[:distinctiveLength]] {
			if strings.HasPrefix(text, form) {
				found = append(found, form)
			}
		}
	}
	return found
}

// scrub cleans text, which the server said about sent (nil if nothing was sent).
func (s *scrubber) scrub(text string, sent map[string]any) string {
	found := s.knownIn(text)
	for _, value := range secretValues(sent) {
		for _, form := range spellings(value) {
			if form != "" && strings.Contains(text, form) {
				found = append(found, form)
			}
		}
	}
	if len(found) == 0 {
		return text
	}
	slices.SortFunc(found, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	// NUL stands in until the end, so that no value matches inside the replacement.
	for _, form := range slices.Compact(found) {
		if len(form) >= distinctiveLength {
			text = strings.ReplaceAll(text, form, "\x00")
		} else {
			text = replaceWord(text, form, "\x00")
		}
	}
	return strings.ReplaceAll(text, "\x00", redacted)
}

// spellings lists the ways in which a value can show in a message.
func spellings(value string) []string {
	quoted := strconv.Quote(value)
	encoded, _ := json.Marshal(value) // a string always marshals
	return slices.Compact([]string{
		strings.TrimSpace(value), value,
		quoted[1 : len(quoted)-1],
		string(encoded[1 : len(encoded)-1]),
		base64.StdEncoding.EncodeToString([]byte(value)),
	})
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
func secretValues(tree map[string]any) []string {
	if tree["kind"] != "Secret" || tree["apiVersion"] != "v1" {
		return nil
	}
	var values []string
	for _, field := range []string{"data", "stringData"} {
		entries, _ := tree[field].(map[string]any)
		for _, entry := range entries {
			value, ok := entry.(string)
			if !ok {
				value = fmt.Sprint(entry)
			}
			if field == "data" {
				if plain, err := base64.StdEncoding.DecodeString(value); err == nil {
					value = string(plain)
				}
			}
			values = append(values, value)
		}
	}
	return values
}

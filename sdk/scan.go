package sdk

import (
	"encoding/json"
	"math/bits"
	"strings"
)

// The code here finds its way in JSON text. In WASM every call, allocation and turn of a Go
// loop is dear, so it reads eight bytes at a time and each byte as seldom as it can.

// span describes a map or list.
type span struct {
	length int32 // in bytes
	count  int32 // of its maps and lists, itself included
	commas int32 // between its own members
}

// measure finds every map and list in one pass, so that opening one need not read what it holds.
func measure(text string) []span {
	spans := make([]span, 0, 8+len(text)/40)
	// Until a span closes, its length holds where it starts and its count which span it is in.
	inner := -1
	for i := 0; i < len(text); {
		c := text[i]
		if c == ',' && inner >= 0 {
			spans[inner].commas++
		}
		if i++; (c == ',' || c == ':') && i < len(text) {
			c = text[i]
			i++
		}
		switch {
		case c == '"':
			// Most strings are short and have no escapes. For them this is stringEnd without the call.
			end := i
			if i+24 < len(text) {
				if end += plainBytes(word(text[i:])); end == i+8 {
					if end += plainBytes(word(text[end:])); end == i+16 {
						end += plainBytes(word(text[end:]))
					}
				}
			}
			if end < len(text) && text[end] == '"' {
				i = end + 1
			} else {
				i, _ = stringEnd(text, end-1)
			}
		case c == '{' || c == '[':
			spans = append(spans, span{length: int32(i - 1), count: int32(inner)})
			inner = len(spans) - 1
		case (c == '}' || c == ']') && inner >= 0:
			closed := &spans[inner]
			closed.length = int32(i) - closed.length
			closed.count, inner = int32(len(spans)-inner), int(closed.count)
		}
	}
	for inner >= 0 { // only in text that was cut short
		open := &spans[inner]
		open.length = int32(len(text)) - open.length
		open.count, inner = int32(len(spans)-inner), int(open.count)
	}
	return spans
}

func skipSeparators(text string, i int) int {
	for i < len(text) && (text[i] == ',' || text[i] == ':' || text[i] <= ' ') {
		i++
	}
	return i
}

// stringEnd returns the position after the string whose content goes on after i, and whether
// that content has an escape.
func stringEnd(text string, i int) (end int, escaped bool) {
	for i++; i < len(text); i++ {
		if i+8 < len(text) {
			i += plainBytes(word(text[i:]))
		}
		switch text[i] {
		case '"':
			return i + 1, escaped
		case '\\':
			escaped = true
			i++
		}
	}
	return len(text), escaped
}

func word(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// plainBytes counts a word's bytes before its first quote or backslash.
func plainBytes(w uint64) int {
	const ones = 0x0101010101010101
	quotes, backslashes := w^ones*'"', w^ones*'\\'
	return bits.TrailingZeros64(((quotes-ones)&^quotes|(backslashes-ones)&^backslashes)&(ones*0x80)) / 8
}

// scalarEnd returns the position after the string, number or word that starts at i.
func scalarEnd(text string, i int) int {
	if text[i] == '"' {
		end, _ := stringEnd(text, i)
		return end
	}
	i++
	for i < len(text) && text[i] > ' ' && text[i] != ',' && text[i] != '}' && text[i] != ']' {
		i++
	}
	return i
}

func unquote(quoted string) string {
	if len(quoted) >= 2 && strings.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var s string
	_ = json.Unmarshal([]byte(quoted), &s) // a node's text is valid JSON
	return s
}

func needsEscapes(s string) bool {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return true
		}
	}
	return false
}

func quote(s string) string {
	if needsEscapes(s) {
		quoted, _ := json.Marshal(s) // a string always encodes
		return string(quoted)
	}
	return `"` + s + `"`
}

func appendQuoted(out []byte, s string) []byte {
	if needsEscapes(s) {
		return append(out, quote(s)...)
	}
	return append(append(append(out, '"'), s...), '"')
}

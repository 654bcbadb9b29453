package sdk

import (
	"encoding/json"
	"math/bits"
	"strings"
)

// node is a JSON value that is taken apart only as far as someone looks into it. Whatever is
// not edited is written back as the text it came from, which is what makes a plugin fast and
// keeps every digit of a number.
type node struct {
	text     string // valid JSON with no line break; stale once edited
	spans    []span // of the maps and lists in text, in the order in which they open
	children []child
	opened   bool
	edited   bool
}

// span is the extent of a map or list: its bytes, and its maps and lists, itself included.
type span struct{ length, count int32 }

// child is a member of a map, or with no key, of a list.
type child struct {
	key string
	node
}

func (n *node) isMap() bool  { return n.text[0] == '{' }
func (n *node) isList() bool { return n.text[0] == '[' }
func (n *node) isNull() bool { return n.text[0] == 'n' }

// open splits a map or list into its members, one level deep.
func (n *node) open() []child {
	if n.opened || !n.isMap() && !n.isList() {
		return n.children
	}
	n.opened = true
	n.children = make([]child, 0, 4)
	if n.spans == nil {
		n.spans = measure(n.text)
	}
	text, spans := n.text, n.spans[1:]
	for i := skipSeparators(text, 1); i < len(text)-1; i = skipSeparators(text, i) {
		var key string
		if n.isMap() {
			end := stringEnd(text, i)
			key = unquote(text[i:end])
			if i = skipSeparators(text, end); i >= len(text) {
				break
			}
		}
		var member node
		if c := text[i]; (c == '{' || c == '[') && len(spans) > 0 {
			member.text = text[i:min(i+int(spans[0].length), len(text))]
			member.spans, spans = spans[:spans[0].count], spans[spans[0].count:]
		} else {
			member.text = text[i:scalarEnd(text, i)]
		}
		n.children = append(n.children, child{key, member})
		i += len(member.text)
	}
	return n.children
}

// index returns the position of the member that a path step names, or -1.
func (n *node) index(step any) int {
	switch step := step.(type) {
	case string:
		if n.isMap() {
			children := n.children
			if !n.opened {
				children = n.open()
			}
			for i := range children {
				if children[i].key == step {
					return i
				}
			}
		}
	case int:
		if n.isList() && step >= 0 && step < len(n.open()) {
			return step
		}
	}
	return -1
}

// find returns the node at a path below n, or nil. n may be nil.
func (n *node) find(path []any) *node {
	for i := 0; n != nil && i < len(path); i++ {
		at := n.index(path[i])
		if at < 0 {
			return nil
		}
		n = &n.children[at].node
	}
	return n
}

// value is a string's content, the JSON text of anything else, and "" for nil or null.
func (n *node) value() string {
	switch {
	case n == nil || n.isNull():
		return ""
	case n.text[0] == '"':
		return unquote(n.text)
	}
	return n.json()
}

func (n *node) appendJSON(out []byte) []byte {
	if !n.edited {
		return append(out, n.text...)
	}
	out = append(out, n.text[0])
	for i := range n.children {
		if i > 0 {
			out = append(out, ',')
		}
		if n.isMap() {
			out = append(appendQuoted(out, n.children[i].key), ':')
		}
		out = n.children[i].appendJSON(out)
	}
	if n.isMap() {
		return append(out, '}')
	}
	return append(out, ']')
}

func (n *node) json() string {
	if !n.edited {
		return n.text
	}
	return string(n.appendJSON(nil))
}

func skipSeparators(text string, i int) int {
	for i < len(text) && (text[i] == ',' || text[i] == ':' || text[i] <= ' ') {
		i++
	}
	return i
}

// stringEnd returns the position after the string that opens at i.
func stringEnd(text string, i int) int {
	for i++; i < len(text); i++ {
		if i+8 < len(text) {
			i += plainBytes(word(text[i:]))
		}
		switch text[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return len(text)
}

// word reads eight bytes at once, since in WASM each turn of a Go loop is dear.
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
		return stringEnd(text, i)
	}
	i++
	for i < len(text) && text[i] > ' ' && text[i] != ',' && text[i] != '}' && text[i] != ']' {
		i++
	}
	return i
}

// measure finds every map and list in one pass, so that opening one need not read what it
// holds. Reading is slow in WASM, and would otherwise be repeated at each level of a path.
func measure(text string) []span {
	spans := make([]span, 0, 8+len(text)/40)
	unclosed := make([]int, 0, 32)
	for i := 0; i < len(text); i++ {
		if (text[i] == ',' || text[i] == ':') && i+1 < len(text) {
			i++
		}
		switch c := text[i]; {
		case c == '"':
			i = stringEnd(text, i) - 1
		case c == '{' || c == '[':
			unclosed = append(unclosed, len(spans))
			spans = append(spans, span{int32(i + 1), 1}) // holds the start until it closes
		case (c == '}' || c == ']') && len(unclosed) > 0:
			at := unclosed[len(unclosed)-1]
			unclosed = unclosed[:len(unclosed)-1]
			spans[at] = span{int32(i+2) - spans[at].length, int32(len(spans) - at)}
		}
	}
	return spans
}

func unquote(quoted string) string {
	if len(quoted) >= 2 && strings.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var s string
	_ = json.Unmarshal([]byte(quoted), &s) // a node's text is valid JSON
	return s
}

func appendQuoted(out []byte, s string) []byte {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(s) // a string always encodes
			return append(out, quoted...)
		}
	}
	return append(append(append(out, '"'), s...), '"')
}

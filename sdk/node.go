package sdk

import (
	"encoding/json"
	"strings"
)

// node is a JSON value that is taken apart only as far as someone looks into it. Whatever is
// not edited is written back as the text it came from, which is what makes a plugin fast and
// keeps every digit of a number.
type node struct {
	text     string // valid JSON with no line break; stale once edited
	children []child
	opened   bool
	edited   bool
}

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
	text := n.text
	for i := skipSeparators(text, 1); i < len(text)-1; i = skipSeparators(text, i) {
		var key string
		if n.isMap() {
			end := stringEnd(text, i)
			key = unquote(text[i:end])
			if i = skipSeparators(text, end); i >= len(text) {
				break
			}
		}
		end := valueEnd(text, i)
		n.children = append(n.children, child{key, node{text: text[i:end]}})
		i = end
	}
	return n.children
}

// index returns the position of the member that a path step names, or -1.
func (n *node) index(step any) int {
	switch step := step.(type) {
	case string:
		if n.isMap() {
			children := n.open()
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
		switch text[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return len(text)
}

// valueEnd returns the position after the value that starts at i.
func valueEnd(text string, i int) int {
	switch text[i] {
	case '"':
		return stringEnd(text, i)
	case '{', '[':
		return bracketEnd(text, i)
	}
	i++
	for i < len(text) && text[i] > ' ' && text[i] != ',' && text[i] != '}' && text[i] != ']' {
		i++
	}
	return i
}

func bracketEnd(text string, i int) int {
	for depth := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = stringEnd(text, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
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

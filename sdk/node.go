package sdk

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
	if n.spans == nil {
		n.spans = measure(n.text)
	}
	text, spans, keyed := n.text, n.spans[1:], n.isMap()
	members := make([]child, n.spans[0].commas+1)
	count := 0
	for i := skipSeparators(text, 1); i < len(text)-1 && count < len(members); i = skipSeparators(text, i) {
		member := &members[count]
		if keyed {
			end, escaped := stringEnd(text, i)
			if member.key = text[i+1 : max(i+1, end-1)]; escaped {
				member.key = unquote(text[i:end])
			}
			if i = skipSeparators(text, end); i >= len(text) {
				break
			}
		}
		if c := text[i]; (c == '{' || c == '[') && len(spans) > 0 {
			member.text = text[i:min(i+int(spans[0].length), len(text))]
			member.spans, spans = spans[:spans[0].count], spans[spans[0].count:]
		} else {
			member.text = text[i:scalarEnd(text, i)]
		}
		i += len(member.text)
		count++
	}
	n.children = members[:count]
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

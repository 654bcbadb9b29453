package kapp

import (
	"regexp"
	"strings"
)

// depths returns how many brackets are open at each byte of text, where a
// bracket is inside its own pair. It returns nil if they do not pair up.
func depths(text string) []int {
	all, open := make([]int, len(text)), 0
	for i := range len(text) {
		if strings.IndexByte("([{", text[i]) >= 0 {
			open++
		}
		all[i] = open
		if strings.IndexByte(")]}", text[i]) >= 0 {
			if open--; open < 0 {
				return nil
			}
		}
	}
	if open > 0 {
		return nil
	}
	return all
}

var nextCause = regexp.MustCompile(`: [A-Z]`)

// staircase breaks the first line of an error as kapp does: outside brackets,
// each cause that starts with a capital gets a line, one step further in.
func staircase(text string) string {
	first, _, _ := strings.Cut(text, "\n")
	depth := depths(first)
	if depth == nil {
		return text
	}
	var out strings.Builder
	done, indent := 0, ""
	for _, at := range nextCause.FindAllStringIndex(first, -1) {
		if colon := at[0]; depth[colon] == 0 {
			indent += "  "
			out.WriteString(text[done:colon] + ":\n" + indent)
			done = colon + len(": ")
		}
	}
	return out.String() + text[done:]
}

// nextItem is a comma before a field's path or an object's description.
var nextItem = regexp.MustCompile(`^, [a-z.\[\]:\s]{3}`)

// itemized turns each "[one, two]", which is how the server joins errors, into a list.
func itemized(text string) string {
	depth := depths(text)
	var (
		out   strings.Builder
		items []string
	)
	done, start, item := 0, -1, 0
	for i := range depth {
		switch {
		case depth[i] != 1:
		case text[i] == '[':
			start, item, items = i, i+1, nil
		case start < 0:
		case text[i] == ',' && nextItem.MatchString(text[i:]):
			items, item = append(items, text[item:i]), i+len(", ")
		case text[i] == ']':
			if len(items) > 0 {
				out.WriteString(text[done:start] + bulleted(append(items, text[item:i])))
				done = i + 1
			}
			start = -1
		}
	}
	return out.String() + text[done:]
}

func bulleted(items []string) string { return "\n\n  - " + strings.Join(items, "\n\n  - ") + "\n\n" }

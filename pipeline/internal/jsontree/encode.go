package jsontree

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"
)

// Append writes a tree on one line with sorted keys. Its output is also valid YAML, which a KRM function needs.
func Append(out []byte, node any) ([]byte, error) {
	var err error
	switch node := node.(type) {
	case string:
		return appendString(out, node), nil
	case int64:
		return strconv.AppendInt(out, node, 10), nil
	case bool:
		return strconv.AppendBool(out, node), nil
	case []any:
		out = append(out, '[')
		for i := 0; i < len(node) && err == nil; i++ {
			if i > 0 {
				out = append(out, ',')
			}
			out, err = Append(out, node[i])
		}
		return append(out, ']'), err
	case map[string]any:
		keys := make([]string, 0, 16)
		for key := range node {
			keys = append(keys, key)
		}
		slices.Sort(keys)
		out = append(out, '{')
		for i := 0; i < len(keys) && err == nil; i++ {
			if i > 0 {
				out = append(out, ',')
			}
			out, err = Append(append(appendString(out, keys[i]), ':'), node[keys[i]])
		}
		return append(out, '}'), err
	}
	text, err := json.Marshal(node)
	return append(out, text...), err
}

func appendString(out []byte, text string) []byte {
	out = append(out, '"')
	done := 0
	for i := 0; i < len(text); {
		if c := text[i]; c >= ' ' && c <= '~' && c != '"' && c != '\\' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		out = append(out, text[done:i]...)
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, '\\', 'n')
		case r < 0xa0, r == 0x2028, r == 0x2029, r == 0xfeff, r == 0xfffe, r == 0xffff:
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
		i += size
		done = i
	}
	return append(append(out, text[done:]...), '"')
}

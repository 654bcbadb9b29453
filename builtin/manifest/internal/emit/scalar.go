package emit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// normalize turns Go values that are not part of a JSON tree into one.
func normalize(v any) any {
	switch v.(type) {
	case nil, map[string]any, []any, string, bool, int64, float64, json.Number:
		return v
	}
	data, err := json.Marshal(v)
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	var tree any
	if err != nil || dec.Decode(&tree) != nil {
		return fmt.Sprint(v)
	}
	return tree
}

// literal writes null, a boolean or a number.
func literal(v any) string {
	if i, ok := v.(int64); ok {
		return strconv.FormatInt(i, 10)
	}
	data, err := json.Marshal(v)
	if err != nil {
		return quote(fmt.Sprint(v))
	}
	text := string(data)
	if _, isFloat := v.(float64); isFloat && !strings.Contains(text, ".") {
		text = strings.Replace(text, "e", ".0e", 1) // YAML 1.1 wants the dot.
	}
	return text
}

// inline writes a string on one line.
func inline(text string) string {
	if isSafeSyntax(text) && !looksTyped(text) {
		return text
	}
	return quote(text)
}

func isSafeSyntax(text string) bool {
	if text == "" || strings.ContainsAny(text[:1], " ?:,[]{}#&*!|>'\"%@`") || strings.ContainsAny(text[len(text)-1:], " :") {
		return false
	}
	for _, prefix := range []string{"- ", "---", "..."} {
		if strings.HasPrefix(text, prefix) {
			return false
		}
	}
	return !strings.Contains(text, ": ") && !strings.Contains(text, " #") &&
		!strings.ContainsFunc(text, func(r rune) bool { return r == utf8.RuneError || !unicode.IsPrint(r) })
}

// typedPattern is wider than the numbers and dates of any one reader: it has
// every base, base 60, digit separators and the 1.2.3 that YAML 1.1 calls a float.
var typedPattern = regexp.MustCompile(`^(?i:[-+_.,:0-9e]+|[-+_]*0_*[xob][-+_.,0-9a-fp]*|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}[t ].*)$`)

func looksTyped(text string) bool {
	if len(text) <= len("false") {
		switch strings.ToLower(text) {
		case "y", "n", "yes", "no", "on", "off", "true", "false", "null", "~", "=", "<<", ".nan", ".inf", "+.inf", "-.inf":
			return true
		case "e":
			return false
		}
	}
	return strings.ContainsAny(text[:1], "-+_.0123456789eE") && typedPattern.MatchString(text)
}

func isMultiline(text string) bool { return strings.Contains(text, "\n") }

func fitsBlock(text string) bool {
	const emojiJoiner = '\u200d'
	return strings.TrimLeft(text, " \t\n") != "" && utf8.ValidString(text) &&
		!strings.ContainsFunc(text, func(r rune) bool {
			return (r < ' ' || r > '~') && r != '\n' && r != '\t' && r != emojiJoiner && !unicode.IsGraphic(r)
		})
}

func quote(text string) string { return `"` + escape(text) + `"` }

// escape relies on Go's escapes being a subset of YAML's, given valid UTF-8.
func escape(text string) string {
	quoted := strconv.Quote(strings.ToValidUTF8(text, "\ufffd"))
	return quoted[1 : len(quoted)-1]
}

package ui

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Safe returns text as one line that cannot steer a terminal: control
// characters, direction overrides and broken UTF-8 become Go escapes.
func Safe(text string) string { return escape(text, "") }

// SafeLines is [Safe] for text that may keep its line feeds and tabs.
func SafeLines(text string) string { return escape(text, "\n\t") }

func escape(text, keep string) string {
	steers := func(r rune) bool {
		if r >= ' ' && r <= '~' || strings.ContainsRune(keep, r) {
			return false
		}
		return r == utf8.RuneError || isControl(r)
	}
	if !strings.ContainsFunc(text, steers) {
		return text
	}
	var safe strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&safe, `\x%02x`, text[0])
		case r != utf8.RuneError && steers(r):
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			safe.WriteRune(r)
		}
		text = text[size:]
	}
	return safe.String()
}

// SafeJSON escapes what could steer a terminal and JSON allows as it is. That can
// only be inside strings, so the values stay the same.
func SafeJSON(text string) string {
	var safe strings.Builder
	safe.Grow(len(text))
	for _, r := range text {
		if r > '~' && isControl(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

func isControl(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

package report

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// columns returns how wide safe text, painted or not, is on a terminal.
func columns(text string) int {
	total, inCode := 0, false
	for _, r := range text {
		if inCode = inCode || r == '\x1b'; inCode {
			inCode = r != 'm'
		} else {
			total += runeColumns(r)
		}
	}
	return total
}

func runeColumns(r rune) int {
	if r < utf8.RuneSelf {
		return 1
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// shorten cuts plain text down to limit columns.
func shorten(text string, limit int) string {
	const ellipsis = "..."
	if columns(text) <= limit {
		return text
	}
	used := len(ellipsis)
	for i, r := range text {
		if used += runeColumns(r); used > limit {
			text = text[:i]
			break
		}
	}
	return text + ellipsis[:max(0, min(limit, len(ellipsis)))]
}

func pad(text string, to int) string { return text + strings.Repeat(" ", max(0, to-columns(text))) }

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

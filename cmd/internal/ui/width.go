package ui

import (
	"unicode/utf8"

	"golang.org/x/text/width"
)

// Width returns how wide safe text, painted or not, is on a terminal.
func Width(text string) int {
	total, inCode := 0, false
	for _, r := range text {
		if inCode = inCode || r == '\x1b'; inCode {
			inCode = r != 'm'
		} else {
			total += runeWidth(r)
		}
	}
	return total
}

func runeWidth(r rune) int {
	if r < utf8.RuneSelf {
		return 1
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

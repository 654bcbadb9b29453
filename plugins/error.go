package plugins

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"davit.dev/davit/pipeline"
)

// Error is a plugin's failure. Its text is free of control codes and Secret values.
type Error struct {
	// Plugin is the plugin's name or, until that is known, its reference.
	Plugin string
	// Hook is empty for a failure to fetch, push or configure.
	Hook string
	// Object and Source tell which object it failed on, if that is known.
	Object pipeline.ID
	Source pipeline.Source
	Err    error
}

func (e *Error) Error() string {
	var parts []string
	if e.Source.File != "" {
		parts = append(parts, e.Source.String())
	}
	if e.Object != (pipeline.ID{}) {
		parts = append(parts, e.Object.String())
	}
	parts = append(parts, "plugin "+e.Plugin)
	if e.Hook != "" {
		parts = append(parts, e.Hook)
	}
	return printable(strings.Join(append(parts, e.Err.Error()), ": "))
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

const maxTextLength = 2000

// printable makes a plugin's text one bounded line in which every character shows as itself.
func printable(text string) string {
	var out strings.Builder
	for i, r := range text {
		switch {
		case i >= maxTextLength:
			return out.String() + "…"
		case r == '\t':
			out.WriteByte(' ')
		case unicode.IsGraphic(r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

func isPrintable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) })
}

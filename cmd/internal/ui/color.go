package ui

// Style is the parameter of an ANSI "select graphic rendition" code.
type Style string

// The styles in use.
const (
	Plain      Style = ""
	Bold       Style = "1"
	Faint      Style = "2"
	Red        Style = "31"
	Green      Style = "32"
	Yellow     Style = "33"
	Cyan       Style = "36"
	BoldRed    Style = "1;31"
	BoldYellow Style = "1;33"
)

// Palette colours text, or leaves it alone if Color is not set.
type Palette struct{ Color bool }

// Paint returns text in a style.
func (p Palette) Paint(style Style, text string) string {
	if !p.Color || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

func wantsColor(terminal bool, getenv func(string) string) bool {
	switch getenv("FORCE_COLOR") {
	case "0":
		return false
	case "1", "2", "3":
		return true
	}
	return terminal && getenv("NO_COLOR") == "" && getenv("TERM") != "dumb"
}

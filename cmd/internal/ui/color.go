package ui

// Palette colours text, or leaves it alone if it is not enabled.
type Palette struct{ Enabled bool }

func (p Palette) Bold(text string) string   { return p.paint("1", text) }
func (p Palette) Red(text string) string    { return p.paint("31", text) }
func (p Palette) Green(text string) string  { return p.paint("32", text) }
func (p Palette) Yellow(text string) string { return p.paint("33", text) }

func (p Palette) paint(code, text string) string {
	if !p.Enabled || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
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

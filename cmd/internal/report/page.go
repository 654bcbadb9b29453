package report

import (
	"fmt"
	"strings"

	"davit.dev/davit/cmd/internal/ui"
)

// page builds a report line by line.
type page struct {
	View
	text strings.Builder
}

func (p *page) line(format string, args ...any) { fmt.Fprintf(&p.text, format+"\n", args...) }

func (p *page) heading(title string) {
	if p.text.Len() > 0 {
		p.line("")
	}
	p.wrapped("", p.Paint(ui.Bold, title))
}

// wrapped adds safe text after lead, broken at spaces to fit the page.
func (p *page) wrapped(lead, text string) {
	margin := strings.Repeat(" ", len(lead)-len(strings.TrimLeft(lead, " "))+2)
	line, fresh := lead, true
	for word := range strings.SplitSeq(text, " ") {
		if p.Width > 0 && !fresh && ui.Width(line)+1+ui.Width(word) > p.Width {
			p.line("%s", line)
			line, fresh = margin, true
		}
		if !fresh {
			line += " "
		}
		line, fresh = line+word, false
	}
	p.line("%s", line)
}

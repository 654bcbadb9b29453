package ui

import (
	"fmt"
	"io"
	"strings"
)

// SetFooter keeps lines below all other output, in place of the ones before. Each
// must be narrower than the terminal. It does nothing unless the UI is [UI.Live].
func (u *UI) SetFooter(lines []string) {
	if !u.Live() {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	erase := u.footerEraser()
	u.footer = lines
	_, _ = io.WriteString(u.out, erase+u.footerText())
}

// above writes text to w, with the footer out of the way meanwhile.
func (u *UI) above(w io.Writer, text string) error {
	if len(u.footer) > 0 {
		_, _ = io.WriteString(u.out, u.footerEraser())
		defer io.WriteString(u.out, u.footerText()) //nolint:errcheck // the footer is only decoration
	}
	_, err := io.WriteString(w, text)
	return err
}

func (u *UI) footerEraser() string {
	if len(u.footer) == 0 {
		return ""
	}
	return fmt.Sprintf("\r\x1b[%dA\x1b[J", len(u.footer))
}

func (u *UI) footerText() string {
	if len(u.footer) == 0 {
		return ""
	}
	return strings.Join(u.footer, "\n") + "\n"
}

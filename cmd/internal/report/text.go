package report

import (
	"strings"

	"davit.dev/davit/cmd/internal/ui"
)

// shorten cuts plain text down to limit columns.
func shorten(text string, limit int) string {
	const ellipsis = "..."
	if ui.Width(text) <= limit {
		return text
	}
	used := len(ellipsis)
	for i, r := range text {
		if used += ui.Width(string(r)); used > limit {
			text = text[:i]
			break
		}
	}
	return text + ellipsis[:max(0, min(limit, len(ellipsis)))]
}

func pad(text string, to int) string { return text + strings.Repeat(" ", max(0, to-ui.Width(text))) }

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

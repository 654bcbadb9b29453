package report

import "davit.dev/davit/cmd/internal/ui"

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

// firstOf returns the items to list, and how many more there are. A single one more is listed too.
func firstOf[T any](items []T, limit int) (shown []T, more int) {
	if len(items) <= limit+1 {
		return items, 0
	}
	return items[:limit], len(items) - limit
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

package filter

import (
	"slices"
	"strings"
)

// Globs are ORed patterns, in which "*" or "%" may stand at the start, the end or
// both. With no pattern everything matches.
type Globs []string

// Match reports whether text matches.
func (g Globs) Match(text string) bool {
	return len(g) == 0 || slices.ContainsFunc(g, func(glob string) bool { return matchGlob(glob, text) })
}

func matchGlob(glob, text string) bool {
	const wildcards = "*%"
	afterStart := strings.TrimLeft(glob, wildcards)
	literal := strings.TrimRight(afterStart, wildcards)
	switch openStart, openEnd := afterStart != glob, literal != afterStart; {
	case openStart && openEnd:
		return strings.Contains(text, literal)
	case openStart:
		return strings.HasSuffix(text, literal)
	case openEnd:
		return strings.HasPrefix(text, literal)
	}
	return text == literal
}

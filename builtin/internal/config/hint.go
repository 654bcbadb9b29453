package config

import (
	"strings"

	"davit.dev/davit/builtin/internal/spelling"
)

// hint continues a complaint about a word with the known word that was probably
// meant, or else with all of them.
func hint(word string, known []string) string {
	meant := spelling.Nearest(word, known)
	for _, candidate := range known {
		// "matchers" for "resourceMatchers", "apiVersionKind" for its matcher.
		if meant == "" && len(word) > 3 && strings.Contains(strings.ToLower(candidate), strings.ToLower(word)) {
			meant = candidate
		}
	}
	switch {
	case meant != "":
		return `; did you mean "` + meant + `"?`
	case len(known) > 0:
		return "; known here: " + strings.Join(known, ", ")
	}
	return ""
}

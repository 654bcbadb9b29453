package config

import "strings"

// hint continues a complaint about a word with the known word that was probably
// meant, or else with all of them.
func hint(word string, known []string) string {
	if meant := nearest(word, known); meant != "" {
		return `; did you mean "` + meant + `"?`
	}
	if len(known) == 0 {
		return ""
	}
	return "; known here: " + strings.Join(known, ", ")
}

// nearest returns the known word that is a few slips of the hand from word, or "".
func nearest(word string, known []string) string {
	word = strings.ToLower(word)
	best, least := "", max(2, len(word)/3)+1
	for _, candidate := range known {
		if distance := editDistance(word, strings.ToLower(candidate)); distance < least {
			best, least = candidate, distance
		}
	}
	for _, candidate := range known {
		// "matchers" for "resourceMatchers", "apiVersionKind" for its matcher.
		if best == "" && len(word) > 3 && strings.Contains(strings.ToLower(candidate), word) {
			best = candidate
		}
	}
	return best
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// Package token spells what a plugin sees in place of a Secret's value, and finds it again.
// It is apart from package secrets so that a script's process need not set up what that imports.
package token

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A token is 27 bytes, so its base64 has no padding and splices cleanly.
const (
	Prefix = "davit-secret-token-"
	Digits = 8
)

// The tokens of a Secret's key differ only in their last digit, so there are PerKey for each of Keys.
const (
	Keys   = 10_000_000
	PerKey = 10
)

// Of returns the token with a number below Keys times PerKey.
func Of(number int) string { return fmt.Sprintf("%s%0*d", Prefix, Digits, number) }

// Is reports whether a text is one token and no more, as under stringData or data.
func Is(text string) bool {
	const size = len(Prefix) + Digits
	return len(text) == size && strings.HasPrefix(text, Prefix) || len(text) == size/3*4 && strings.HasPrefix(text, firstLayer[0])
}

// OfOneKey reports whether two texts are tokens of the same key of the same Secret. Only then do they differ exactly when their values do.
func OfOneKey(a, b string) bool {
	allButLast := func(text string) string {
		if plain, err := base64.StdEncoding.DecodeString(text); err == nil {
			text = string(plain)
		}
		return text[:len(text)-1]
	}
	return Is(a) && Is(b) && len(a) == len(b) && allButLast(a) == allButLast(b)
}

// traces are what a token leaves in a text: itself, and up to two layers of base64.
var traces = slices.Concat([]string{Prefix}, firstLayer, encodings(firstLayer...))

// firstLayer starts with a short trace, which a token keeps even if it is cut.
var firstLayer = append([]string{encode(Prefix[:9])}, encodings(Prefix)[1:]...)

// encodings returns what the base64 of a longer text has of each of texts, at any of three alignments.
func encodings(texts ...string) (all []string) {
	for _, text := range texts {
		for skipped := range 3 {
			rest := text[skipped:]
			all = append(all, encode(rest[:len(rest)/3*3]))
		}
	}
	return all
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// IsKnownTo reports whether a module's code spells out how a token starts, and so may tell one from a value.
func IsKnownTo(code []byte) bool {
	start := strings.TrimSuffix(Prefix, "-")
	return bytes.Contains(code, []byte(start)) || bytes.Contains(code, []byte(encode(start)))
}

// IsCut reports whether a value is only the start of a token.
func IsCut(value string) bool { return len(value) > len("davit") && strings.HasPrefix(Prefix, value) }

// respelled finds a token whose case or hyphens a plugin has changed.
var respelled = regexp.MustCompile(`(?i)davit[\W_]*secret[\W_]*token[\W_]*\d{8}`)

// In reports whether a text holds a token, or what is left of one.
func In(text string) bool {
	if len(text) < len(firstLayer[0]) {
		return false
	}
	mayBeRespelled := strings.Contains(text, "avit") || strings.Contains(text, "AVIT")
	return mayBeRespelled && respelled.MatchString(text) ||
		slices.ContainsFunc(traces, func(trace string) bool { return strings.Contains(text, trace) })
}

package secrets

import (
	"maps"
	"slices"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins/internal/secrets/token"
)

// WithStandIns returns a vault that shows another text for each token that v has shown. None depends on a value.
// They are words that have nothing in common with a token or, with asTokens, tokens that share only their last digit.
func (v *Vault) WithStandIns(asTokens bool) *Vault {
	other := *v
	other.known, other.standIns = map[string]bool{}, make(map[int]value, len(v.values))
	for i, number := range slices.Sorted(maps.Keys(v.values)) {
		text := word(i)
		if asTokens {
			text = token.Of((number + 5_555_555*token.PerKey) % (token.Keys * token.PerKey))
		}
		other.standIns[number] = value{text, encode(text)}
	}
	return &other
}

// word is short and in capitals, needs no quotes anywhere, and has no padding in base64.
func word(number int) string {
	letters := []byte{'Q'}
	for ; number > 0 || len(letters)%3 != 0; number /= 26 {
		letters = append(letters, byte('A'+number%26))
	}
	return string(letters)
}

// Restate returns a tree that a plugin made from tokens, with the stand-ins in their place.
func (v *Vault) Restate(tree map[string]any) map[string]any {
	restated, err := (&Vault{values: v.standIns}).restore(pipeline.NewObject(tree, pipeline.Source{}))
	if err != nil {
		return tree // It will differ from what the plugin makes of the stand-ins.
	}
	return restated.Tree()
}

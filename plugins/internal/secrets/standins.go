package secrets

import (
	"maps"
	"slices"
	"strings"

	"davit.dev/davit/internal/redact"
	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins/internal/secrets/token"
)

// longWord is past the usual limits on names and passwords, such as 72 and 255.
const longWord = 300

// WithStandIns returns vaults that show another text for each token that v has shown. None depends on a value.
// They are words, shorter than a token and longer, or with asTokens, tokens that share only their last digit.
func (v *Vault) WithStandIns(asTokens bool) []*Vault {
	if asTokens {
		return []*Vault{v.showing(func(_, number int) string {
			return token.Of((number + 5_555_555*token.PerKey) % (token.Keys * token.PerKey))
		})}
	}
	return []*Vault{
		v.showing(func(index, _ int) string { return word(index) }),
		v.showing(func(index, _ int) string { return word(index) + strings.Repeat("Q", longWord) }),
	}
}

func (v *Vault) showing(standIn func(index, number int) string) *Vault {
	other := *v
	other.known, other.standIns = map[string]bool{}, make(map[int]value, len(v.values))
	for i, number := range slices.Sorted(maps.Keys(v.values)) {
		text := standIn(i, number)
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

// Differences compares a tree that a plugin made from tokens with one that it made from v's stand-ins.
func (v *Vault) Differences(fromTokens, fromStandIns map[string]any) []pipeline.Difference {
	wanted := pipeline.NewObject(fromTokens, pipeline.Source{})
	if restated, err := (&Vault{values: v.standIns}).restore(wanted); err == nil {
		wanted = restated
	}
	return pipeline.Differences(unfolded(wanted), unfolded(pipeline.NewObject(fromStandIns, pipeline.Source{})))
}

// unfolded leaves out the layout of a Secret's values, since an encoder folds and pads lines by their length.
func unfolded(obj *pipeline.Object) map[string]any {
	tree := cloneSections(obj)
	for _, each := range redact.Values(obj) {
		setValue(tree, each.Section, each.Key, strings.Join(strings.Fields(each.Plain), " "))
	}
	return tree
}

package secrets

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"davit.dev/davit/internal/redact"
	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins/internal/secrets/token"
)

// longWord is past the usual limits on names and passwords, such as 72 and 255.
const longWord = 300

// WithOtherTokens returns a vault whose tokens share only their last digit with those that v has shown.
func (v *Vault) WithOtherTokens() *Vault {
	return v.showing(func(_, number int) string {
		return token.Of((number + 5_555_555*token.PerKey) % (token.Keys * token.PerKey))
	})
}

// WithWords returns two vaults that show a word for each token that v has shown: a short one, and one longer than a token.
// The first keeps a value's placeholders, which a plugin may be there to fill. Neither the plugin nor its config has a
// say in what is kept, or a refusal would confirm a guess at a password.
func (v *Vault) WithWords() []*Vault {
	return []*Vault{
		v.showing(func(index, number int) string { return outline(v.values[number].plain, word(index)) }),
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

// placeholder captures a default, which may be a password. The forms that a random password could have take only capitals.
var placeholder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{[\w.]+(?::?[-=]([^}]*))?\}|\$\([\w.]+\)|\{\{ *[\w.]+ *\}\}|` +
		`__[A-Z][A-Z0-9_]{2,}__|<[A-Z][A-Z0-9_]{2,}>|%[A-Z][A-Z0-9_]{2,}%|@[A-Z][A-Z0-9_]{2,}@`)
})

// outline puts word in place of each stretch of a value that is no placeholder, and of each default.
func outline(value, word string) string {
	var out strings.Builder
	done := 0
	for _, span := range placeholder().FindAllStringSubmatchIndex(value, -1) {
		if span[0] > done {
			out.WriteString(word)
		}
		if hasDefault := span[2] < span[3]; hasDefault {
			out.WriteString(value[span[0]:span[2]] + word + value[span[3]:span[1]])
		} else {
			out.WriteString(value[span[0]:span[1]])
		}
		done = span[1]
	}
	if done < len(value) {
		out.WriteString(word)
	}
	return out.String()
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

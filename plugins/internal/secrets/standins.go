package secrets

import (
	"maps"
	"regexp"
	"slices"
	"strings"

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
// The first keeps what a plugin may be there to replace, and what is no secret from it: placeholders, and the texts of its config.
// The plugin has no say in which those are, so whether it is refused tells nothing about the rest of a value.
func (v *Vault) WithWords(config map[string]any) []*Vault {
	told := textsOf(config)
	return []*Vault{
		v.showing(func(index, number int) string { return outline(v.values[number].plain, word(index), told) }),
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
var placeholder = regexp.MustCompile(`\$\{[\w.]+(?::?[-=]([^}]*))?\}|\$\([\w.]+\)|\{\{ *[\w.]+ *\}\}|` +
	`__[A-Z][A-Z0-9_]{2,}__|<[A-Z][A-Z0-9_]{2,}>|%[A-Z][A-Z0-9_]{2,}%|@[A-Z][A-Z0-9_]{2,}@`)

// outline puts word in place of each stretch of a value that is neither a placeholder nor one of the told texts.
func outline(value, word string, told []string) string {
	kept := make([]bool, len(value))
	mark := func(from, to int, keep bool) {
		for i := from; i < to; i++ {
			kept[i] = keep
		}
	}
	for _, span := range placeholder.FindAllStringSubmatchIndex(value, -1) {
		mark(span[0], span[1], true)
		mark(span[2], span[3], false)
	}
	for _, text := range told {
		for end := 0; strings.Contains(value[end:], text); {
			end += strings.Index(value[end:], text) + len(text)
			mark(end-len(text), end, true)
		}
	}
	var out strings.Builder
	for i, keep := range kept {
		if keep {
			out.WriteByte(value[i])
		} else if i == 0 || kept[i-1] {
			out.WriteString(word)
		}
	}
	return out.String()
}

// textsOf returns the keys and strings of a config, and each key as a shell's variable. Short ones turn up in any password.
func textsOf(node any) (texts []string) {
	switch node := node.(type) {
	case string:
		if len(node) >= shortest {
			return []string{node}
		}
	case []any:
		for _, item := range node {
			texts = append(texts, textsOf(item)...)
		}
	case map[string]any:
		for key, item := range node {
			texts = append(texts, textsOf([]any{key, "$" + key, item})...)
		}
	}
	return texts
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

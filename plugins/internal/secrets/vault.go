// Package secrets keeps the values of Secrets from a plugin, and out of what it says.
//
// Each value is swapped for a token: plain in stringData, base64 in data. A plugin can so
// move, copy, decode and embed it, and gets the result that it would with the real value.
package secrets

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/redact"
	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins/internal/secrets/token"
)

// Values shorter than this are too common to search text for.
const shortest = 4

// Vault holds the Secret values of one call.
type Vault struct {
	granted bool
	// namespace is that of a Secret which names none yet.
	namespace string
	values    map[int]value
	tokens    map[place]int
	// keys has the Secret and key that each run of tokens stands for.
	keys  map[int]string
	known map[string]bool
	// standIns are shown in place of the tokens with these numbers.
	standIns map[int]value
}

type value struct{ plain, encoded string }

// place is what earns a token of its own. Equal values share one only under the same key of
// the same Secret: a plugin can tell whether a value changes, but cannot test guesses in bulk.
type place struct {
	id  pipeline.ID
	key string
	value
}

// NewVault returns a vault. With the grant it hides nothing, but still redacts.
func NewVault(granted bool, namespace string) *Vault {
	return &Vault{granted: granted, namespace: namespace, values: map[int]value{}, tokens: map[place]int{}, keys: map[int]string{}, known: map[string]bool{}}
}

// HasConcealed reports whether the plugin has been shown a token.
func (v *Vault) HasConcealed() bool { return len(v.values) > 0 }

// Conceal returns obj as the plugin may see it. The result is for encoding only.
func (v *Vault) Conceal(obj *pipeline.Object) map[string]any {
	values := redact.Values(obj)
	for _, each := range values {
		v.known[each.Plain] = true
	}
	if v.granted {
		return obj.Tree()
	}
	shown := obj
	for key := range hiddenAnnotations(obj) {
		shown = shown.Without(marks.Annotation(key))
	}
	if !isSecret(obj) {
		return shown.Tree()
	}
	tree, id := cloneSections(shown), obj.ID()
	id.Namespace = cmp.Or(id.Namespace, v.namespace)
	for _, each := range values {
		if each.Encoded == "" { // There is nothing to hide, and a plugin may be there to fill it.
			continue
		}
		at := place{id, each.Key, value{each.Plain, each.Encoded}}
		number, ok := v.tokens[at]
		if !ok {
			number = v.numberFor(at)
			v.tokens[at], v.values[number] = number, at.value
		}
		text := cmp.Or(v.standIns[number].plain, token.Of(number))
		if each.Section == redact.Data {
			text = encode(text)
		}
		setValue(tree, each.Section, each.Key, text)
	}
	return tree
}

// Reveal undoes Conceal on a tree that the plugin returned in place of given, which is nil
// for a new object. It also reports whether the tree holds a Secret value never seen before.
func (v *Vault) Reveal(tree map[string]any, given *pipeline.Object) (_ map[string]any, fresh bool, err error) {
	obj := pipeline.NewObject(tree, pipeline.Source{})
	if v.HasConcealed() {
		if obj, err = v.restore(obj); err != nil {
			return nil, false, err
		}
	}
	if given != nil && !v.granted && isSecret(given) == isSecret(obj) {
		for key, text := range hiddenAnnotations(given) {
			if !obj.HasAnnotation(key) {
				obj = obj.With(marks.Annotation(key), text)
			}
		}
	}
	fresh = slices.ContainsFunc(redact.Values(obj), func(each redact.Value) bool { return !v.known[each.Plain] })
	v.Note(obj.Tree())
	return obj.Tree(), fresh, nil
}

// Note adds the values of a Secret that the plugin made to those that are redacted.
func (v *Vault) Note(tree map[string]any) {
	for _, each := range redact.Values(pipeline.NewObject(tree, pipeline.Source{})) {
		if _, ok := v.known[each.Plain]; !ok {
			v.known[each.Plain] = false
		}
	}
}

// Scrubber returns what removes the values seen so far from a text.
func (v *Vault) Scrubber() *pipeline.Scrubber {
	scrubber := &pipeline.Scrubber{MidWord: true}
	for plain := range v.known {
		scrubber.Add(plain)
	}
	return scrubber
}

func isSecret(obj *pipeline.Object) bool { return kinds.IsSecret(obj.ID()) }

// hiddenAnnotations are the known copies, and on a Secret any that repeats one of its values.
func hiddenAnnotations(obj *pipeline.Object) map[string]any {
	var hidden map[string]any
	for key, text := range obj.Map("metadata", "annotations") {
		if redact.IsCopy(key) || isSecret(obj) && repeatsValue(obj, fmt.Sprint(text)) {
			if hidden == nil {
				hidden = map[string]any{}
			}
			hidden[key] = text
		}
	}
	return hidden
}

func repeatsValue(secret *pipeline.Object, text string) bool {
	repeats := func(each redact.Value) bool {
		return len(each.Plain) >= shortest && (strings.Contains(text, each.Plain) || strings.Contains(text, each.Encoded))
	}
	return strings.Contains(text, `"data"`) || strings.Contains(text, `"stringData"`) || slices.ContainsFunc(redact.Values(secret), repeats)
}

// numberFor depends on the Secret and the key alone, so that what a plugin computes from a token does not change with other Secrets.
func (v *Vault) numberFor(at place) int {
	key := at.id.Key() + " " + at.key
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(key))
	for number := int(hash.Sum32()%token.Keys) * token.PerKey; ; number = (number + 1) % (token.Keys * token.PerKey) {
		run := number / token.PerKey
		if _, taken := v.values[number]; !taken && (v.keys[run] == "" || v.keys[run] == key) {
			v.keys[run] = key
			return number
		}
	}
}

func cloneSections(secret *pipeline.Object) map[string]any {
	tree := maps.Clone(secret.Tree())
	for _, section := range redact.Sections {
		if entries := secret.Map(section); entries != nil {
			tree[section] = maps.Clone(entries)
		}
	}
	return tree
}

func setValue(tree map[string]any, section, key, text string) {
	if entries, isMap := tree[section].(map[string]any); isMap {
		entries[key] = text
	} else {
		tree[section] = text
	}
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

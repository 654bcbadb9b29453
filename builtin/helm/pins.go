package helm

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"davit.dev/davit/internal/redact"
	"davit.dev/davit/pipeline"
)

// pin gives a field the text To, which it had in Helm's release, for as long as the chart prints From.
// Generated values stay put, so only an edit ends that.
type pin struct {
	Object string `json:"object"`
	Path   string `json:"path"`
	From   string `json:"from"`
	To     string `json:"to"`
	// Alone is set for a pod's checksum. Otherwise the words that differ may be a password, and are replaced in every field.
	Alone bool `json:"alone,omitempty"`
}

// minReplaced is the length from which a word is in no other field by chance.
const minReplaced = 8

var word = regexp.MustCompile(`[\w+/.-]+`)

// pinOf pins a field that differs from the release only in words that also differ between two renders.
func (t *takeover) pinOf(f field, one, another objects) (pin, bool) {
	old, _ := f.in(t.old)
	a, inOne := f.in(one)
	b, inAnother := f.in(another)
	if !inOne || !inAnother || holdsPEM(f.text) {
		return pin{}, false
	}
	var words [4][]string
	for i, text := range []string{f.text, old, a, b} {
		if words[i] = word.FindAllString(text, -1); word.ReplaceAllString(text, "w") != word.ReplaceAllString(f.text, "w") {
			return pin{}, false
		}
	}
	for i := range words[0] {
		if words[0][i] != words[1][i] && words[2][i] == words[3][i] {
			return pin{}, false
		}
	}
	return pin{Object: f.key, Path: f.path.String(), From: f.text, To: old, Alone: isPodAnnotation(f.path)}, true
}

// swaps yields each word of From that To has not, with the word in its place.
func (p pin) swaps(yield func(from, to string) bool) {
	to := word.FindAllString(p.To, -1)
	for i, from := range word.FindAllString(p.From, len(to)) {
		if from != to[i] && !yield(from, to[i]) {
			return
		}
	}
}

// isOnlyRandom reports whether each swapped word is a random result or a part of one, in either case.
func (p pin) isOnlyRandom(results map[string]json.RawMessage) bool {
	var random string
	for call, result := range results {
		if isRandom(call) {
			random += strings.ToLower(string(result)) + " "
		}
	}
	for from := range p.swaps {
		if !strings.Contains(random, strings.ToLower(from)) {
			return false
		}
	}
	return true
}

func applyPins(pins []pin, objects []*pipeline.Object, namespace string) []*pipeline.Object {
	if len(pins) == 0 {
		return objects
	}
	var pairs []string
	for _, p := range pins {
		for from, to := range p.swaps {
			if !p.Alone && len(from) >= minReplaced {
				pairs = append(pairs, from, to)
			}
		}
	}
	words := strings.NewReplacer(pairs...)
	pinned := slices.Clone(objects)
	for i, obj := range objects {
		key := keyOf(obj, namespace)
		eachLeaf(nil, obj.Tree(), func(at pipeline.Path, value any) {
			from, _ := textAt(obj, at)
			to := words.Replace(from)
			if j := slices.IndexFunc(pins, func(p pin) bool { return p.Object == key && p.From == from && p.Path == at.String() }); j >= 0 {
				to = pins[j].To
			}
			if to == from {
				return
			}
			if _, isNumber := value.(int64); isNumber {
				value, _ = strconv.ParseInt(to, 10, 64)
			} else if value = to; redact.IsSecret(obj.ID()) && at[0] == redact.Data {
				value = encode(to)
			}
			pinned[i] = pipeline.NewObject(pinned[i].With(at, value).Tree(), obj.Source())
		})
	}
	return pinned
}

// textAt returns a text or an integer of an object, decoded if it is a Secret's data.
func textAt(obj *pipeline.Object, at pipeline.Path) (string, bool) {
	switch value, _ := at.Get(obj.Tree()); value := value.(type) {
	case string:
		return redact.Plain(obj, at, value), true
	case int64:
		return strconv.FormatInt(value, 10), true
	}
	return "", false
}

package mask

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"davit.dev/davit/builtin/internal/marks"
	"davit.dev/davit/pipeline"
)

// shortest is the least length of a value that is searched for in other text.
// Anything shorter turns up by chance, and hiding it there would only reveal it.
const shortest = 4

// copies are the annotations in which tools store a whole object, some of them
// compressed.
var copies = append([]string{
	"kubectl.kubernetes.io/last-applied-configuration", "objectset.rio.cattle.io/applied", "banzaicloud.com/last-applied",
}, marks.KappHistory...)

// holdsCopy reports whether an annotation of a masked object repeats what is
// masked: now, or as some tool once applied it.
func holdsCopy(key, text string, paths []pipeline.Pattern, secrets []string) bool {
	if key == marks.Identity {
		return false
	}
	if slices.Contains(copies, key) {
		return true
	}
	if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(text, secret) }) {
		return true
	}
	tree, err := pipeline.DecodeJSON([]byte(text))
	return err == nil && slices.ContainsFunc(paths, func(path pipeline.Pattern) bool { return len(path.Find(tree)) > 0 })
}

// spellings returns the masked strings of some objects in each form that a
// message or a copy may have them in: plain, in base64, and quoted.
func spellings(paths []pipeline.Pattern, states []*pipeline.Object) []string {
	var texts []string
	for _, obj := range states {
		if obj == nil {
			continue
		}
		for _, at := range find(paths, obj) {
			value, _ := obj.Get(at...)
			for _, text := range appendStrings(nil, value) {
				if plain, err := base64.StdEncoding.DecodeString(text); err == nil && isEncoded(obj, at) {
					text = string(plain)
				}
				if len(text) < shortest {
					continue
				}
				asJSON, _ := json.Marshal(text) // A string always has a JSON form.
				quoted := strconv.Quote(text)
				texts = append(texts, text, base64.StdEncoding.EncodeToString([]byte(text)), quoted[1:len(quoted)-1], string(asJSON[1:len(asJSON)-1]))
				if folded := strings.Join(strings.Fields(text), " "); len(folded) >= shortest {
					texts = append(texts, folded)
				}
			}
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

func appendStrings(texts []string, tree any) []string {
	switch tree := tree.(type) {
	case string:
		return append(texts, tree)
	case map[string]any:
		for _, value := range tree {
			texts = appendStrings(texts, value)
		}
	case []any:
		for _, value := range tree {
			texts = appendStrings(texts, value)
		}
	}
	return texts
}

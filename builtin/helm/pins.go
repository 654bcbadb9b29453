package helm

import (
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
}

var (
	word = regexp.MustCompile(`[\w+/.-]+`)
	// monotonic is how a time that was not stored ends when it is printed.
	monotonic = regexp.MustCompile(` m=[+-][\d.]+`)
)

// pinOf pins a field that differs from the release only in words that also differ between two renders.
func (t *takeover) pinOf(f field, one, another objects) (pin, bool) {
	old, _ := f.in(t.old)
	a, inOne := f.in(one)
	b, inAnother := f.in(another)
	// A key or a salted hash that was not carried does not belong with the rest.
	if !inOne || !inAnother || a == b || len(pemBlocks(f.text)) > 0 || strings.Contains(f.text, "$2a$") {
		return pin{}, false
	}
	p, texts := pin{f.key, f.path.String(), f.text, old}, []string{f.text, monotonic.ReplaceAllString(old, ""), a, b}
	var words [4][]string
	for i, text := range texts {
		if words[i] = word.FindAllString(text, -1); word.ReplaceAllString(text, "w") != word.ReplaceAllString(f.text, "w") {
			return p, redact.IsSecret(f.obj.ID()) && !strings.ContainsAny(strings.Join(texts, ""), " \n") // a password with punctuation
		}
	}
	for i := range words[0] {
		if words[0][i] != words[1][i] && words[2][i] == words[3][i] {
			return pin{}, false
		}
	}
	return p, true
}

func applyPins(pins []pin, objects []*pipeline.Object, namespace string) []*pipeline.Object {
	objects = slices.Clone(objects)
	for _, p := range pins {
		at, _ := pipeline.ParsePath(p.Path) // it was a path
		for i, obj := range objects {
			if text, ok := textAt(obj, at); !ok || text != p.From || keyOf(obj, namespace) != p.Object {
				continue
			}
			var value any = p.To
			if _, isNumber := obj.Int(at...); isNumber {
				value, _ = strconv.ParseInt(p.To, 10, 64)
			} else if obj.Text(at...) != p.From {
				value = encode(p.To)
			}
			objects[i] = pipeline.NewObject(obj.With(at, value).Tree(), obj.Source())
		}
	}
	return objects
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

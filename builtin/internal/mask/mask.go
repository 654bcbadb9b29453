// Package mask hides Secret values, and whatever else diffMaskRules name, in what
// is shown to people.
package mask

import (
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"sync"

	"davit.dev/davit/builtin/internal/config"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/redact"
	"davit.dev/davit/pipeline"
)

// Masker replaces values with "<-- value not shown (#N)". Equal values get the
// same N from one Masker, so a diff still shows what changed. It is safe for
// concurrent use.
type Masker struct {
	rules []config.PathRule

	mutex   sync.Mutex
	numbers map[[sha256.Size]byte]int
}

// New returns a Masker for a Config's DiffMaskRules.
func New(rules []config.PathRule) *Masker {
	return &Masker{rules: rules, numbers: map[[sha256.Size]byte]int{}}
}

// Objects masks several states of one object, such as the two sides of a diff. A
// rule that matches any of them is applied to all, or else the side that lacks
// some annotation would give the values away. A nil object stays nil.
func (m *Masker) Objects(states ...*pipeline.Object) []*pipeline.Object {
	masked := slices.Clone(states)
	paths := m.paths(states)
	if len(paths) == 0 {
		return masked
	}
	secrets := pipeline.Scrubber{MidWord: true}
	addValues(&secrets, paths, states...)
	for i, obj := range states {
		if obj == nil {
			continue
		}
		for _, at := range find(paths, obj) {
			// From the unmasked object, since two rules may name one value.
			masked[i] = masked[i].With(at, m.hideAll(obj, at))
		}
		annotations := obj.Map("metadata", "annotations")
		for _, key := range slices.Sorted(maps.Keys(annotations)) {
			if text, _ := annotations[key].(string); holdsCopy(key, text, paths, &secrets) {
				masked[i] = masked[i].With(marks.Annotation(key), m.hide(obj, marks.Annotation(key)))
			}
		}
	}
	return masked
}

// Object masks one object.
func (m *Masker) Object(obj *pipeline.Object) *pipeline.Object { return m.Objects(obj)[0] }

// Text hides the masked values of these objects wherever they occur in a message.
func (m *Masker) Text(text string, objects ...*pipeline.Object) string {
	secrets := pipeline.Scrubber{MidWord: true}
	for _, obj := range objects {
		addValues(&secrets, m.paths([]*pipeline.Object{obj}), obj)
	}
	return secrets.Scrub(text)
}

func (m *Masker) paths(states []*pipeline.Object) []pipeline.Pattern {
	var paths []pipeline.Pattern
	for _, rule := range m.rules {
		if slices.ContainsFunc(states, func(obj *pipeline.Object) bool { return obj != nil && rule.Matches(obj) }) {
			paths = append(paths, rule.Path)
		}
	}
	for _, obj := range states {
		for _, path := range redact.Misplaced(obj) {
			var pattern pipeline.Pattern
			for _, key := range path {
				pattern = append(pattern, pipeline.PatternPart{Key: key.(string)})
			}
			paths = append(paths, pattern)
		}
	}
	return paths
}

func find(paths []pipeline.Pattern, obj *pipeline.Object) []pipeline.Path {
	var found []pipeline.Path
	for _, path := range paths {
		found = append(found, path.Find(obj.Tree())...)
	}
	// Inner places first: masking an outer one takes them away.
	slices.SortStableFunc(found, func(a, b pipeline.Path) int { return len(b) - len(a) })
	return found
}

// hideAll hides each value of a map, and anything else as a whole.
func (m *Masker) hideAll(obj *pipeline.Object, at pipeline.Path) any {
	fields := obj.Map(at...)
	if fields == nil {
		return m.hide(obj, at)
	}
	hidden := make(map[string]any, len(fields))
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		hidden[key] = m.hide(obj, at.Child(key))
	}
	return hidden
}

func (m *Masker) hide(obj *pipeline.Object, at pipeline.Path) any {
	value, _ := obj.Get(at...)
	if value == nil {
		return nil
	}
	data, _ := json.Marshal(value) // A tree always has a JSON form.
	if text, isText := value.(string); isText {
		// A value has one number, whether it is in data or in stringData.
		data = append([]byte{0}, redact.Plain(obj, at, text)...)
	}
	sum := sha256.Sum256(data)

	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.numbers[sum] == 0 {
		m.numbers[sum] = len(m.numbers) + 1
	}
	return "<-- value not shown (#" + strconv.Itoa(m.numbers[sum]) + ")"
}

// holdsCopy reports whether an annotation of a masked object repeats what is
// masked: now, or as some tool once applied it.
func holdsCopy(key, text string, paths []pipeline.Pattern, secrets *pipeline.Scrubber) bool {
	if key == marks.Identity {
		return false
	}
	if redact.IsCopy(key) || secrets.Scrub(text) != text {
		return true
	}
	tree, err := pipeline.DecodeJSON([]byte(text))
	return err == nil && slices.ContainsFunc(paths, func(path pipeline.Pattern) bool { return len(path.Find(tree)) > 0 })
}

// addValues tells secrets of the masked strings of some objects.
func addValues(secrets *pipeline.Scrubber, paths []pipeline.Pattern, states ...*pipeline.Object) {
	for _, obj := range states {
		if obj == nil {
			continue
		}
		for _, at := range find(paths, obj) {
			value, _ := obj.Get(at...)
			eachString(value, func(text string) { secrets.Add(redact.Plain(obj, at, text)) })
		}
	}
}

func eachString(tree any, visit func(string)) {
	switch tree := tree.(type) {
	case string:
		visit(tree)
	case map[string]any:
		for _, value := range tree {
			eachString(value, visit)
		}
	case []any:
		for _, value := range tree {
			eachString(value, visit)
		}
	}
}

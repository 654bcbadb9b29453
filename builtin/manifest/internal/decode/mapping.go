package decode

import (
	"iter"
	"reflect"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/builtin/internal/fields"
	"davit.dev/davit/internal/marks/warning"
)

const (
	unrenderedTemplate = "this looks like a template that was not rendered; render it, or put the value in quotes"
	oddSpace           = "a no-break space or an invisible character in the indentation; use plain spaces"
)

func (b *builder) mapping(n *yaml.Node, t fields.Type) map[string]any {
	out := make(map[string]any, len(n.Content)/2)
	var merges []int
	for i := 0; i < len(n.Content); i += 2 {
		if isMergeKey(n.Content[i]) {
			merges = append(merges, i)
			continue
		}
		key, ok := b.key(n.Content[i])
		if !ok {
			continue
		}
		if b.isSlip(n, i, key) {
			continue
		}
		value := b.field(key, n.Content[i+1], t)
		if earlier, twice := out[key]; twice && !b.mayRepeat(n, i, reflect.DeepEqual(earlier, value)) {
			if b.duplicate(n, i) {
				return out
			}
			continue
		}
		out[key] = value
	}
	if len(merges) > 0 {
		b.merge(out, n, merges, t)
	}
	return out
}

// isSlip reports the key at i if it is most likely a value, or the part of one after a comma, as in
// {password: x7,Kq9}. Such a key must not reach a message, a diff or the cluster.
func (b *builder) isSlip(n *yaml.Node, i int, key string) bool {
	value := n.Content[i+1]
	if n.Style&yaml.FlowStyle == 0 || value.Tag != "!!null" || value.Value != "" {
		return false
	}
	lacksColon := strings.Contains(key, ":") || i == 0 && strings.ContainsAny(key, "= ")
	switch {
	case b.isSecret && lacksColon:
		b.fail(value.Line, "%s has a key with no value; write a colon and a space between the two", b.where())
	case i > 0 && (b.isSecret || isOneWord(n.Content[i-1], n.Content[i])):
		b.warnAs(warning.SecretSlip, value.Line,
			"%s has a key with no value; if a value holds a comma, put it in quotes", b.where())
	default:
		return false
	}
	return true
}

// isOneWord reports whether only a comma stands between an unquoted value and the next key.
func isOneWord(value, key *yaml.Node) bool {
	end := value.Column + utf8.RuneCountInString(value.Value)
	return value.Kind == yaml.ScalarNode && value.Style == 0 && key.Line == value.Line && key.Column == end+1
}

func (b *builder) field(key string, n *yaml.Node, parent fields.Type) any {
	t := parent.Field(key)
	if t == "" && b.isLabels(key) {
		t = fields.StringMap
	}
	tree := b.child(step{key, -1}, n, t)
	if tree != nil || parent != fields.StringMap {
		return tree
	}
	// The server stores a null in a map of strings as "".
	if target(n).Value != "" {
		b.warn(n.Line, `%s has a null under %s, which is stored as ""; put it in quotes if it is text`, b.where(), quoteKey(key))
	}
	return ""
}

// isLabels finds labels and annotations in kinds whose types are unknown.
func (b *builder) isLabels(key string) bool {
	if key == "labels" || key == "annotations" {
		return len(b.path) > 0 && b.path[len(b.path)-1].key == "metadata"
	}
	return key == "matchLabels"
}

// key returns a map's key as it was written, whatever it looks like.
func (b *builder) key(n *yaml.Node) (key string, ok bool) {
	line := n.Line
	switch n = target(n); {
	case n.Kind == yaml.MappingNode && n.Style&yaml.FlowStyle != 0:
		b.fail(line, unrenderedTemplate)
	case n.Kind != yaml.ScalarNode:
		b.fail(line, "a key must be text, not a list or a map")
	case n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str":
		b.fail(line, unknownTag)
	case n.Style == 0 && startsWithOddSpace(n.Value):
		b.fail(line, oddSpace)
	default:
		return n.Value, true
	}
	return "", false
}

// startsWithOddSpace finds the indentation of text copied from a web page,
// which YAML takes for a part of the key.
func startsWithOddSpace(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return r >= utf8.RuneSelf && unicode.In(r, unicode.Zs, unicode.Cf)
}

// mayRepeat warns of the key at i, and reports true, if its second use does no harm.
func (b *builder) mayRepeat(n *yaml.Node, i int, sameValue bool) bool {
	key, consequence := target(n.Content[i]).Value, "with the same value"
	if !sameValue {
		consequence = "and the last value counts"
	}
	if b.isTwoObjects(n) || !sameValue && !b.lastKeyWins {
		return false
	}
	if len(b.warnings) < maxProblems {
		first, _ := lookup(n, key)
		b.warnAs(warning.DuplicateKey, n.Content[i].Line, "the key %s is given twice in %s (first on line %d), %s; remove one of the two", quoteKey(key), b.where(), first.Line, consequence)
	}
	return true
}

// isTwoObjects finds a second name at the top: that is a second object, however much the two have in common.
func (b *builder) isTwoObjects(n *yaml.Node) bool {
	return len(b.path) == 0 && countKey(n, "metadata") > 1 && (countKey(n, "kind") > 1 || countKey(n, "apiVersion") > 1)
}

// duplicate reports the key at i, and whether it starts a second object, whose
// other keys are not worth reporting too.
func (b *builder) duplicate(n *yaml.Node, i int) (secondObject bool) {
	key, line := target(n.Content[i]).Value, n.Content[i].Line
	if len(b.errs) >= maxProblems {
		return true
	}
	first, _ := lookup(n, key)
	if len(b.path) == 0 && (key == "apiVersion" || key == "kind" || countKey(n, "kind") > 1) {
		b.fail(line, `duplicate key %s (first on line %d); is a "---" missing between two objects?`, quoteKey(key), first.Line)
		return true
	}
	b.fail(line, "duplicate key %s in %s (first on line %d); remove one of the two", quoteKey(key), b.where(), first.Line)
	return false
}

func countKey(n *yaml.Node, key string) (count int) {
	for k := range pairs(n) {
		if k.Value == key {
			count++
		}
	}
	return count
}

// merge adds what the "<<" keys at the given positions bring. As the
// specification says, the map's own keys win, then earlier maps over later ones.
func (b *builder) merge(out map[string]any, n *yaml.Node, positions []int, t fields.Type) {
	own := make(map[string]int, len(out))
	for i := 0; i < len(n.Content); i += 2 {
		own[target(n.Content[i]).Value] = i
	}
	mergedAt := map[string]int{}
	for _, at := range positions {
		line := n.Content[at].Line
		for _, source := range mergeSources(n.Content[at+1]) {
			if source.Kind != yaml.MappingNode {
				b.fail(line, `"<<" merges a map or a list of maps, and nothing else`)
				continue
			}
			for key, tree := range b.mapping(source, t) {
				present, isSet := out[key]
				switch earlier, isMerged := mergedAt[key]; {
				case !isSet:
					out[key], mergedAt[key] = tree, at
				case reflect.DeepEqual(present, tree):
				case isMerged && earlier != at:
					b.fail(line, `duplicate key "<<" in %s, and the two disagree; write "<<: [*first, *second]"`, b.where())
					return
				case !isMerged && own[key] < at:
					b.warn(line, `%s keeps its own keys, but kubectl and kapp let this "<<" overwrite those above it; move it to the top`, b.where())
				}
			}
		}
	}
}

func isMergeKey(n *yaml.Node) bool { return n.Tag == "!!merge" && n.Value == "<<" }

func mergeSources(n *yaml.Node) []*yaml.Node {
	if n = target(n); n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}
	}
	sources := make([]*yaml.Node, len(n.Content))
	for i, item := range n.Content {
		sources[i] = target(item)
	}
	return sources
}

// target follows an alias.
func target(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// pairs yields the keys and values of a map, and nothing for another node.
func pairs(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}

// lookup finds a key in a map or in what that merges. It returns nils if there is none.
func lookup(n *yaml.Node, name string) (key, value *yaml.Node) {
	n = target(n)
	for key, value := range pairs(n) {
		if k := target(key); k.Kind == yaml.ScalarNode && k.Value == name && !isMergeKey(key) {
			return key, target(value)
		}
	}
	for merge, sources := range pairs(n) {
		if !isMergeKey(merge) {
			continue
		}
		for _, source := range mergeSources(sources) {
			if key, value := lookup(source, name); key != nil {
				return key, value
			}
		}
	}
	return nil, nil
}

// textAt returns the scalar at a path of keys, or "".
func textAt(n *yaml.Node, path ...string) string {
	for _, name := range path {
		if _, n = lookup(n, name); n == nil {
			return ""
		}
	}
	return n.Value
}

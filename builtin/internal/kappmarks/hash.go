package kappmarks

import (
	"crypto/md5" //nolint:gosec // kapp's format; it guards nothing.
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
	"strings"

	yaml "gopkg.in/yaml.v2" // The hash covers this very library's quoting, key order and folding.
)

// NoDifference is the hash of an object that is just as its manifest. kapp sees
// no change in that even without its annotations.
const NoDifference = "58e0494c51d30eb3494f7c9198986bb9"

// Hash returns the value of [marks.OriginalHash]. live is the object in the cluster, Unmarked
// and without excluded fields; rebased is the original after the rebase rules.
func Hash(live, rebased map[string]any) (string, error) {
	text, err := HashedText(live, rebased)
	sum := md5.Sum([]byte(text)) //nolint:gosec // See the import.
	return hex.EncodeToString(sum[:]), err
}

// HashedText returns what Hash is the hash of. It holds the values that differ.
func HashedText(live, rebased map[string]any) (string, error) {
	p := patch{}
	p.compare("", live, asFloats(rebased))
	text, err := yaml.Marshal(p)
	return string(text), err
}

// A patch lists the operations that turn one tree into another.
type patch []operation

type operation struct {
	Type   string `yaml:"type"`
	Path   string `yaml:"path"`
	Value  *any   `yaml:"value,omitempty"`
	Absent bool   `yaml:"absent,omitempty"`
}

var keyEscapes = strings.NewReplacer("~", "~0", "/", "~1", ":", "~7")

func (p *patch) compare(path string, left, right any) {
	switch l := left.(type) {
	case map[string]any:
		if r, ok := right.(map[string]any); ok {
			p.compareMaps(path, l, r)
			return
		}
	case []any:
		if r, ok := right.([]any); ok {
			p.compareLists(path, l, r)
			return
		}
	case int64:
		if f, ok := right.(float64); ok && float64(l) == f && int64(f) == l {
			return
		}
	default:
		if asFloats(left) == right {
			return
		}
	}
	*p = append(*p, operation{Type: "test", Path: path, Value: &left}, operation{Type: "replace", Path: path, Value: &right})
}

func (p *patch) compareMaps(path string, left, right map[string]any) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(left)), maps.Keys(right))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		at := path + "/" + keyEscapes.Replace(key)
		l, inLeft := left[key]
		r, inRight := right[key]
		switch {
		case !inRight:
			p.remove(at, l)
		case !inLeft:
			p.add(at, at+"?", r)
		default:
			p.compare(at, l, r)
		}
	}
}

func (p *patch) compareLists(path string, left, right []any) {
	at := func(i int) string { return path + "/" + strconv.Itoa(i) }
	for i := range max(len(left), len(right)) {
		switch {
		case i >= len(right):
			p.remove(at(len(right)), left[i]) // Each removal moves the rest up.
		case i >= len(left):
			p.add(at(i), path+"/-", right[i])
		default:
			p.compare(at(i), left[i], right[i])
		}
	}
}

func (p *patch) remove(path string, value any) {
	*p = append(*p, operation{Type: "test", Path: path, Value: &value}, operation{Type: "remove", Path: path})
}

func (p *patch) add(absentPath, path string, value any) {
	*p = append(*p, operation{Type: "test", Path: absentPath, Absent: true}, operation{Type: "replace", Path: path, Value: &value})
}

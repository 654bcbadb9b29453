package project

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/internal/spelling"
	"davit.dev/davit/internal/textfile"
)

// The limits of a project. A few lines of aliases or variables can stand for gigabytes, so
// what they expand to has one too.
const (
	maxFileSize = 4 << 20
	maxApps     = 5000
	maxExpanded = 256 << 20
	maxDepth    = 200
	// nodeSize is about what a YAML node takes besides its text.
	nodeSize = 160
)

// document is the project file, or a values file with variables. Both are kept as YAML nodes,
// since those know their line and the spelling of a number.
type document struct {
	path     string
	problems *problems
}

// entry is a key of a map, with its value.
type entry struct {
	key   string
	line  int
	value *yaml.Node
}

// read returns the file's YAML documents with aliases and merge keys resolved.
func (d *document) read() ([]*yaml.Node, error) {
	file, err := os.Open(d.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB: move values into files of their own", d.path,
			maxFileSize>>20)
	}
	text, err := textfile.Decode(d.path, data)
	if err != nil {
		return nil, err
	}
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); !d.problems.exhausted; {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return roots, d.checkCommas(text)
		} else if err != nil {
			return nil, d.explainSyntax(text, err)
		}
		if root := d.flatten(node.Content[0], 0); !isNull(root) {
			roots = append(roots, root)
		}
	}
	return nil, d.problems.err()
}

// explainSyntax has the reader of manifests word a syntax error, since the library's line may be
// that of the enclosing block.
func (d *document) explainSyntax(text []byte, cause error) error {
	_, _, err := manifest.Documents(d.path, text)
	if err == nil {
		err = fmt.Errorf("%s: %w", d.path, cause)
	}
	if strings.Contains(cause.Error(), "did not find expected ','") {
		return fmt.Errorf(`%w; inside {} or [], quote a text that has a variable or a '?', as in "${name}"`, err)
	}
	return err
}

// checkCommas refuses a value that YAML cuts at a comma. No later reader could tell, once variables are replaced.
func (d *document) checkCommas(text []byte) error {
	_, findings, _ := manifest.Documents(d.path, text) // its errors are about what flatten or a later reader refuses
	var errs []error
	for _, finding := range findings {
		if finding.Code == string(warning.SecretSlip) {
			errs = append(errs, finding)
		}
	}
	return errors.Join(errs...)
}

// flatten returns a tree with no alias, no merge key and no key twice.
func (d *document) flatten(node *yaml.Node, depth int) *yaml.Node {
	if !d.spend(node, depth) {
		return &yaml.Node{Kind: yaml.ScalarNode, Line: node.Line}
	}
	switch node.Kind {
	case yaml.AliasNode:
		return d.flatten(node.Alias, depth+1)
	case yaml.ScalarNode:
		return node
	}
	flat := *node
	flat.Content = make([]*yaml.Node, len(node.Content))
	for i, child := range node.Content {
		flat.Content[i] = d.flatten(child, depth+1)
	}
	if flat.Kind == yaml.MappingNode {
		flat.Content = d.mergeKeys(flat.Content)
	}
	return &flat
}

// mergeKeys takes and returns the keys and values of a map, in turn.
func (d *document) mergeKeys(content []*yaml.Node) []*yaml.Node {
	var own, merged []*yaml.Node
	lines := map[string]int{}
	for pair := range slices.Chunk(content, 2) {
		key, value := pair[0], pair[1]
		switch first, seen := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			d.failf(key.Line, "a key must be a single word or text; to start a value with '{{', quote it")
		case key.Tag == "!!merge":
			merged = append(merged, items(value)...)
		case seen:
			d.failf(key.Line, "the key %q is given twice, first on line %d", key.Value, first)
		default:
			lines[key.Value] = key.Line
			own = append(own, pair...)
		}
	}
	for _, source := range merged {
		if source.Kind != yaml.MappingNode {
			d.failf(source.Line, "'<<' takes a map, or a list of maps")
			continue
		}
		for pair := range slices.Chunk(source.Content, 2) {
			if _, seen := lines[pair[0].Value]; !seen {
				lines[pair[0].Value] = pair[0].Line
				own = append(own, pair...)
			}
		}
	}
	return own
}

// spend counts a node against the limits, and reports whether there is room for it.
func (d *document) spend(node *yaml.Node, depth int) bool {
	p := d.problems
	p.expanded += nodeSize + len(node.Value)
	if !p.exhausted && (p.expanded > maxExpanded || depth > maxDepth) {
		d.failf(node.Line, "aliases and variables expand to more than %d MiB or %d levels", maxExpanded>>20, maxDepth)
		p.exhausted = true
	}
	return !p.exhausted
}

func isNull(node *yaml.Node) bool { return node == nil || node.ShortTag() == "!!null" }

// items returns those of a list. Any other value stands for a list of itself.
func items(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return node.Content
	}
	return []*yaml.Node{node}
}

// entries returns those of a map, which may be left out. what names it in an error.
func (d *document) entries(node *yaml.Node, what string) (all []entry) {
	if isNull(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		d.failf(node.Line, "%s must be a map, as in {key: value}", what)
		return nil
	}
	for pair := range slices.Chunk(node.Content, 2) {
		all = append(all, entry{pair[0].Value, pair[0].Line, pair[1]})
	}
	return all
}

// fields returns the entries of a map that may have only the known keys.
func (d *document) fields(node *yaml.Node, what string, known ...string) map[string]entry {
	fields := map[string]entry{}
	for _, e := range d.entries(node, what) {
		if !slices.Contains(known, e.key) {
			d.failf(e.line, "unknown key %q in %s%s", e.key, what,
				suggest(e.key, known, "the keys are "+strings.Join(known, ", ")))
		}
		fields[e.key] = e
	}
	return fields
}

func keysOf(entries []entry) []string {
	keys := make([]string, len(entries))
	for i, e := range entries {
		keys[i] = e.key
	}
	return keys
}

// suggest ends the message about an unknown word: with the nearest known one, or else with advice.
func suggest(word string, known []string, advice string) string {
	if near := spelling.Nearest(word, known); near != "" {
		return fmt.Sprintf(": did you mean %q?", near)
	}
	return ": " + advice
}

// problems collects what is wrong with a project. It is a set, so a fault in the defaults
// counts once and not for each app.
type problems struct {
	found map[problem]bool
	// count includes the faults that were found again.
	count int
	// expanded is what aliases and variables have come to, in bytes. Once that is exhausted,
	// later faults are only its echo.
	expanded  int
	exhausted bool
}

type problem struct {
	file string
	line int
	text string
}

func (d *document) failf(line int, format string, args ...any) {
	p := d.problems
	if p.found == nil {
		p.found = map[problem]bool{}
	}
	p.count++
	if !p.exhausted {
		p.found[problem{d.path, max(line, 1), fmt.Sprintf(format, args...)}] = true
	}
}

func (p *problems) err() error {
	var errs []error
	for _, each := range slices.SortedFunc(maps.Keys(p.found), func(a, b problem) int {
		return cmp.Or(strings.Compare(a.file, b.file), a.line-b.line, strings.Compare(a.text, b.text))
	}) {
		errs = append(errs, fmt.Errorf("%s:%d: %s", each.file, each.line, each.text))
	}
	return errors.Join(errs...)
}

package decode

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/builtin/internal/fields"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/pipeline"
)

// A builder makes the tree of one document.
type builder struct {
	yaml12, lastKeyWins, isSecret, isCustom bool
	path                                    []step
	errs, warnings                          []Problem
}

// A step is a map's key, or a list's index if that is not negative.
type step struct {
	key   string
	index int
}

func (b *builder) document(v value) any {
	apiVersion, kind := v.typeMeta()
	b.isSecret = apiVersion == "v1" && kind == "Secret"
	b.isCustom = pipeline.ID{Group: pipeline.GroupOf(apiVersion)}.IsCustom()
	tree := b.build(v.node, typeOf(apiVersion, kind))
	if object, ok := tree.(map[string]any); ok && v.kind != "" {
		object["apiVersion"], object["kind"] = apiVersion, kind
	}
	return tree
}

func typeOf(apiVersion, kind string) fields.Type {
	if apiVersion == "" || kind == "" {
		return ""
	}
	t, _ := fields.Of(apiVersion, kind)
	return t
}

func (b *builder) build(n *yaml.Node, t fields.Type) any {
	line := n.Line
	n = target(n)
	if n.Kind == yaml.ScalarNode {
		return b.scalar(n, line, t)
	}
	if n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!map" && n.Tag != "!!seq" {
		b.fail(n.Line, unknownTag)
	}
	if n.Kind == yaml.MappingNode {
		return b.mapping(n, t)
	}
	list := make([]any, len(n.Content))
	for i, item := range n.Content {
		itemType := t.Item()
		if len(b.path) == 1 && b.path[0].key == "items" && itemType == "" {
			itemType = typeOf(value{node: item}.typeMeta())
		}
		list[i] = b.child(step{index: i}, item, itemType)
	}
	return list
}

func (b *builder) child(s step, n *yaml.Node, t fields.Type) any {
	b.path = append(b.path, s)
	tree := b.build(n, t)
	b.path = b.path[:len(b.path)-1]
	return tree
}

const unknownTag = "a YAML tag that Kubernetes does not know; if the ! is part of the text, put the value in quotes"

func (b *builder) scalar(n *yaml.Node, line int, t fields.Type) any {
	if n.Style&yaml.TaggedStyle != 0 {
		return b.tagged(n)
	}
	if n.Style != 0 {
		return n.Value
	}
	resolved := resolve(n.Value)
	switch resolved.(type) {
	case string, nil:
		return resolved
	}
	if t == fields.String {
		b.warn(line, "%s must be a string, so it is taken as typed; put it in quotes", b.where())
		return n.Value
	}
	if resolved == (notJSON{}) {
		b.fail(line, "%s is infinite or not a number, which JSON cannot hold; put it in quotes", b.where())
	} else if b.yaml12 && differsInYAML12(n.Value, resolved) {
		b.fail(line, "%s differs between YAML 1.2, which the document asks for, and Kubernetes' YAML 1.1; "+
			"put it in quotes, or write true, false or a plain number", b.where())
	} else if b.respellsVersion(n.Value, resolved) {
		b.warnAs(warning.RespelledValue, line, "%s is read as the number %v, and not as it is typed; put it in quotes", b.where(), resolved)
	}
	return resolved
}

// respellsVersion finds 1.10 or 934881e3 where a custom resource has a tag. Such a field often has no schema to
// refuse a number, as among a HelmRelease's values, and its operator then prints another version.
func (b *builder) respellsVersion(text string, resolved any) bool {
	return b.isCustom && len(b.path) > 0 && isNumber(resolved, true) && NamesVersion(b.path[len(b.path)-1].key) && fmt.Sprint(resolved) != text
}

func (b *builder) tagged(n *yaml.Node) any {
	resolved := resolve(n.Value)
	var fits bool
	switch n.Tag {
	case "!!str":
		return n.Value
	case "!!timestamp":
		resolved, fits = n.Value, n.Decode(new(time.Time)) == nil
	case "!!binary":
		data, err := base64.StdEncoding.DecodeString(n.Value)
		resolved, fits = string(data), err == nil && utf8.Valid(data)
	case "!!null":
		fits = resolved == nil
	case "!!bool":
		_, fits = resolved.(bool)
	case "!!int", "!!float":
		fits = isNumber(resolved, n.Tag == "!!float")
	default:
		b.fail(n.Line, unknownTag)
		return nil
	}
	if !fits {
		b.fail(n.Line, "%s does not fit its tag %s", b.where(), n.Tag)
	}
	return resolved
}

// where names the value that is being built.
func (b *builder) where() string {
	var out strings.Builder
	for _, s := range b.path {
		switch {
		case s.index >= 0:
			fmt.Fprintf(&out, "[%d]", s.index)
		case s.key == "" || strings.ContainsFunc(s.key, needsQuotesInPath):
			fmt.Fprintf(&out, "[%s]", quoteKey(s.key))
		default:
			out.WriteString("." + s.key)
		}
	}
	if out.Len() == 0 {
		return "the document"
	}
	return strings.TrimPrefix(out.String(), ".")
}

func needsQuotesInPath(r rune) bool { return r == '.' || r == '[' || r == ' ' || !strconv.IsPrint(r) }

func quoteKey(key string) string { return fmt.Sprintf("%.100q", key) }

// maxProblems keeps a document's list short, and bounds what aliases multiply.
const maxProblems = 100

func (b *builder) fail(line int, format string, args ...any) {
	if len(b.errs) < maxProblems {
		b.errs = append(b.errs, *problemf(line, format, args...))
	}
}

func (b *builder) warn(line int, format string, args ...any) {
	b.warnAs(warning.AmbiguousYAML, line, format, args...)
}

func (b *builder) warnAs(code warning.Code, line int, format string, args ...any) {
	if len(b.warnings) < maxProblems {
		b.warnings = append(b.warnings, Problem{line, fmt.Sprintf(format, args...), code})
	}
}

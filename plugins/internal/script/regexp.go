package script

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
)

// maxPatterns bounds the compiled patterns that are kept for the next object.
const maxPatterns = 256

// patterns needs no lock, since a sandbox makes one call at a time.
var patterns = map[string]*regexp.Regexp{}

// regexpLibrary has Python's names and Go's syntax, which takes linear time.
func regexpLibrary() *starlarkstruct.Module {
	return library("re",
		refusing(readsAToken, regexpFunction("re.search", "%s", firstMatch)),
		refusing(readsAToken, regexpFunction("re.match", `\A(?:%s)`, firstMatch)),
		refusing(readsAToken, regexpFunction("re.fullmatch", `\A(?:%s)\z`, firstMatch)),
		refusing(readsAToken, regexpFunction("re.findall", "%s", findAll)),
		refusing(readsAToken, builtin("re.split", split)),
		builtin("re.sub", substitute),
		refusing(readsAToken, textFunction("re.escape", func(text string) (starlark.Value, error) {
			return starlark.String(regexp.QuoteMeta(text)), nil
		})),
	)
}

func compilePattern(a arguments, pattern string) (*regexp.Regexp, error) {
	if re := patterns[pattern]; re != nil {
		return re, nil
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, a.errorf("%w", err)
	}
	if len(patterns) == maxPatterns {
		clear(patterns)
	}
	patterns[pattern] = re
	return re, nil
}

// regexpFunction makes a builtin of a pattern and a text. anchors is a format for the pattern.
func regexpFunction(name, anchors string, function func(*regexp.Regexp, string) starlark.Value) *starlark.Builtin {
	return builtin(name, func(a arguments) (starlark.Value, error) {
		var pattern, text string
		if err := a.unpack("pattern", &pattern, "text", &text); err != nil {
			return nil, err
		}
		re, err := compilePattern(a, fmt.Sprintf(anchors, pattern))
		if err != nil {
			return nil, err
		}
		return function(re, text), nil
	})
}

func firstMatch(re *regexp.Regexp, text string) starlark.Value {
	bounds := re.FindStringSubmatchIndex(text)
	if bounds == nil {
		return starlark.None
	}
	groups := groupsAt(text, bounds)
	group := func(a arguments) (starlark.Value, error) {
		var which starlark.Value = starlark.MakeInt(0)
		if err := a.unpack("group?", &which); err != nil {
			return nil, err
		}
		index, err := starlark.AsInt32(which)
		if name, isName := starlark.AsString(which); isName {
			index, err = re.SubexpIndex(name), nil
		}
		if err != nil || index < 0 || index >= len(groups) {
			return nil, a.errorf("the pattern has no group %s", which)
		}
		return groups[index], nil
	}
	return &record{kind: "match", members: starlark.StringDict{
		"group":  builtin("group", group),
		"groups": builtin("groups", func(a arguments) (starlark.Value, error) { return groups[1:], a.unpack() }),
	}}
}

// findAll gives each match, or its one group, or a tuple of its groups.
func findAll(re *regexp.Regexp, text string) starlark.Value {
	var found []starlark.Value
	for _, groups := range re.FindAllStringSubmatch(text, -1) {
		if len(groups) <= 2 {
			found = append(found, starlark.String(groups[len(groups)-1]))
		} else {
			found = append(found, starlark.Tuple(toStrings(groups[1:])))
		}
	}
	return starlark.NewList(found)
}

func substitute(a arguments) (starlark.Value, error) {
	var pattern, replacement, text string
	var count int
	if err := a.unpack("pattern", &pattern, "replacement", &replacement, "text", &text, "count?", &count); err != nil {
		return nil, err
	}
	if replacesInAToken(text, pattern, replacement) {
		return nil, a.errorf("%w", errToken)
	}
	re, err := compilePattern(a, pattern)
	if err != nil {
		return nil, err
	}
	// Python writes a group as \1 or \g<name>, and Go as ${1} or ${name}.
	escapes, _ := compilePattern(a, `\\\d+|\\g<\w+>|\\[\\nrt]|\$`)
	template := escapes.ReplaceAllStringFunc(replacement, func(escape string) string {
		if literal, isLiteral := literalEscapes[escape]; isLiteral {
			return literal
		}
		group := strings.TrimSuffix(strings.TrimPrefix(escape[1:], "g<"), ">")
		if !hasGroup(re, group) { // Go would put nothing in its place
			err = a.errorf("the pattern has no group %s", group)
		}
		return "${" + group + "}"
	})
	var replaced []byte
	start := 0
	for _, bounds := range firstMatches(re, text, count) {
		replaced = re.ExpandString(append(replaced, text[start:bounds[0]]...), template, text, bounds)
		start = bounds[1]
	}
	return starlark.String(append(replaced, text[start:]...)), err
}

// firstMatches reads a count as Python does: 0 is all, and less is none.
func firstMatches(re *regexp.Regexp, text string, count int) [][]int {
	if count < 0 {
		return nil
	}
	return re.FindAllStringSubmatchIndex(text, cmp.Or(count, -1))
}

var literalEscapes = map[string]string{"$": "$$", `\\`: `\`, `\n`: "\n", `\r`: "\r", `\t`: "\t"}

func hasGroup(re *regexp.Regexp, group string) bool {
	index, err := strconv.Atoi(group)
	return err == nil && index <= re.NumSubexp() || re.SubexpIndex(group) >= 0
}

// split keeps the groups of each separator, as Python does and Go does not.
func split(a arguments) (starlark.Value, error) {
	var pattern, text string
	var count int
	if err := a.unpack("pattern", &pattern, "text", &text, "maxsplit?", &count); err != nil {
		return nil, err
	}
	re, err := compilePattern(a, pattern)
	if err != nil {
		return nil, err
	}
	var parts []starlark.Value
	start := 0
	for _, bounds := range firstMatches(re, text, count) {
		parts = append(parts, starlark.String(text[start:bounds[0]]))
		parts = append(parts, groupsAt(text, bounds)[1:]...)
		start = bounds[1]
	}
	return starlark.NewList(append(parts, starlark.String(text[start:]))), nil
}

// groupsAt returns a match and its groups, with None for one that took no part.
func groupsAt(text string, bounds []int) starlark.Tuple {
	groups := make(starlark.Tuple, len(bounds)/2)
	for i := range groups {
		if groups[i] = starlark.None; bounds[2*i] >= 0 {
			groups[i] = starlark.String(text[bounds[2*i]:bounds[2*i+1]])
		}
	}
	return groups
}

func toStrings(texts []string) []starlark.Value {
	values := make([]starlark.Value, len(texts))
	for i, text := range texts {
		values[i] = starlark.String(text)
	}
	return values
}

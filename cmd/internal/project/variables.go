package project

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// variables are those of one environment.
type variables struct {
	file *document
	env  string
	// declared come from the file, and may use others. given come from the command line, and are taken as they are.
	declared map[string]*yaml.Node
	given    map[string]string
	// known has the names that the file mentions for any environment, and those that a values file has used.
	known map[string]bool
}

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)
	// reference also matches the escape "$${", and a "${" that is never closed.
	reference = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}?`)
	// plainValue is what --set would not take for a string either.
	plainValue = regexp.MustCompile(`^(true|false|0|-?[1-9]\d{0,14})$`)
)

func newVariables(file *document, request Request, layers ...*yaml.Node) *variables {
	v := &variables{file, request.Env, map[string]*yaml.Node{}, request.Vars, map[string]bool{}}
	for _, layer := range layers {
		for _, e := range file.entries(layer, "vars") {
			switch {
			case e.key == "app" || e.key == "env":
				file.failf(e.line, "${%s} is given, and cannot be set: choose another name", e.key)
			case !variableName.MatchString(e.key):
				file.failf(e.line, "%q cannot name a variable: start with a letter, and use letters, digits, '_', '-' and '.'",
					e.key)
			}
			v.declared[e.key] = e.value
		}
	}
	return v
}

// mention notes each variable that the top-level entries of the file declare or use.
func (v *variables) mention(top map[string]entry) {
	var walk func(key string, node *yaml.Node)
	walk = func(key string, node *yaml.Node) {
		for _, found := range reference.FindAllString(node.Value, -1) {
			v.known[strings.Trim(found, "${}")] = true
		}
		for i, child := range node.Content {
			switch isMap := node.Kind == yaml.MappingNode; {
			case isMap && i%2 == 1:
				walk(node.Content[i-1].Value, child)
			case isMap && key == "vars":
				v.known[child.Value] = true
			default:
				walk("", child)
			}
		}
	}
	for key, e := range top {
		walk(key, e.value)
	}
}

// UnknownVars returns the variables of the request that the file does not mention, and that nothing has used so far.
func (p *Project) UnknownVars() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.vars.given)), func(name string) bool {
		return p.vars.known[name]
	})
}

// scope replaces variables in one document, for one app.
type scope struct {
	*variables
	in *document
	// app is empty outside an app.
	app string
	// open has the variables whose values are being expanded.
	open []string
}

func (v *variables) scope(app string) scope { return scope{variables: v, in: v.file, app: app} }

// expand returns a copy of a tree with its variables replaced. It is nil if one of them is wrong.
func (s scope) expand(node *yaml.Node) *yaml.Node {
	if !s.in.spend(node, len(s.open)) {
		return nil
	}
	if node.Kind == yaml.ScalarNode {
		return s.expandScalar(node)
	}
	expanded := *node
	expanded.Content = make([]*yaml.Node, len(node.Content))
	for i, child := range node.Content {
		expanded.Content[i] = s.expand(child)
	}
	if slices.Contains(expanded.Content, nil) {
		return nil
	}
	return &expanded
}

func (s scope) expandScalar(node *yaml.Node) *yaml.Node {
	expanded := *node
	switch first := reference.FindString(node.Value); {
	case first == "":
		return &expanded
	case first == node.Value && first != "$${":
		return s.lookUp(first, node.Line)
	}
	ok := true
	text := reference.ReplaceAllStringFunc(node.Value, func(found string) string {
		if found == "$${" {
			return "${"
		}
		switch value := s.lookUp(found, node.Line); {
		case value == nil:
		case value.Kind != yaml.ScalarNode:
			s.in.failf(node.Line, "%s is a list or a map, so it cannot be part of a longer text", found)
		default:
			return value.Value
		}
		ok = false
		return ""
	})
	if !ok {
		return nil
	}
	return stringNode(text, node.Line)
}

// lookUp returns the value of a reference, as if it stood on the given line.
func (s scope) lookUp(reference string, line int) *yaml.Node {
	name, closed := strings.CutSuffix(strings.TrimPrefix(reference, "${"), "}")
	if !closed || !variableName.MatchString(name) {
		s.in.failf(line,
			"'${' starts a variable, written ${NAME}, with no default or logic; for the text itself, write '$${'")
		return nil
	}
	value := s.valueOf(name, line)
	if value == nil {
		return nil
	}
	if isNull(value) || value.Kind == yaml.ScalarNode && value.Value == "" {
		s.in.failf(line, "the variable ${%s} is empty in environment %s: set it under 'vars', or with --var %[1]s=VALUE",
			name, s.env)
		return nil
	}
	moveTo(value, line)
	return value
}

func (s scope) valueOf(name string, line int) *yaml.Node {
	text, isGiven := s.given[name]
	switch declared := s.declared[name]; {
	case name == "env":
		return stringNode(s.env, line)
	case name == "app" && s.app != "":
		return stringNode(s.app, line)
	case name == "app":
		s.in.failf(line, "${app} has no value here, outside an app's keys")
	case isGiven:
		s.known[name] = true
		return givenNode(text, declared)
	case slices.Contains(s.open, name):
		s.in.failf(line, "the variable ${%s} is made from itself", name)
	case declared != nil:
		return scope{s.variables, s.file, s.app, append(slices.Clip(s.open), name)}.expand(declared)
	default:
		known := append(slices.Sorted(maps.Keys(s.declared)), "app", "env")
		advice := suggest(name, known, "set it under 'vars' or with --var; for the text itself, write '$${'")
		s.in.failf(line, "unknown variable ${%s} in environment %s%s", name, s.env, advice)
	}
	return nil
}

// givenNode types a value from the command line. It is a string, so that a commit such as 934881e3 stays one,
// unless it replaces a number or a boolean, or replaces nothing and is plainly one.
func givenNode(text string, declared *yaml.Node) *yaml.Node {
	typed := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	isTyped := func(node *yaml.Node) bool {
		return slices.Contains([]string{"!!int", "!!float", "!!bool"}, node.ShortTag())
	}
	if isNull(declared) && plainValue.MatchString(text) || !isNull(declared) && isTyped(declared) && isTyped(typed) {
		return typed
	}
	return stringNode(text, 0)
}

func stringNode(text string, line int) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text, Line: line}
}

func moveTo(node *yaml.Node, line int) {
	node.Line = line
	for _, child := range node.Content {
		moveTo(child, line)
	}
}

// quiet returns a scope that reports nothing: what is wrong with a key is for the command that binds it.
func (s scope) quiet() scope {
	s.in = &document{problems: &problems{}}
	return s
}

// text returns a single value as it was typed, so that 1.10 is not 1.1. It is not ok if the entry is missing or wrong.
func (s scope) text(e entry) (text string, ok bool) {
	if e.value == nil {
		return "", false
	}
	return s.in.scalar(e.key, s.expand(e.value))
}

// scalar is text for a node that is expanded already, or nil.
func (d *document) scalar(key string, node *yaml.Node) (text string, ok bool) {
	switch {
	case node == nil:
	case node.Kind != yaml.ScalarNode:
		d.failf(node.Line, "%s takes a single value here, not a list or a map", key)
	case isNull(node):
		d.failf(node.Line, "%s has no value: give one, or take the key out", key)
	default:
		return node.Value, true
	}
	return "", false
}

// list returns the expanded items of an entry, less those that are wrong. An item that is a
// variable for a list is spliced in.
func (s scope) list(e entry) (all []*yaml.Node) {
	for _, item := range items(e.value) {
		if expanded := s.expand(item); expanded != nil && item.Kind == yaml.ScalarNode {
			all = append(all, items(expanded)...)
		} else if expanded != nil {
			all = append(all, expanded)
		}
	}
	return all
}

package plugincmd

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/pipeline"
)

// schema is a node of a plugin's JSON Schema. A nil one says nothing.
type schema map[string]any

func readSchema(text json.RawMessage) schema {
	tree, _ := pipeline.DecodeJSON(text) // Configure reports one that is not valid
	return asSchema(tree)
}

// asSchema sees through the wrappers that schema generators put around a named or an optional type.
func asSchema(tree any) schema {
	fields, _ := tree.(map[string]any)
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		forms, _ := fields[keyword].([]any)
		forms = slices.DeleteFunc(slices.Clone(forms), func(form any) bool {
			name, _ := pipeline.Path{"type"}.Get(form)
			return name == "null"
		})
		if len(forms) == 1 {
			merged := schema{}
			maps.Copy(merged, asSchema(forms[0]))
			maps.Copy(merged, fields)
			return merged
		}
	}
	return fields
}

func (s schema) properties() map[string]any {
	properties, _ := s["properties"].(map[string]any)
	return properties
}

func (s schema) property(key string) schema { return asSchema(s.properties()[key]) }

// choices lists the values that the node allows, or is nil if it does not list them.
func (s schema) choices() []any {
	if value, isConstant := s["const"]; isConstant {
		return []any{value}
	}
	values, _ := s["enum"].([]any)
	forms, _ := s["oneOf"].([]any)
	for _, form := range forms {
		more := asSchema(form).choices()
		if more == nil {
			return nil
		}
		values = slices.Concat(values, more)
	}
	return values
}

// types lists the types that the node allows.
func (s schema) types() []string {
	listed, isList := s["type"].([]any)
	if !isList {
		listed = []any{s["type"]}
	}
	var types []string
	for _, each := range listed {
		if name, ok := each.(string); ok && name != "null" {
			types = append(types, name)
		}
	}
	return types
}

func (s schema) allows(name string) bool { return slices.Contains(s.types(), name) }

// setConfig sets one KEY=VALUE. The schema says how to read both, so that 1.10 stays text
// where text is wanted, and a key of a map of labels keeps its dots.
func setConfig(config map[string]any, schemaText json.RawMessage, key, text string) (map[string]any, error) {
	node := readSchema(schemaText)
	if config["apiVersion"] != nil && config["kind"] != nil && node.property("kind") == nil {
		node = nil // a KRM function's own kind of config, which has no schema
	}
	path, node := node.follow(key)
	value, err := node.parse(text)
	if err != nil {
		return config, err
	}
	before := pipeline.NewObject(config, pipeline.Source{})
	after := before.With(path, value)
	if got, _ := after.Get(path...); !pipeline.Equal(got, value) {
		return config, fmt.Errorf("%s is already set to something other than a map", path[:len(path)-1])
	}
	return after.Tree(), nil
}

func (s schema) follow(key string) (pipeline.Path, schema) {
	if whole := s.property(key); whole != nil {
		return pipeline.Path{key}, whole
	}
	first, rest, dotted := strings.Cut(key, ".")
	next := s.property(first)
	if next == nil {
		next = asSchema(s["additionalProperties"])
		if !dotted || len(next.types()) > 0 && !next.allows("object") {
			return pipeline.Path{key}, next
		}
	}
	path, leaf := next.follow(rest)
	return append(pipeline.Path{first}, path...), leaf
}

// parse reads a value. Where the schema names no type, anything but JSON is text.
func (s schema) parse(text string) (any, error) {
	switch {
	case s.allows("string"), slices.Contains(s.choices(), any(text)):
		return text, nil
	case s.allows("array") && !strings.HasPrefix(text, "["):
		items := []any{}
		for _, each := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' }) {
			item, err := asSchema(s["items"]).parse(each)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		return items, nil
	}
	value, err := pipeline.DecodeJSON([]byte(text))
	if number, isFloat := value.(float64); isFloat && len(s.types()) == 0 && fmt.Sprint(number) != text {
		return text, nil
	}
	switch {
	case err == nil:
		return value, nil
	case s.allows("array"), s.allows("object"):
		return manifest.Decode("the value", []byte(text))
	}
	return text, nil
}

package plugins

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"davit.dev/davit/pipeline"
)

// A schema is validated outside the sandbox, so its size is bounded once written out.
const (
	maxSchemaDepth = 100
	maxSchemaSize  = 2 * maxDescription
)

var (
	// The keywords that hold a schema or a list of them, and those that hold a map of them.
	schemaKeywords = []string{
		"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "items", "prefixItems", "additionalItems", "unevaluatedItems",
		"contains", "additionalProperties", "unevaluatedProperties", "propertyNames", "contentSchema",
	}
	schemaMapKeywords = []string{"properties", "patternProperties", "dependentSchemas", "dependencies"}
	// annotationKeywords say nothing about what is valid.
	annotationKeywords = []string{"$schema", "$comment", "title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly"}

	errSchemaTooLarge = errors.New("it is too large or too deep, once its references are written out")
)

// inlineRefs writes out a schema's references to its own parts, so that no reader has to follow
// one. Where a part refers to itself, anything is allowed from there down.
func inlineRefs(text json.RawMessage) (json.RawMessage, error) {
	root, err := pipeline.DecodeJSON(text)
	if err != nil {
		return nil, err
	}
	in := &inliner{root: root, size: len(text)}
	tree := in.schema(root, []string{"#"}, 0)
	if in.err != nil {
		return nil, in.err
	}
	return pipeline.AppendJSON(nil, tree)
}

type inliner struct {
	root any
	size int
	err  error
}

// schema returns node with no references. open holds those that are being written out.
func (in *inliner) schema(node any, open []string, depth int) any {
	if in.err == nil && (depth > maxSchemaDepth || in.size > maxSchemaSize) {
		in.err = errSchemaTooLarge
	}
	if in.err != nil {
		return nil
	}
	if list, isList := node.([]any); isList {
		out := make([]any, len(list))
		for i, item := range list {
			out[i] = in.schema(item, open, depth+1)
		}
		return out
	}
	fields, isMap := node.(map[string]any)
	if !isMap {
		return node
	}
	out := make(map[string]any, len(fields))
	for key, value := range fields {
		members, hasMembers := value.(map[string]any)
		switch {
		case slices.Contains([]string{"$ref", "$defs", "definitions", "$id", "$anchor"}, key):
		case slices.Contains(schemaKeywords, key):
			out[key] = in.schema(value, open, depth+1)
		case slices.Contains(schemaMapKeywords, key) && hasMembers:
			inlined := make(map[string]any, len(members))
			for name, member := range members {
				inlined[name] = in.schema(member, open, depth+1)
			}
			out[key] = inlined
		default:
			out[key] = value
		}
	}
	if ref, refers := fields["$ref"].(string); refers && !slices.Contains(open, ref) {
		return combine(out, in.schema(in.target(ref), append(slices.Clip(open), ref), depth+1))
	}
	return out
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// target follows a JSON pointer, and counts what it finds towards the size.
func (in *inliner) target(ref string) any {
	pointer, isLocal := strings.CutPrefix(ref, "#/")
	pointer, err := url.PathUnescape(pointer)
	var path pipeline.Path
	for key := range strings.SplitSeq(pointer, "/") {
		path = append(path, pointerEscapes.Replace(key))
	}
	node, found := path.Get(in.root)
	if in.err == nil && (!isLocal || err != nil || !found) {
		in.err = fmt.Errorf(`its $ref %q must name a part of the schema itself, like "#/$defs/Name"`, ref)
	}
	in.size += len(mustJSON(node))
	return node
}

// combine joins a reference's target with the keywords that stood beside it.
func combine(beside map[string]any, target any) any {
	merged, mergeable := target.(map[string]any)
	for key := range beside {
		mergeable = mergeable && slices.Contains(annotationKeywords, key)
	}
	if mergeable {
		maps.Copy(merged, beside)
		return merged
	}
	others, _ := beside["allOf"].([]any)
	beside["allOf"] = append(others, target)
	return beside
}

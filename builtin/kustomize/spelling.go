package kustomize

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
	k8syaml "sigs.k8s.io/yaml"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/pipeline"
)

// spelling gets values through Kustomize as they were typed. Kustomize knows no types, and passes objects and patches
// through JSON at several points, so that an unquoted 1.10 comes out as 1.1 wherever it lands. The first build notes
// such values. If one seems to have landed in a string, a second build has them all in quotes, and gives those strings.
type spelling struct {
	// respelled has what the first build makes of those values, and whether that is an integer which lost digits.
	respelled map[string]bool
	// quotes is set in the second build.
	quotes bool
}

// maxExactDigits is the length of the integers that a float always holds.
const maxExactDigits = 15

// respell notes or quotes the values below a node that would not come through JSON as they are.
func (s *spelling) respell(node *yaml.Node) {
	for i, child := range node.Content {
		if node.Kind != yaml.MappingNode || i%2 == 1 {
			s.respell(child)
		}
	}
	text := node.Value
	mayChange := node.Tag != yaml.NodeTagNull && (node.Tag != yaml.NodeTagString || yaml.IsYaml1_1NonString(node))
	if node.Kind != yaml.ScalarNode || node.Style != 0 || !mayChange || text == "true" || text == "false" {
		return
	}
	var value any
	if k8syaml.Unmarshal([]byte(text), &value) != nil || value == nil {
		return
	}
	asJSON, _ := json.Marshal(value) // it was read as JSON
	isLong := len(text) > maxExactDigits && strings.Trim(text, "-0123456789") == ""
	_, isDate := value.(string)
	switch {
	case string(asJSON) == text && !isLong, isDate && node.Tag != "!!timestamp":
	case s.quotes:
		node.Tag = yaml.NodeTagString
		node.Style = yaml.DoubleQuotedStyle
	case isDate:
		s.respelled[text[:min(len(text), len("2006"))]+"-"] = false
	default:
		s.respelled[string(asJSON)] = isLong
		s.respelled[fmt.Sprint(value)] = isLong
	}
}

// quoteKeys keeps a key such as 8080 as it was written. Kustomize would fail to print it.
func quoteKeys(node *yaml.Node) {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 && child.Tag != "!!merge" {
			child.Tag = yaml.NodeTagString
			child.Style = yaml.DoubleQuotedStyle
		}
		quoteKeys(child)
	}
}

func (s *spelling) respellText(text []byte) []byte { return s.editYAML(text, s.respell) }

// editYAML returns text as it is in the first build, and if it is faulty.
func (s *spelling) editYAML(text []byte, edit func(*yaml.Node)) []byte {
	var edited bytes.Buffer
	decoder, encoder := yaml.NewDecoder(bytes.NewReader(text)), yaml.NewEncoder(&edited)
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) && s.quotes && encoder.Close() == nil {
			return edited.Bytes()
		}
		if err != nil {
			return text
		}
		if edit(&document); s.quotes && encoder.Encode(&document) != nil {
			return text
		}
	}
}

func (s *spelling) respellConfig(node *yaml.Node) {
	s.respell(node)
	s.respellInline(node, "")
}

// respellInline finds the YAML that stands in the strings of a kustomization or a plugin's config. key is the node's.
func (s *spelling) respellInline(node *yaml.Node, key string) {
	switch {
	case node.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			s.respellInline(pair[1], pair[0].Value)
		}
	case node.Kind != yaml.ScalarNode:
		for _, item := range node.Content {
			s.respellInline(item, key)
		}
	case !isInline(node.Value):
	case key == "patch", key == "jsonOp", key == "patchesStrategicMerge":
		node.Value = string(s.respellText([]byte(node.Value)))
	case key == "transformers", key == "generators":
		node.Value = string(s.editYAML([]byte(node.Value), s.respellConfig))
	}
}

// keepSpelling mends the objects of the first build.
func (f *files) keepSpelling(objects []pipeline.File) error {
	if len(f.respelled) == 0 {
		return nil
	}
	trees := make([]any, len(objects))
	for i, obj := range objects {
		trees[i], _ = manifest.Decode(obj.Name, obj.Data) // the parent reports what is wrong
	}
	if !slices.ContainsFunc(trees, f.showsIn) {
		return nil
	}
	f.quotes = true
	quoted, err := f.build()
	if err != nil || len(quoted) != len(objects) {
		return errors.New("an unquoted value such as 1.10, 0644 or yes may reach a string in another spelling; " +
			"put it in quotes if it is text, and otherwise write it as 1.1, 420 or true")
	}
	for i, obj := range quoted {
		if typed, _ := manifest.Decode(obj.Name, obj.Data); trees[i] != nil {
			if objects[i].Data, err = json.Marshal(withSpelling(trees[i], typed)); err != nil {
				return err
			}
		}
	}
	return nil
}

// showsIn reports whether a tree may have a respelled value where that matters.
func (s *spelling) showsIn(node any) bool {
	switch node := node.(type) {
	case map[string]any:
		for key, value := range node {
			if s.showsIn(value) {
				return true
			}
			if manifest.NamesVersion(key) {
				if _, isRespelled := s.respelled[fmt.Sprint(value)]; isRespelled {
					return true
				}
			}
		}
	case []any:
		return slices.ContainsFunc(node, s.showsIn)
	case string:
		for text := range s.respelled {
			if strings.Contains(node, text) {
				return true
			}
		}
	case int64, float64, json.Number:
		return s.respelled[fmt.Sprint(node)]
	}
	return false
}

// withSpelling takes the strings, versions and long integers of typed, and all else from built.
func withSpelling(built, typed any) any {
	text, isText := typed.(string)
	switch built := built.(type) {
	case map[string]any:
		for key, value := range built {
			other, _ := pipeline.Path{key}.Get(typed)
			if built[key] = withSpelling(value, other); isNumber(value) && !isNumber(other) && other != nil && manifest.NamesVersion(key) {
				built[key] = other
			}
		}
	case []any:
		for i, item := range built {
			other, _ := pipeline.Path{i}.Get(typed)
			built[i] = withSpelling(item, other)
		}
	case string:
		if isText {
			return text
		}
	case int64, float64, json.Number:
		if isText && len(text) > maxExactDigits && json.Valid([]byte(text)) {
			return json.Number(text)
		}
	}
	return built
}

func isNumber(value any) bool {
	switch value.(type) {
	case int64, float64, json.Number:
		return true
	}
	return false
}

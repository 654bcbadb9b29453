package script

import (
	"errors"
	"fmt"
	"io"
	"math/big"
	"strings"

	"go.starlark.net/starlark"
	"go.yaml.in/yaml/v3"

	"davit.dev/davit/plugins/internal/secrets/token"
)

// A script's YAML is mostly a file inside a ConfigMap. It goes through nodes, so that its keys stay in
// order and its integers keep every digit.

func decodeYAML(text string) (starlark.Value, error) {
	documents, err := decodeDocuments(text)
	switch {
	case err != nil:
		return nil, err
	case len(documents) > 1:
		return nil, errors.New("the text has several documents; use yaml.decode_all")
	case len(documents) == 0:
		return starlark.None, nil
	}
	return documents[0], nil
}

func decodeAllYAML(text string) (starlark.Value, error) {
	documents, err := decodeDocuments(text)
	return starlark.NewList(documents), err
}

// decodeDocuments leaves out those that are empty.
func decodeDocuments(text string) ([]starlark.Value, error) {
	var documents []starlark.Value
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
		}
		value, err := fromNode(document.Content[0], 0)
		if err != nil {
			return nil, err
		}
		if value != starlark.None {
			documents = append(documents, value)
		}
	}
}

func fromNode(node *yaml.Node, depth int) (starlark.Value, error) {
	switch {
	case depth > maxDepth:
		return nil, errCycle
	case node.Kind == yaml.AliasNode:
		return fromNode(node.Alias, depth+1)
	case node.Kind == yaml.ScalarNode:
		return fromScalar(node)
	}
	values := make([]starlark.Value, len(node.Content))
	for i, inner := range node.Content {
		var err error
		if values[i], err = fromNode(inner, depth+1); err != nil {
			return nil, err
		}
	}
	if node.Kind == yaml.SequenceNode {
		return starlark.NewList(values), nil
	}
	dict := starlark.NewDict(len(values) / 2)
	for i := 0; i < len(values); i += 2 {
		key := node.Content[i]
		if key.ShortTag() == "!!merge" {
			merge(dict, values[i+1])
		} else if err := dict.SetKey(values[i], values[i+1]); err != nil {
			return nil, fmt.Errorf("line %d: %w", key.Line, err)
		}
	}
	return dict, nil
}

// merge does what the key << asks for, with one map or a list of them.
func merge(into *starlark.Dict, from starlark.Value) {
	switch from := from.(type) {
	case *starlark.List:
		for each := range from.Elements() {
			merge(into, each)
		}
	case *starlark.Dict:
		for key, value := range from.Entries() {
			if _, has, _ := into.Get(key); !has {
				_ = into.SetKey(key, value) // it is a key of another dict already
			}
		}
	}
}

func fromScalar(node *yaml.Node) (starlark.Value, error) {
	switch node.ShortTag() {
	case "!!int", "!!float": // the library takes a very long integer for a float
		if whole, ok := new(big.Int).SetString(node.Value, 0); ok {
			return starlark.MakeBigInt(whole), nil
		}
		var number float64
		err := node.Decode(&number)
		return starlark.Float(number), err
	case "!!bool":
		return starlark.Bool(strings.EqualFold(node.Value, "true")), nil
	case "!!null":
		return starlark.None, nil
	}
	return starlark.String(node.Value), nil
}

func encodeYAML(a arguments) (starlark.Value, error) {
	var value starlark.Value
	if err := a.unpack("value", &value); err != nil {
		return nil, err
	}
	node, err := toNode(value, 0)
	if err != nil {
		return nil, a.errorf("%w", err)
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(node), encoder.Close())
	return starlark.String(text.String()), err
}

func toNode(value starlark.Value, depth int) (*yaml.Node, error) {
	if depth > maxDepth {
		return nil, errCycle
	}
	node := &yaml.Node{Kind: yaml.SequenceNode}
	var inner []starlark.Value
	switch value := value.(type) {
	case starlark.Int:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: value.String()}, nil
	case *starlark.Dict:
		node.Kind = yaml.MappingNode
		for key, field := range value.Entries() {
			inner = append(inner, key, field)
		}
	case starlark.Tuple:
		inner = value
	case *starlark.List:
		for item := range value.Elements() {
			inner = append(inner, item)
		}
	default:
		scalar, err := toTree(value, depth)
		if err != nil {
			return nil, err
		}
		err = node.Encode(scalar) // which quotes a string that any version of YAML would misread
		if token.In(node.Value) {
			node.Style = yaml.DoubleQuotedStyle // in which any value can take the token's place
		}
		if _, isFloat := scalar.(float64); isFloat && !strings.Contains(node.Value, ".") {
			// Without a point, it would be read as an integer, or by YAML 1.1 as text.
			digits, _, _ := strings.Cut(node.Value, "e")
			node.Tag, node.Value = "", digits+".0"+node.Value[len(digits):]
		}
		return node, err
	}
	for _, each := range inner {
		content, err := toNode(each, depth+1)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, content)
	}
	return node, nil
}

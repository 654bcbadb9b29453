package pipeline

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
)

// DecodeJSON reads one JSON value as a tree. Integers keep every digit.
func DecodeJSON(data []byte) (any, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var tree any
	if err := decoder.Decode(&tree); err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("more text follows the JSON value")
	}
	return resolveNumbers(tree), nil
}

func resolveNumbers(node any) any {
	switch node := node.(type) {
	case map[string]any:
		for key, value := range node {
			node[key] = resolveNumbers(value)
		}
	case []any:
		for i, value := range node {
			node[i] = resolveNumbers(value)
		}
	case json.Number:
		if whole, err := node.Int64(); err == nil {
			return whole
		}
		if number, err := node.Float64(); err == nil && strings.ContainsAny(string(node), ".eE") {
			return number
		}
	}
	return node
}

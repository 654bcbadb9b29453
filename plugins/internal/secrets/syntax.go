package secrets

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins/internal/secrets/token"
)

// A token needs no escaping, so an encoder that a plugin has called knew nothing of what the value needs.

// maxNesting bounds the work on texts within texts. Deeper ones get their values as they are.
const maxNesting = 3

// embed replaces the tokens in a text so that, if it is JSON, YAML or a URL, its reader gets the values.
// It reports false if a token was altered, or a value cannot stand where its token does.
func (v *Vault) embed(text string, nesting int) (string, bool) {
	plain, ok := v.substitute(text, asItIs, nesting)
	if !ok || nesting >= maxNesting {
		return plain, ok
	}
	if address, err := url.Parse(text); err == nil && address.User != nil && !token.In(address.Host) {
		if filled, err := url.Parse(plain); err != nil || filled.Host != address.Host {
			return v.substitute(text, forURL, nesting)
		}
	}
	wanted := scalarsOf(text)
	if wanted == nil {
		return plain, true
	}
	for i, scalar := range wanted {
		if token.In(scalar) {
			if wanted[i], ok = v.embed(scalar, nesting+1); !ok {
				return "", false
			}
		}
	}
	quoted, _ := v.substitute(text, forQuotes, nesting)
	for _, filled := range []string{plain, quoted} {
		if slices.Equal(scalarsOf(filled), wanted) && json.Valid([]byte(filled)) == json.Valid([]byte(text)) {
			return filled, true
		}
	}
	return "", false
}

func asItIs(value string) string { return value }

func forURL(value string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }

// forQuotes escapes for the double quotes of both JSON and YAML.
func forQuotes(value string) string {
	quoted, _ := pipeline.AppendJSON(nil, value) // a string always has a JSON form
	return string(quoted[1 : len(quoted)-1])
}

// scalarsOf returns the keys and values of a map or list in JSON or YAML, in order. It returns nil for any other
// text, and if a key has a token, as where a plugin has added lines to a whole file.
func scalarsOf(text string) (scalars []string) {
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil || len(document.Content) == 0 || len(document.Content[0].Content) == 0 {
		return nil
	}
	var walk func(*yaml.Node) bool
	walk = func(node *yaml.Node) bool {
		scalars = append(scalars, node.Value)
		for i, child := range node.Content {
			if node.Kind == yaml.MappingNode && i%2 == 0 && token.In(child.Value) || !walk(child) {
				return false
			}
		}
		return true
	}
	if !walk(&document) {
		return nil
	}
	return scalars
}

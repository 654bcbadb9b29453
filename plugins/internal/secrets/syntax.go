package secrets

import (
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins/internal/secrets/token"
)

// A token needs no escaping, so an encoder that a plugin has called knew nothing of what the value needs.

// maxNesting bounds the work on texts within texts. A deeper one is refused if it has a syntax to heed.
const maxNesting = 3

var (
	quotedText    = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"`)
	urlLogin      = regexp.MustCompile(`://[^/\s"'@]*@`)
	fitsLogin     = regexp.MustCompile(`^[\w.~!$&'()*+,;=:-]*$`)
	percentEscape = regexp.MustCompile(`%[[:xdigit:]]{2}`)
)

// embed replaces the tokens in a text so that a reader of JSON, YAML or a URL gets their values.
// It reports false if a token was altered, or if a value needs quotes or escapes whose syntax is not known.
func (v *Vault) embed(text string, nesting int) (string, bool) {
	if nesting >= maxNesting {
		filled, ok := v.substitute(text, asItIs, nesting)
		return filled, ok && !strings.ContainsAny(text, `"'@ `)
	}
	bare := func(text string) (string, bool) {
		return splice(text, urlLogin,
			func(login string) (string, bool) { return v.substitute(login, forLogin, nesting) },
			func(rest string) (string, bool) { return v.substitute(rest, asItIs, nesting) })
	}
	escaped := false
	filled, ok := splice(text, quotedText, func(quoted string) (string, bool) {
		filled, ok := bare(quoted)
		content, isJSON := unquote(quoted)
		if !ok || !isJSON {
			return filled, ok
		}
		wanted, ok := v.embed(content, nesting+1)
		if got, _ := unquote(filled); got == wanted {
			return filled, ok
		}
		escaped = true
		requoted, _ := pipeline.AppendJSON(nil, wanted) // which suits YAML too, and cannot fail on a string
		return string(requoted), ok
	}, bare)
	if !ok || json.Valid([]byte(filled)) {
		return filled, ok
	}
	wanted := scalarsOf(text)
	if wanted == nil {
		return filled, !escaped
	}
	for i, scalar := range wanted {
		if token.In(scalar) {
			if wanted[i], ok = v.embed(scalar, nesting+1); !ok {
				return "", false
			}
		}
	}
	return filled, slices.Equal(scalarsOf(filled), wanted)
}

// splice edits the matches of a pattern that have a token with inside, and the text between them with outside.
func splice(text string, pattern *regexp.Regexp, inside, outside func(string) (string, bool)) (string, bool) {
	var out strings.Builder
	done := 0
	for _, span := range pattern.FindAllStringIndex(text, -1) {
		if !token.In(text[span[0]:span[1]]) {
			continue
		}
		before, beforeOK := outside(text[done:span[0]])
		match, matchOK := inside(text[span[0]:span[1]])
		if !beforeOK || !matchOK {
			return "", false
		}
		out.WriteString(before + match)
		done = span[1]
	}
	rest, ok := outside(text[done:])
	return out.String() + rest, ok
}

func unquote(quoted string) (content string, isJSON bool) {
	isJSON = json.Unmarshal([]byte(quoted), &content) == nil
	return content, isJSON
}

func asItIs(value string) (string, bool) { return value, true }

// forLogin leaves a colon, since a value may be a whole USER:PASSWORD. It refuses one that may be escaped already.
func forLogin(value string) (string, bool) {
	if fitsLogin.MatchString(value) {
		return value, true
	}
	return strings.NewReplacer("+", "%20", "%3A", ":").Replace(url.QueryEscape(value)), !percentEscape.MatchString(value)
}

// scalarsOf returns the keys and values of YAML's maps and lists, in order. It returns nil for any other
// text, and if a key without quotes has a token, as where a plugin has added lines to a whole file.
func scalarsOf(text string) (scalars []string) {
	var walk func(*yaml.Node) bool
	walk = func(node *yaml.Node) bool {
		scalars = append(scalars, node.Value)
		for i, child := range node.Content {
			isBareKey := node.Kind == yaml.MappingNode && i%2 == 0 && child.Style == 0
			isBareDocument := node.Kind == yaml.DocumentNode && child.Value != ""
			if isBareDocument || isBareKey && token.In(child.Value) || !walk(child) {
				return false
			}
		}
		return true
	}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return scalars
		} else if err != nil || !walk(&document) {
			return nil
		}
	}
}

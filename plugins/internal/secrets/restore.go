package secrets

import (
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"davit.dev/davit/internal/redact"
	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins/internal/secrets/token"
)

// tokenOrBase64 finds tokens and stretches of base64. Letters before a token are matched with
// it, or they would pass for base64 together with its first word.
var tokenOrBase64 = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[A-Za-z0-9+/]*?(` + token.Prefix + `\d{8})|[A-Za-z0-9+/]{36,}={0,2}`)
})

// restore puts real values into a Secret's data, and refuses a token anywhere else.
func (v *Vault) restore(obj *pipeline.Object) (*pipeline.Object, error) {
	rest := obj.Tree()
	if isSecret(obj) {
		rest = maps.Clone(rest)
		delete(rest, "data")
		delete(rest, "stringData")
	}
	if path, found := findToken(rest); found {
		return nil, fmt.Errorf("put a Secret's value in %s, but without the secrets grant one can go only in a Secret's data", path)
	}
	if !isSecret(obj) {
		return obj, nil
	}
	tree := cloneSections(obj)
	var err error
	for _, each := range redact.Values(obj) {
		text := each.Plain
		if each.Section == redact.Data {
			text = each.Encoded
		}
		if !token.In(text) && !token.In(each.Plain) && !token.In(each.Key) && !token.IsCut(each.Plain) {
			continue
		}
		path := pipeline.Path{each.Section, each.Key}
		restored, ok := v.restoreValue(each)
		switch {
		case !ok || token.In(each.Key) || token.IsCut(each.Plain):
			err = fmt.Errorf("altered the token of a Secret's value in %s, or put it where that value would need other quotes or escapes; "+
				"to compute with a value it needs the secrets grant", path)
		case !utf8.ValidString(restored):
			err = fmt.Errorf("put a binary Secret value in %s, which holds only text", path)
		}
		setValue(tree, each.Section, each.Key, restored)
	}
	return pipeline.NewObject(tree, pipeline.Source{}), err
}

func (v *Vault) restoreValue(each redact.Value) (string, bool) {
	if each.Section != redact.Data {
		return v.embed(each.Plain, 0)
	}
	if whole, ok := v.lookUp(each.Plain); ok {
		return whole.encoded, true
	}
	plain, ok := v.embed(each.Plain, 0)
	return encode(plain), ok
}

func (v *Vault) lookUp(text string) (value, bool) {
	digits, isToken := strings.CutPrefix(text, token.Prefix)
	number, err := strconv.Atoi(digits)
	found, known := v.values[number]
	return found, isToken && len(digits) == token.Digits && err == nil && known
}

// substitute replaces the tokens in a text, also inside stretches of base64, such as the
// "auth" of a Docker config. It reports false if some trace of a token cannot be resolved.
func (v *Vault) substitute(text string, escape func(string) (string, bool), nesting int) (string, bool) {
	var out strings.Builder
	done := 0
	for _, span := range tokenOrBase64().FindAllStringSubmatchIndex(text, -1) {
		if span[2] >= 0 {
			span = span[2:]
		}
		match := text[span[0]:span[1]]
		if !token.In(match) {
			continue
		}
		whole, ok := v.lookUp(match)
		replacement, fits := escape(whole.plain)
		if decoded, err := base64.StdEncoding.DecodeString(match); err == nil && token.In(string(decoded)) {
			replacement, ok = v.embed(string(decoded), nesting+1)
			replacement = encode(replacement)
		}
		if !ok || !fits || token.In(text[done:span[0]]) {
			return "", false
		}
		out.WriteString(text[done:span[0]] + replacement)
		done = span[1]
	}
	return out.String() + text[done:], !token.In(text[done:])
}

// findToken returns a path at which a tree holds a token, in a value or a key.
func findToken(node any) (pipeline.Path, bool) {
	switch node := node.(type) {
	case string:
		return nil, token.In(node)
	case []any:
		for i, item := range node {
			if path, found := findToken(item); found {
				return append(pipeline.Path{i}, path...), true
			}
		}
	case map[string]any:
		for key, item := range node {
			if path, found := findToken(item); found || token.In(key) {
				return append(pipeline.Path{key}, path...), true
			}
		}
	}
	return nil, false
}

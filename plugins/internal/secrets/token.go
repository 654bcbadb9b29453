package secrets

import (
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"davit.dev/davit/internal/redact"
	"davit.dev/davit/pipeline"
)

// A token is 27 bytes, so its base64 has no padding and splices cleanly.
const (
	tokenPrefix = "davit-secret-token-"
	tokenDigits = 8
	tokenCount  = 100_000_000
)

func token(number int) string { return fmt.Sprintf("%s%0*d", tokenPrefix, tokenDigits, number) }

// traces are what a token leaves in a text: itself, or its base64 at any of three alignments.
var traces = []string{tokenPrefix, encode(tokenPrefix[:15]), encode(tokenPrefix[1:16]), encode(tokenPrefix[2:17])}

// tokenOrBase64 finds tokens and stretches of base64. Letters before a token are matched with
// it, or they would pass for base64 together with its first word.
var tokenOrBase64 = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[A-Za-z0-9+/]*?(` + tokenPrefix + `\d{8})|[A-Za-z0-9+/]{36,}={0,2}`)
})

// respelled finds a token whose case or hyphens a plugin has changed.
var respelled = regexp.MustCompile(`(?i)davit[\W_]*secret[\W_]*token[\W_]*\d{8}`)

// HasToken reports whether a text holds a token, or what is left of one.
func HasToken(text string) bool {
	mayBeRespelled := strings.Contains(text, "avit") || strings.Contains(text, "AVIT")
	return mayBeRespelled && respelled.MatchString(text) ||
		slices.ContainsFunc(traces, func(trace string) bool { return strings.Contains(text, trace) })
}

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
		if !HasToken(text) && !HasToken(each.Plain) && !HasToken(each.Key) {
			continue
		}
		path := pipeline.Path{each.Section, each.Key}
		restored, ok := v.restoreValue(each)
		switch {
		case !ok || HasToken(each.Key):
			err = fmt.Errorf("altered the token of a Secret's value in %s, or put it where that value would need other quotes; "+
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
	digits, isToken := strings.CutPrefix(text, tokenPrefix)
	number, err := strconv.Atoi(digits)
	found, known := v.values[number]
	return found, isToken && len(digits) == tokenDigits && err == nil && known
}

// substitute replaces the tokens in a text, also inside stretches of base64, such as the
// "auth" of a Docker config. It reports false if some trace of a token cannot be resolved.
func (v *Vault) substitute(text string, escape func(string) string, nesting int) (string, bool) {
	var out strings.Builder
	done := 0
	for _, span := range tokenOrBase64().FindAllStringSubmatchIndex(text, -1) {
		if span[2] >= 0 {
			span = span[2:]
		}
		match := text[span[0]:span[1]]
		if !HasToken(match) {
			continue
		}
		whole, ok := v.lookUp(match)
		replacement := escape(whole.plain)
		if decoded, err := base64.StdEncoding.DecodeString(match); err == nil && strings.Contains(string(decoded), tokenPrefix) {
			replacement, ok = v.embed(string(decoded), nesting+1)
			replacement = encode(replacement)
		}
		if !ok || HasToken(text[done:span[0]]) {
			return "", false
		}
		out.WriteString(text[done:span[0]] + replacement)
		done = span[1]
	}
	return out.String() + text[done:], !HasToken(text[done:])
}

// findToken returns a path at which a tree holds a token, in a value or a key.
func findToken(node any) (pipeline.Path, bool) {
	switch node := node.(type) {
	case string:
		return nil, HasToken(node)
	case []any:
		for i, item := range node {
			if path, found := findToken(item); found {
				return append(pipeline.Path{i}, path...), true
			}
		}
	case map[string]any:
		for key, item := range node {
			if path, found := findToken(item); found || HasToken(key) {
				return append(pipeline.Path{key}, path...), true
			}
		}
	}
	return nil, false
}

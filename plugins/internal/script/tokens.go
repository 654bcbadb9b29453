package script

import (
	"errors"
	"iter"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"davit.dev/davit/plugins/internal/secrets/token"
)

// A token can be moved, built into a text, and told from the other token of its key. Any other question about it, or
// about a text that holds it, would get an answer that is not its value's. This file tells those questions; guard.go
// refuses them.

var errToken = errors.New(`this is the token that stands for a Secret's value, and not that value; ` +
	`leave those alone, or the script needs the secrets grant: add "grants": ["secrets"] to its plugin dict`)

// seesValues is set for a call with the secrets grant. It needs no lock, since a sandbox makes one call at a time.
var seesValues bool

func hasToken(text string) bool { return !seesValues && token.In(text) }

func textOf(value starlark.Value) string {
	text, _ := starlark.AsString(value)
	return text
}

func isTextWithToken(value starlark.Value) bool { return hasToken(textOf(value)) }

// isKeyWithToken looks into a tuple too.
func isKeyWithToken(value starlark.Value) bool {
	if parts, ok := value.(starlark.Tuple); ok {
		return slices.ContainsFunc(parts, isKeyWithToken)
	}
	return isTextWithToken(value)
}

// readsAToken is for a function that looks into all its texts.
func readsAToken(arguments []starlark.Value) bool {
	return slices.ContainsFunc(arguments, isTextWithToken)
}

// replacesInAToken lets a template be filled with one token after the other. Any other replacing, such as to
// escape a character, is meant for the values too.
func replacesInAToken(text, old, replacement string) bool {
	return hasToken(old) || hasToken(text) && (token.Is(text) || !hasToken(replacement))
}

// makesATokenAMember is for the functions of sets, which take members or collections of them.
func makesATokenAMember(arguments []starlark.Value) bool {
	return slices.ContainsFunc(arguments, func(each starlark.Value) bool { return isKeyWithToken(each) || anyItem(each, isKeyWithToken) })
}

// makesATokenAKey is for the functions that take a list of pairs.
func makesATokenAKey(arguments []starlark.Value) bool {
	return len(arguments) > 0 && anyItem(arguments[0], func(item starlark.Value) bool {
		pair, ok := item.(starlark.Indexable)
		return ok && pair.Len() == 2 && isKeyWithToken(pair.Index(0))
	})
}

// anyItem searches a list or a tuple. No other collection can have a token as an item.
func anyItem(collection starlark.Value, holds func(starlark.Value) bool) bool {
	if kind := collection.Type(); kind == "list" || kind == "tuple" {
		for item := range starlark.Elements(collection.(starlark.Iterable)) {
			if holds(item) {
				return true
			}
		}
	}
	return false
}

// misusesAMethod reports whether a method of the language's own types would be misled by a token.
func misusesAMethod(receiver starlark.Value, method string, arguments []starlark.Value) bool {
	switch receiver := receiver.(type) {
	case starlark.String:
		switch {
		case method == "join":
			return false
		case method == "format":
			return hasToken(string(receiver))
		case method == "replace" && len(arguments) > 1:
			return replacesInAToken(string(receiver), textOf(arguments[0]), textOf(arguments[1]))
		case method == "startswith" && len(arguments) == 1 && token.IsCut(textOf(arguments[0])):
			return false // This is the way to tell a token.
		}
		return hasToken(string(receiver)) || slices.ContainsFunc(arguments, isKeyWithToken)
	case *starlark.List:
		return (method == "index" || method == "remove") && len(arguments) > 0 && missesAToken(arguments[0], receiver)
	case *starlark.Dict:
		if method == "update" {
			return makesATokenAKey(arguments)
		}
		return len(arguments) > 0 && isKeyWithToken(arguments[0])
	case *starlark.Set:
		return makesATokenAMember(arguments)
	}
	return false
}

// missesAToken reports whether "wanted in collection" may come out otherwise for the real values.
func missesAToken(wanted, collection starlark.Value) bool {
	switch collection := collection.(type) {
	case starlark.String:
		part, whole := textOf(wanted), string(collection)
		return part != whole && part != "" && !token.IsCut(part) && (hasToken(part) || hasToken(whole))
	case *starlark.Dict, *starlark.Set:
		return isKeyWithToken(wanted)
	}
	return anyItem(collection, func(item starlark.Value) bool { return likeness(wanted, item, false, maxDepth) == unknown })
}

// comparesAToken reports whether a comparison may come out otherwise for the real values.
func comparesAToken(operator syntax.Token, left, right starlark.Value) bool {
	return likeness(left, right, operator != syntax.EQL && operator != syntax.NEQ, maxDepth) == unknown
}

// verdict is what two values are once their tokens are put back.
type verdict int

const (
	same verdict = iota
	different
	unknown
)

// likeness goes by the first difference for an order. Otherwise any sure difference decides.
func likeness(left, right starlark.Value, forOrder bool, depth int) verdict {
	kind := left.Type()
	switch {
	case kind == right.Type() && kind == "string":
		return textLikeness(textOf(left), textOf(right), forOrder)
	case kind != right.Type() || kind != "dict" && kind != "list" && kind != "tuple":
		if equal, _ := starlark.Equal(left, right); equal {
			return same
		}
		return different
	case depth == 0, !forOrder && starlark.Len(left) != starlark.Len(right):
		return different
	}
	result := same
	for a, b := range pairs(left, right) {
		switch inner := likeness(a, b, forOrder, depth-1); {
		case inner == different, inner == unknown && forOrder:
			return inner
		case inner == unknown:
			result = unknown
		}
	}
	if result == same && starlark.Len(left) != starlark.Len(right) {
		return different
	}
	return result
}

func textLikeness(a, b string, forOrder bool) verdict {
	if a == b {
		return same
	}
	if a == "" || b == "" || !hasToken(a) && !hasToken(b) || !forOrder && token.OfOneKey(a, b) {
		return different
	}
	a, _, _ = strings.Cut(a, token.Prefix)
	b, _, _ = strings.Cut(b, token.Prefix)
	if hasToken(a) || hasToken(b) || strings.HasPrefix(a, b) || strings.HasPrefix(b, a) {
		return unknown
	}
	return different // before either token
}

// pairs yields what two lists or tuples have at one index, or two dicts under one key. None stands for a missing key.
func pairs(left, right starlark.Value) iter.Seq2[starlark.Value, starlark.Value] {
	return func(yield func(a, b starlark.Value) bool) {
		if fields, isDict := left.(*starlark.Dict); isDict {
			for key, field := range fields.Entries() {
				if other, _, _ := right.(*starlark.Dict).Get(key); !yield(field, other) {
					return
				}
			}
			return
		}
		a, b := left.(starlark.Indexable), right.(starlark.Indexable)
		for i := range min(a.Len(), b.Len()) {
			if !yield(a.Index(i), b.Index(i)) {
				return
			}
		}
	}
}

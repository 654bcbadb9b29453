package script

import (
	"errors"
	"iter"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"davit.dev/davit/plugins/internal/secrets/token"
)

// A token can be moved, built into a text, and told from the other token of its key. Any other question about it, or
// about a text that holds it, would get an answer that is not its value's. This file tells those questions; guard.go
// refuses them.

var errToken = errors.New(`this is the token that stands for a Secret's value, and not that value; ` +
	`leave those alone, or the script needs the secrets grant: add "grants": ["secrets"] to its plugin dict`)

func textOf(value starlark.Value) string {
	text, _ := starlark.AsString(value)
	return text
}

func isToken(value starlark.Value) bool { return token.Is(textOf(value)) }

func textHoldsAToken(value starlark.Value) bool { return token.In(textOf(value)) }

// holdsAToken looks into a tuple too, which can be a key.
func holdsAToken(value starlark.Value) bool {
	if parts, ok := value.(starlark.Tuple); ok {
		return readsAToken(parts)
	}
	return textHoldsAToken(value)
}

func measuresAToken(arguments []starlark.Value) bool {
	return slices.ContainsFunc(arguments, textHoldsAToken)
}

// readsAToken is for a function that looks into all its arguments.
func readsAToken(arguments []starlark.Value) bool { return slices.ContainsFunc(arguments, holdsAToken) }

// decodesAToken lets a text with tokens in it be decoded, which only moves them.
func decodesAToken(arguments []starlark.Value) bool { return slices.ContainsFunc(arguments, isToken) }

// substitutesInAToken lets a template be filled in one token after the other. The arguments are those of re.sub.
func substitutesInAToken(arguments []starlark.Value) bool {
	return len(arguments) > 2 && (holdsAToken(arguments[0]) || isToken(arguments[2]))
}

// makesATokenAMember is for the functions of sets, which take members or collections of them.
func makesATokenAMember(arguments []starlark.Value) bool {
	return readsAToken(arguments) || slices.ContainsFunc(arguments, func(each starlark.Value) bool { return anyItem(each, holdsAToken) })
}

// makesATokenAKey is for the functions that take a list of pairs.
func makesATokenAKey(arguments []starlark.Value) bool {
	return len(arguments) > 0 && anyItem(arguments[0], func(item starlark.Value) bool {
		pair, ok := item.(starlark.Indexable)
		return ok && pair.Len() == 2 && holdsAToken(pair.Index(0))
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
	first := arguments[:min(1, len(arguments))]
	switch receiver.(type) {
	case starlark.String:
		switch {
		case method == "join":
			return false
		case method == "format":
			return isToken(receiver)
		case method == "replace":
			return isToken(receiver) || readsAToken(first)
		case method == "startswith" && len(arguments) == 1 && token.IsCut(textOf(arguments[0])):
			return false // This is the way to tell a token.
		}
		return holdsAToken(receiver) || readsAToken(arguments)
	case *starlark.List:
		return (method == "index" || method == "remove") && len(first) > 0 && missesAToken(first[0], receiver)
	case *starlark.Dict:
		return readsAToken(first) || makesATokenAKey(first)
	case *starlark.Set:
		return makesATokenAMember(arguments)
	}
	return false
}

// missesAToken reports whether "wanted in collection" may come out otherwise for the real values.
func missesAToken(wanted, collection starlark.Value) bool {
	switch collection := collection.(type) {
	case starlark.String:
		text := textOf(wanted)
		return holdsAToken(wanted) && wanted != collection || holdsAToken(collection) && text != "" && wanted != collection && !token.IsCut(text)
	case *starlark.Dict, *starlark.Set:
		return holdsAToken(wanted)
	}
	return anyItem(collection, func(item starlark.Value) bool { return comparesAToken(syntax.EQL, wanted, item, maxDepth) })
}

// comparesAToken reports whether a comparison may come out otherwise for the real values. It goes by the first
// difference, so the items of a Secret can be sorted by their keys.
func comparesAToken(operator syntax.Token, left, right starlark.Value, depth int) bool {
	if depth < 1 || left.Type() != right.Type() {
		return false
	}
	if a, ok := left.(starlark.String); ok {
		a, b := string(a), textOf(right)
		isTrue := a == b || a == "" || b == "" || (operator == syntax.EQL || operator == syntax.NEQ) && token.OfOneKey(a, b)
		return !isTrue && (token.In(a) || token.In(b))
	}
	for a, b := range pairs(left, right) {
		if same, _ := starlark.EqualDepth(a, b, depth-1); !same {
			return comparesAToken(operator, a, b, depth-1)
		}
	}
	return false
}

// pairs yields what two lists or tuples have at one index, or two dicts under one key. None stands for a missing key.
func pairs(left, right starlark.Value) iter.Seq2[starlark.Value, starlark.Value] {
	return func(yield func(a, b starlark.Value) bool) {
		switch left := left.(type) {
		case *starlark.Dict:
			for key, field := range left.Entries() {
				if other, _, _ := right.(*starlark.Dict).Get(key); !yield(field, other) {
					return
				}
			}
		case *starlark.List, starlark.Tuple:
			a, b := left.(starlark.Indexable), right.(starlark.Indexable)
			for i := range min(a.Len(), b.Len()) {
				if !yield(a.Index(i), b.Index(i)) {
					return
				}
			}
		}
	}
}

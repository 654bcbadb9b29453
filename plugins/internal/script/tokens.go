package script

import (
	"errors"
	"fmt"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"davit.dev/davit/plugins/internal/secrets/token"
)

// A token can be moved and built into a text. To measure it or take it apart says nothing about its value, so that is refused.

// cutName cannot be written in a script.
const cutName = "<cut>"

var errToken = errors.New(`this is the token that stands for a Secret's value, and not that value; ` +
	`leave the values of Secrets alone, or add "grants": ["secrets"] to the script's plugin dict`)

// cuttingMethods are those of a string that take it apart.
var cuttingMethods = []string{
	"split", "rsplit", "splitlines", "partition", "rpartition", "replace", "strip", "lstrip", "rstrip",
	"removeprefix", "removesuffix", "elems", "elem_ords", "codepoints", "codepoint_ords",
}

// refusingTokens returns a builtin that fails if the argument at a position is a token.
func refusingTokens(position int, function starlark.Value) *starlark.Builtin {
	inner, _ := function.(*starlark.Builtin)
	return starlark.NewBuiltin(inner.Name(), func(
		thread *starlark.Thread, _ *starlark.Builtin, positional starlark.Tuple, named []starlark.Tuple,
	) (starlark.Value, error) {
		if position < len(positional) && isToken(positional[position]) {
			return nil, fmt.Errorf("%s: %w", inner.Name(), errToken)
		}
		return inner.CallInternal(thread, positional, named)
	})
}

func isToken(value starlark.Value) bool {
	text, _ := starlark.AsString(value)
	return token.Is(text)
}

// cut returns its argument, unless that is a token.
var cut = builtin(cutName, func(a arguments) (starlark.Value, error) {
	if isToken(a.positional[0]) {
		return nil, errToken
	}
	return a.positional[0], nil
})

// guardCuts passes all that a script slices or takes apart through cut. The language has no other way to step in there.
func guardCuts(tree *syntax.File) {
	guarded := func(operand syntax.Expr, at syntax.Position) syntax.Expr {
		return &syntax.CallExpr{Fn: &syntax.Ident{NamePos: at, Name: cutName}, Args: []syntax.Expr{operand}, Lparen: at, Rparen: at}
	}
	syntax.Walk(tree, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.SliceExpr:
			n.X = guarded(n.X, n.Lbrack)
		case *syntax.DotExpr:
			if slices.Contains(cuttingMethods, n.Name.Name) {
				n.X = guarded(n.X, n.Dot)
			}
		}
		return true
	})
}

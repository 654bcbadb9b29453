package script

import (
	"errors"
	"fmt"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"davit.dev/davit/plugins/internal/secrets/token"
)

// A token can be moved, built into a text, and told from other tokens. To measure it, test it or take it apart says
// nothing about its value, so that is refused.

// These cannot be written in a script.
const (
	inspectName = "<inspect>"
	compareName = "<compare>"
)

var errToken = errors.New(`this is the token that stands for a Secret's value, and not that value; ` +
	`leave those alone, or the script needs the secrets grant: add "grants": ["secrets"] to its plugin dict`)

// refusing returns a builtin that fails if misuses holds for its arguments, in the order in which they are written.
func refusing(misuses func([]starlark.Value) bool, function starlark.Value) *starlark.Builtin {
	inner, _ := function.(*starlark.Builtin)
	return starlark.NewBuiltin(inner.Name(), func(
		thread *starlark.Thread, _ *starlark.Builtin, positional starlark.Tuple, named []starlark.Tuple,
	) (starlark.Value, error) {
		all := slices.Clip(positional)
		for _, pair := range named {
			all = append(all, pair[1])
		}
		if misuses(all) {
			return nil, fmt.Errorf("%s: %w", inner.Name(), errToken)
		}
		return inner.CallInternal(thread, positional, named)
	})
}

func textOf(value starlark.Value) string {
	text, _ := starlark.AsString(value)
	return text
}

func isToken(value starlark.Value) bool { return token.Is(textOf(value)) }

func takesAToken(values []starlark.Value) bool { return slices.ContainsFunc(values, isToken) }

// searchesAToken lets a token be the replacement in re.sub.
func searchesAToken(values []starlark.Value) bool { return len(values) > 2 && isToken(values[2]) }

func measuresAToken(values []starlark.Value) bool {
	return slices.ContainsFunc(values, func(value starlark.Value) bool { return token.In(textOf(value)) })
}

// testsAToken reports whether a token meets a text that is about its value. One that is empty, or spells a token, is not.
func testsAToken(values []starlark.Value) bool {
	return takesAToken(values) && slices.ContainsFunc(values, func(value starlark.Value) bool {
		text := textOf(value)
		return text != "" && !token.In(text) && !token.IsCut(text)
	})
}

// inspect returns its argument, unless that is a token.
var inspect = builtin(inspectName, func(a arguments) (starlark.Value, error) {
	if isToken(a.positional[0]) {
		return nil, errToken
	}
	return a.positional[0], nil
})

// compare takes two operands and an operator, and returns 1 if the comparison holds.
var compare = builtin(compareName, func(a arguments) (starlark.Value, error) {
	left, right := a.positional[0], a.positional[1]
	number, _ := starlark.AsInt32(a.positional[2])
	operator := syntax.Token(number) //nolint:gosec // guardTokens has written it.
	searches := operator == syntax.IN || operator == syntax.NOT_IN
	operands := []starlark.Value{left, right}
	// A dict or set is not walked for every key that is looked up in it, and a range never.
	isList, isKeyed := right.Type() == "list" || right.Type() == "tuple", right.Type() == "dict" || right.Type() == "set"
	if items, ok := right.(starlark.Iterable); ok && searches && (isList || isKeyed && isToken(left)) {
		operands = slices.AppendSeq(operands, starlark.Elements(items))
	}
	if testsAToken(operands) {
		return nil, errToken
	}
	var holds bool
	var err error
	if searches {
		var found starlark.Value
		found, err = starlark.Binary(operator, left, right)
		holds = found == starlark.True
	} else {
		holds, err = starlark.Compare(operator, left, right)
	}
	if holds {
		return starlark.MakeInt(1), err
	}
	return starlark.MakeInt(0), err
})

// guardTokens passes what a script compares through compare, and what it slices or calls a string's method on through
// inspect. The language has no other way to step in there.
func guardTokens(tree *syntax.File) {
	call := func(name string, at syntax.Position, arguments ...syntax.Expr) syntax.Expr {
		return &syntax.CallExpr{Fn: &syntax.Ident{NamePos: at, Name: name}, Args: arguments, Lparen: at, Rparen: at}
	}
	number := func(value int64, at syntax.Position) syntax.Expr {
		return &syntax.Literal{Token: syntax.INT, TokenPos: at, Value: value}
	}
	methods := starlark.String("").AttrNames()
	syntax.Walk(tree, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.SliceExpr:
			n.X = call(inspectName, n.Lbrack, n.X)
		case *syntax.CallExpr:
			if method, ok := n.Fn.(*syntax.DotExpr); ok && slices.Contains(methods, method.Name.Name) && !asksForAToken(method, n.Args) {
				method.X = call(inspectName, method.Dot, method.X)
			}
		case *syntax.BinaryExpr:
			switch n.Op { //nolint:exhaustive // The others compare nothing.
			case syntax.EQL, syntax.NEQ, syntax.LT, syntax.LE, syntax.GT, syntax.GE, syntax.IN, syntax.NOT_IN:
				n.X = call(compareName, n.OpPos, n.X, n.Y, number(int64(n.Op), n.OpPos))
				n.Op, n.Y = syntax.EQL, number(1, n.OpPos)
			}
		}
		return true
	})
}

// asksForAToken reports whether a call is the way to tell a token: startswith("davit-secret-token-").
func asksForAToken(method *syntax.DotExpr, arguments []syntax.Expr) bool {
	if method.Name.Name != "startswith" || len(arguments) != 1 {
		return false
	}
	literal, _ := arguments[0].(*syntax.Literal)
	return literal != nil && token.IsCut(fmt.Sprint(literal.Value))
}

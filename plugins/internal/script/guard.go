package script

import (
	"fmt"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// These cannot be written in a script.
const (
	inspectName = "<inspect>"
	keyName     = "<key>"
	compareName = "<compare>"
	methodsName = "<methods>"

	containerName = "<container>"
	indexName     = "<index>"
)

// guardTokens passes all that can look into a text through a function of this file: slices, indexes, keys, methods,
// formats and comparisons. The language has no other way to step in there.
func guardTokens(tree *syntax.File) {
	call := func(name string, at syntax.Position, arguments ...syntax.Expr) syntax.Expr {
		return &syntax.CallExpr{Fn: &syntax.Ident{NamePos: at, Name: name}, Args: arguments, Lparen: at, Rparen: at}
	}
	guarded := func(name string, operand syntax.Expr, at syntax.Position) syntax.Expr {
		if _, isLiteral := operand.(*syntax.Literal); isLiteral {
			return operand
		}
		return call(name, at, operand)
	}
	number := func(value int64, at syntax.Position) syntax.Expr {
		return &syntax.Literal{Token: syntax.INT, TokenPos: at, Value: value}
	}
	var methods []string
	for _, kind := range []starlark.HasAttrs{starlark.String(""), new(starlark.List), new(starlark.Dict), new(starlark.Set)} {
		methods = append(methods, kind.AttrNames()...)
	}
	replaceStatements(tree, spellOutFormat)
	syntax.Walk(tree, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.SliceExpr:
			n.X = guarded(inspectName, n.X, n.Lbrack)
		case *syntax.IndexExpr:
			if key, ok := n.Y.(*syntax.Literal); !ok || key.Token != syntax.STRING { // which no text takes
				n.X, n.Y = guarded(inspectName, n.X, n.Lbrack), guarded(keyName, n.Y, n.Lbrack)
			}
		case *syntax.DictEntry:
			n.Key = guarded(keyName, n.Key, n.Colon)
		case *syntax.DotExpr:
			if slices.Contains(methods, n.Name.Name) {
				n.X = call(methodsName, n.Dot, n.X)
			}
		case *syntax.BinaryExpr:
			switch n.Op { //nolint:exhaustive // The others look into no text.
			case syntax.PERCENT:
				n.X = guarded(inspectName, n.X, n.OpPos)
			case syntax.EQL, syntax.NEQ, syntax.LT, syntax.LE, syntax.GT, syntax.GE, syntax.IN, syntax.NOT_IN:
				n.X = call(compareName, n.OpPos, n.X, n.Y, number(int64(n.Op), n.OpPos))
				n.Op, n.Y = syntax.EQL, number(1, n.OpPos)
			}
		}
		return true
	})
}

// spellOutFormat turns "a[b] %= c" into "a[b] = a[b] % c", whose % can be guarded. a and b are still evaluated once.
func spellOutFormat(statement syntax.Stmt) (all []syntax.Stmt) {
	assignment, ok := statement.(*syntax.AssignStmt)
	if !ok || assignment.Op != syntax.PERCENT_EQ {
		return []syntax.Stmt{statement}
	}
	at := assignment.OpPos
	hold := func(name string, value syntax.Expr) syntax.Expr {
		variable := &syntax.Ident{NamePos: at, Name: name}
		all = append(all, &syntax.AssignStmt{LHS: variable, OpPos: at, Op: syntax.EQ, RHS: value})
		return variable
	}
	if item, ok := withoutParentheses(assignment.LHS).(*syntax.IndexExpr); ok {
		item.X, item.Y = hold(containerName, item.X), hold(indexName, item.Y)
	}
	assignment.Op, assignment.RHS = syntax.EQ, &syntax.BinaryExpr{X: assignment.LHS, OpPos: at, Op: syntax.PERCENT, Y: assignment.RHS}
	return append(all, assignment)
}

func withoutParentheses(expression syntax.Expr) syntax.Expr {
	if outer, ok := expression.(*syntax.ParenExpr); ok {
		return withoutParentheses(outer.X)
	}
	return expression
}

// guards are the functions that guardTokens calls, and guarded twins of those of the language.
func guards() starlark.StringDict {
	all := starlark.StringDict{
		inspectName: passing(inspectName, isTextWithToken),
		keyName:     passing(keyName, isKeyWithToken),
		compareName: builtin(compareName, compare),
		methodsName: builtin(methodsName, func(a arguments) (starlark.Value, error) { return guardMethods(a.positional[0]), nil }),
		"getattr":   wrap(starlark.Universe["getattr"], guardAttribute),
		"set":       refusing(makesATokenAMember, starlark.Universe["set"]),
		"dict":      refusing(makesATokenAKey, starlark.Universe["dict"]),
	}
	for _, name := range []string{"bytes", "float", "hash", "int", "len", "ord"} {
		all[name] = refusing(readsAToken, starlark.Universe[name])
	}
	for _, name := range []string{"max", "min", "sorted"} {
		all[name] = wrap(starlark.Universe[name], guardOrder)
	}
	return all
}

// passing makes a function that returns its argument, unless that is refused.
func passing(name string, refused func(starlark.Value) bool) *starlark.Builtin {
	return builtin(name, func(a arguments) (starlark.Value, error) {
		if refused(a.positional[0]) {
			return nil, errToken
		}
		return a.positional[0], nil
	})
}

// wrap returns a builtin whose arguments go through before.
func wrap(function starlark.Value, before func(*arguments) error) *starlark.Builtin {
	inner, _ := function.(*starlark.Builtin)
	return starlark.NewBuiltin(inner.Name(), func(
		thread *starlark.Thread, _ *starlark.Builtin, positional starlark.Tuple, named []starlark.Tuple,
	) (starlark.Value, error) {
		a := arguments{inner.Name(), positional, named}
		if err := before(&a); err != nil {
			return nil, fmt.Errorf("%s: %w", a.name, err)
		}
		return inner.CallInternal(thread, a.positional, a.named)
	})
}

// refusing returns a builtin that fails if misuses holds for its arguments.
func refusing(misuses func([]starlark.Value) bool, function starlark.Value) *starlark.Builtin {
	return wrap(function, func(a *arguments) error {
		all := slices.Clip(a.positional)
		for _, pair := range a.named {
			all = append(all, pair[1])
		}
		if misuses(all) {
			return errToken
		}
		return nil
	})
}

// withGuardedMethods stands in for a value only until one of its methods is taken.
type withGuardedMethods struct{ starlark.HasAttrs }

func guardMethods(value starlark.Value) starlark.Value {
	switch value.(type) {
	case starlark.String, *starlark.List, *starlark.Dict, *starlark.Set:
		return withGuardedMethods{value.(starlark.HasAttrs)}
	}
	return value
}

func (v withGuardedMethods) Attr(name string) (starlark.Value, error) {
	method, err := v.HasAttrs.Attr(name)
	if method == nil {
		return nil, err
	}
	return wrap(method, func(a *arguments) error {
		if misusesAMethod(v.HasAttrs, name, a.positional) {
			return errToken
		}
		return nil
	}), nil
}

func guardAttribute(a *arguments) error {
	if len(a.positional) > 0 {
		a.positional = append(starlark.Tuple{guardMethods(a.positional[0])}, a.positional[1:]...)
	}
	return nil
}

// compare takes two operands and an operator, and returns 1 if the comparison holds.
func compare(a arguments) (starlark.Value, error) {
	number, _ := starlark.AsInt32(a.positional[2])
	holds, err := guardedCompare(syntax.Token(number), a.positional[0], a.positional[1]) //nolint:gosec // guardTokens has written it.
	if holds {
		return starlark.MakeInt(1), err
	}
	return starlark.MakeInt(0), err
}

func guardedCompare(operator syntax.Token, left, right starlark.Value) (bool, error) {
	if operator != syntax.IN && operator != syntax.NOT_IN {
		if comparesAToken(operator, left, right) {
			return false, errToken
		}
		return starlark.Compare(operator, left, right)
	}
	if missesAToken(left, right) {
		return false, errToken
	}
	found, err := starlark.Binary(operator, left, right)
	return found == starlark.True, err
}

// sortKey is what sorted, min and max compare in place of a value.
type sortKey struct{ starlark.Value }

func (sortKey) Type() string { return "key" }

func (k sortKey) CompareSameType(operator syntax.Token, other starlark.Value, _ int) (bool, error) {
	return guardedCompare(operator, k.Value, other.(sortKey).Value)
}

// guardOrder gives a call of sorted, min or max a key function that returns a sortKey.
func guardOrder(a *arguments) error {
	a.named = slices.Clone(a.named)
	if a.name == "sorted" && len(a.positional) > 1 && len(a.positional) <= 3 {
		for i, value := range a.positional[1:] {
			a.named = append(a.named, starlark.Tuple{[]starlark.String{"key", "reverse"}[i], value})
		}
		a.positional = a.positional[:1]
	}
	var own starlark.Value
	if i := slices.IndexFunc(a.named, func(pair starlark.Tuple) bool { return textOf(pair[0]) == "key" }); i >= 0 {
		own = a.named[i][1]
		if _, callable := own.(starlark.Callable); !callable {
			return nil // The function itself says so.
		}
		a.named = slices.Delete(a.named, i, i+1)
	}
	key := func(thread *starlark.Thread, _ *starlark.Builtin, item starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
		if own == nil {
			return sortKey{item[0]}, nil
		}
		value, err := starlark.Call(thread, own, item, nil)
		return sortKey{value}, err
	}
	a.named = append(a.named, starlark.Tuple{starlark.String("key"), starlark.NewBuiltin("key", key)})
	return nil
}

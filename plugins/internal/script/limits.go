package script

import (
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

const (
	maxCallDepth = 10_000
	// markName cannot be written in a script.
	markName = "<mark>"
)

// LimitError is the error of [World.Limit], with where the script was.
type LimitError struct {
	Err error
	// Line is 0 if none has run.
	Line int
	// Item is the ID of what the hook was given, and nil if it got all.
	Item *int
}

func (e *LimitError) Error() string { return e.Err.Error() }

// mark does nothing. Calling it makes a step.
var mark = starlark.NewBuiltin(markName, func(*starlark.Thread, *starlark.Builtin, starlark.Tuple, []starlark.Tuple) (starlark.Value, error) {
	return starlark.None, nil
})

// markStatements puts a call of mark before every statement. Starlark makes a step only at a call or at the
// end of a loop, so a statement that runs away would otherwise be taken for an earlier one.
func markStatements(tree *syntax.File) {
	replaceStatements(tree, func(statement syntax.Stmt) []syntax.Stmt {
		at := syntax.Start(statement)
		call := &syntax.CallExpr{Fn: &syntax.Ident{NamePos: at, Name: markName}, Lparen: at, Rparen: at}
		return []syntax.Stmt{&syntax.ExprStmt{X: call}, statement}
	})
}

// replaceStatements puts in place of each statement, at any depth, those that replace returns for it.
func replaceStatements(tree *syntax.File, replace func(syntax.Stmt) []syntax.Stmt) {
	replaced := func(statements []syntax.Stmt) (all []syntax.Stmt) {
		for _, statement := range statements {
			all = append(all, replace(statement)...)
		}
		return all
	}
	syntax.Walk(tree, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.File:
			n.Stmts = replaced(n.Stmts)
		case *syntax.DefStmt:
			n.Body = replaced(n.Body)
		case *syntax.ForStmt:
			n.Body = replaced(n.Body)
		case *syntax.WhileStmt:
			n.Body = replaced(n.Body)
		case *syntax.IfStmt:
			n.True, n.False = replaced(n.True), replaced(n.False)
		}
		return true
	})
}

// step stops a script that is over a limit, and blames the line that has just run. Otherwise it moves on to the next.
func (c *call) step(thread *starlark.Thread) {
	if c.exceeded = c.world.Limit(); c.exceeded != nil || thread.CallStackDepth() > maxCallDepth {
		thread.Cancel("over a limit")
		return
	}
	c.reach(thread.DebugFrame(0).Position())
}

func (c *call) reach(at syntax.Position) {
	c.line = int(at.Line)
	c.world.Reach(c.line, c.current.reference())
}

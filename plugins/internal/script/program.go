// Package script makes a Starlark file speak the plugin ABI, as package sdk does for Go. It runs in
// the sandbox's child. To the host a script is a module like any other.
//
// A script reaches only what is predeclared here and the members of call: Starlark itself has no
// files, network or environment.
package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"davit.dev/davit/internal/strict"
	"davit.dev/davit/internal/textfile"
	"davit.dev/davit/sdk/abi"
)

// World is what one call of a script can reach.
type World struct {
	In       io.Reader
	Out, Log io.Writer
	Random   io.Reader
	Now      func() time.Time
	// Limit is asked at every step, and its error stops the script.
	Limit func() error
	// Reach is told at every step the script's line and the ID of its item, which is nil if it got all.
	Reach func(line int, item *int)
}

// Program is a compiled script.
type Program struct {
	file string
	code *starlark.Program
}

// Compile checks a script, and runs none of it. Errors name file.
func Compile(file string, source []byte) (*Program, error) {
	text, err := textfile.Decode(file, source)
	if err != nil {
		return nil, err
	}
	// The sandbox stops what runs away, so the language need not rule it out.
	options := &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}
	tree, err := options.Parse(file, text, 0)
	if err != nil {
		return nil, err
	}
	markStatements(tree)
	guardTokens(tree)
	code, err := starlark.FileProgram(tree, predeclared().Has)
	if err != nil {
		return nil, err
	}
	if code.NumLoads() > 0 {
		_, at := code.Load(0)
		return nil, fmt.Errorf("%s: a script is one file and loads nothing; "+
			"json, yaml, base64, re and sha256 are given", at)
	}
	return &Program{file, code}, checkHookNames(tree)
}

// checkHookNames finds a function that looks like a hook and would never run. A misspelt check would pass everything.
func checkHookNames(tree *syntax.File) error {
	mentions := map[string]int{}
	syntax.Walk(tree, func(node syntax.Node) bool {
		if name, ok := node.(*syntax.Ident); ok {
			mentions[name.Name]++
		}
		return true
	})
	for _, statement := range tree.Stmts {
		def, ok := statement.(*syntax.DefStmt)
		if !ok || len(def.Params) == 0 || mentions[def.Name.Name] > 1 {
			continue
		}
		first, _ := def.Params[0].(*syntax.Ident)
		isHook := slices.ContainsFunc(hooks, func(h hook) bool { return h.function == def.Name.Name })
		if first != nil && first.Name == "call" && !isHook {
			return fmt.Errorf("%s: nothing calls %s, and it is none of the hooks: %s",
				def.Name.NamePos, def.Name.Name, hookNames())
		}
	}
	return nil
}

// Serve answers one call. The script's own errors are part of the reply; Serve fails only if it cannot
// write, or with a [*LimitError].
func (p *Program) Serve(world World) error {
	c := newCall(world)
	if err := p.dispatch(c); err != nil {
		c.sendSecrets()
		if c.exceeded != nil {
			_ = c.out.Flush() // the limit is what matters
			p.trace(c, err)
			return &LimitError{Err: c.exceeded, Line: c.line, Item: c.current.reference()}
		}
		c.send(abi.Reply{ID: c.current.reference(), Error: p.explain(c, err)})
	}
	c.send(abi.Reply{End: true})
	return c.out.Flush()
}

func (p *Program) dispatch(c *call) error {
	if err := c.readInput(); err != nil {
		return err
	}
	seesValues = slices.Contains(c.request.Grants, abi.GrantSecrets)
	globals, err := p.code.Init(c.thread, predeclared())
	if err != nil {
		return err
	}
	if c.request.Hook == abi.Describe {
		description, err := p.describe(globals)
		if err != nil {
			return fmt.Errorf("%s: %w", p.file, err)
		}
		c.send(abi.Reply{Describe: &description})
		return nil
	}
	// The globals stay unfrozen, so that a hook can note there what it has seen of earlier objects.
	defined := slices.DeleteFunc(slices.Clone(hooks), func(h hook) bool {
		_, isFunction := globals[h.function].(*starlark.Function)
		return !isFunction || h.name != c.request.Hook
	})
	for i, h := range defined {
		if err := h.run(c, globals[h.function].(*starlark.Function), i == len(defined)-1); err != nil {
			return err
		}
	}
	return c.sendResults()
}

// explain puts the script's line before an error.
func (p *Program) explain(c *call, err error) string {
	failure, ok := errors.AsType[*starlark.EvalError](err)
	switch {
	case !ok:
		return err.Error()
	case len(failure.CallStack) > maxCallDepth:
		return fmt.Sprintf("%sits calls go more than %d deep; end the recursion, or use a loop", p.trace(c, err), maxCallDepth)
	}
	return p.trace(c, err) + strings.TrimPrefix(failure.Msg, "fail: ")
}

// trace logs the lines of the script that led to an error, and returns the innermost as "FILE:LINE: ".
func (p *Program) trace(c *call, err error) (at string) {
	failure, ok := errors.AsType[*starlark.EvalError](err)
	if !ok {
		return ""
	}
	const longestTrace = 20
	for _, frame := range failure.CallStack[max(0, len(failure.CallStack)-longestTrace):] {
		if frame.Pos.Filename() == p.file {
			at = fmt.Sprintf("%s:%d: ", p.file, frame.Pos.Line)
			c.log("[DEBUG] ", at+"in "+frame.Name)
		}
	}
	return at
}

// describe leaves the name empty unless the script gives one. The host knows what it was opened as.
func (p *Program) describe(globals starlark.StringDict) (abi.Description, error) {
	d := abi.Description{ABI: abi.Version, Config: json.RawMessage(`{"type":"object"}`)}
	if given := globals["plugin"]; given != nil {
		if err := decodeInto(given, &d); err != nil {
			return d, fmt.Errorf("plugin: %w", err)
		}
	}
	matchers := d.Hooks
	d.Hooks = map[string][]abi.Matcher{}
	for _, h := range hooks {
		value := globals[h.function]
		if value == nil {
			continue
		}
		if function, ok := value.(*starlark.Function); !ok || !takes(function, 1+strings.Count(h.parameters, ",")) {
			return d, fmt.Errorf("%s must be written as def %[1]s(%s)", h.function, h.parameters)
		}
		d.Hooks[h.name] = append([]abi.Matcher{}, matchers[h.name]...)
	}
	for name := range matchers {
		if _, defined := d.Hooks[name]; !defined {
			return d, fmt.Errorf(`plugin["hooks"] has %q, which is not a hook that the script defines`, name)
		}
	}
	if files, parses := d.Hooks[abi.Parse]; parses && len(files) == 0 {
		return d, errors.New(`parse must say which files it reads, ` +
			`as in plugin = {"hooks": {"parse": [{"file": "*.env"}]}}`)
	}
	if len(d.Hooks) == 0 {
		return d, fmt.Errorf("it defines none of the hooks: %s", hookNames())
	}
	if len(d.Lookups) > 0 && !slices.Contains(d.Grants, abi.GrantLookup) {
		d.Grants = append(d.Grants, abi.GrantLookup)
	}
	return d, nil
}

func takes(function *starlark.Function, arguments int) bool {
	if function.HasVarargs() {
		return true
	}
	restIsOptional := function.NumParams() > arguments && function.ParamDefault(arguments) != nil
	return function.NumParams() == arguments || restIsOptional
}

// decodeInto fills a struct from a dict, which may have no other keys.
func decodeInto(value starlark.Value, target any) error {
	tree, err := toTree(value, 0)
	if err != nil {
		return err
	}
	var mismatch *json.UnmarshalTypeError
	if err := strict.Convert(tree, target); errors.As(err, &mismatch) {
		return fmt.Errorf("%q cannot be of type %s", mismatch.Field, mismatch.Value)
	} else if err != nil {
		return errors.New(strings.Replace(err.Error(), "json: unknown field", "unknown key", 1))
	}
	return nil
}

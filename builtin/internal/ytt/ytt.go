// Package ytt runs the overlays and Starlark scripts in a user's rules. Objects
// go in and come out as typed values: ytt writes YAML that reads back differently
// (the string "1e3" as a number), so they never pass through text.
package ytt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"carvel.dev/ytt/pkg/files"
	"carvel.dev/ytt/pkg/workspace"
	"carvel.dev/ytt/pkg/workspace/datavalues"
	"carvel.dev/ytt/pkg/yamlmeta"
	"github.com/k14s/starlark-go/starlark"
)

// limit bounds one evaluation, which takes milliseconds unless it loops for ever.
const limit = 30 * time.Second

// turn lets one evaluation run at a time, because ytt sets package variables in each.
var turn = make(chan struct{}, 1)

// guarded runs work so that a panic inside ytt is an error, and a script that
// never ends cannot hang its caller. Starlark cannot be interrupted, so such a
// script goes on until the process exits.
func guarded[T any](ctx context.Context, work func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("ytt did not finish in %s", limit))
	defer cancel()
	var none T
	select {
	case turn <- struct{}{}:
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
	overflowed := stopEndlessRecursion(ctx)
	done := make(chan outcome, 1)
	go func() {
		var result outcome
		defer func() {
			if cause := recover(); cause != nil {
				result.err = fmt.Errorf("ytt: %v", cause)
			}
			<-turn
			done <- result
		}()
		result.value, result.err = work()
	}()
	select {
	case result := <-done:
		if result.err != nil && overflowed.Load() {
			return none, errors.New("a function in the script calls itself without end")
		}
		if result.err != nil {
			// ytt lays its messages out for a terminal of its own.
			return none, errors.New(strings.Join(strings.Fields(result.err.Error()), " "))
		}
		return result.value, nil
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// program is one file in a library of its own, so it can read no other.
type program struct {
	file    *files.File
	loader  *workspace.TemplateLoader
	library workspace.LibraryExecutionContext
}

func newProgram(name, source string, values map[string]any) (program, error) {
	file, err := files.NewFileFromSource(files.NewBytesSource(name, []byte(source)))
	if err != nil {
		return program{}, err
	}
	envelope, err := datavalues.NewEnvelope(&yamlmeta.Document{Value: toAST(values)})
	if err != nil {
		return program{}, err
	}
	root := workspace.NewRootLibrary(files.NewSortedFiles([]*files.File{file}))
	options := workspace.TemplateLoaderOpts{IgnoreUnknownComments: true}
	factory := workspace.NewLibraryExecutionFactory(silent{}, options, true)
	return program{
		file:    file,
		loader:  workspace.NewTemplateLoader(envelope, nil, nil, options, factory, silent{}),
		library: workspace.LibraryExecutionContext{Current: root, Root: root},
	}, nil
}

// Starlark's print writes straight to stderr, past the masking of Secrets, and
// ytt offers no way to redirect it.
func init() {
	starlark.Universe["print"] = starlark.NewBuiltin("print", func(*starlark.Thread, *starlark.Builtin, starlark.Tuple, []starlark.Tuple) (starlark.Value, error) {
		return starlark.None, nil
	})
}

type silent struct{}

func (silent) Printf(string, ...any)  {}
func (silent) Debugf(string, ...any)  {}
func (silent) Warnf(string, ...any)   {}
func (silent) DebugWriter() io.Writer { return io.Discard }

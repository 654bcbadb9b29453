// Package sandbox runs a WASI command or a Starlark script in a child process.
//
// Why a process: wazero can interrupt a guest only by code that slows it severalfold and
// misses recursion, and without that code a spinning guest stalls its host's garbage
// collector for ever. Starlark's limit on steps does not bound memory. A process can simply be killed.
package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"davit.dev/davit/internal/child"
)

const (
	// MaxOutput and MaxLog bound what one call may write to stdout and to stderr.
	MaxOutput = 64 << 20
	MaxLog    = 8 << 20

	compileTimeout = 10 * time.Minute
)

// childEnv has nothing of the user's. Each program sets the pace of the collector itself, once it is loaded.
var childEnv = []string{"GOGC=off"}

// Code is what a sandbox runs.
type Code struct {
	Bytes []byte
	// Script is the name of a script's file, and empty for a module.
	Script string
}

// Sandbox runs one module or script, one call at a time, each in a fresh instance. Its process
// starts with the first call. It is safe for concurrent use.
type Sandbox struct {
	// Executable, if set before the first call, is started in place of the running program.
	Executable string

	code      Code
	cacheDir  string
	onCompile func()
	closed    context.Context
	close     context.CancelCauseFunc

	// The holder of turn owns the fields below it.
	turn    chan struct{}
	process *child.Process
	// loaded is how the process was last asked to hold the code.
	loaded loadSpec
	// trail is the file of a script's [trail], or nil.
	trail *os.File
	// compiles is set once the interpreter has been given up, and interpreted is how long it has run.
	compiles    bool
	interpreted time.Duration
	// counted is set once the cache knows that this command has interpreted the module.
	counted bool
}

// New returns a sandbox that keeps a module's machine code in cacheDir, a folder that it
// may delete. An empty cacheDir keeps nothing. onCompile is called before a cold compile.
func New(code Code, cacheDir string, onCompile func()) *Sandbox {
	s := &Sandbox{code: code, cacheDir: cacheDir, onCompile: onCompile, turn: make(chan struct{}, 1)}
	if code.Script != "" {
		s.trail = newTrailFile()
	}
	s.closed, s.close = context.WithCancelCause(context.Background())
	return s
}

// Call is one run of the module.
type Call struct {
	// Name is the guest's only argument.
	Name  string
	Input []byte
	// Timeout starts once the module is compiled and earlier calls are over.
	Timeout time.Duration
	// Memory is in bytes.
	Memory uint64
	// Clock and Random give the guest real ones in place of those that repeat.
	Clock, Random bool
	// SlowFrom, if set, is the start of a clock that shows only whole seconds after it. Runs that differ
	// in their work, and so in how often they read the clock, then see the same time.
	SlowFrom time.Time
	// More, if set, is asked for further input whenever the guest has read all of it.
	// It gets the guest's stdout so far. Returning nothing ends the input.
	More func(ctx context.Context, stdout []byte) ([]byte, error)
	// Restart, if set, is told when the call is made anew, so that stdout is empty again.
	Restart func()
	// Describes marks the call that only asks what the plugin is, which says nothing of its later use.
	Describes bool
	// Heavy is set if this call or a later one is known to be too much for the interpreter.
	Heavy bool
}

// Result is what a call wrote. It is filled in as far as possible after an error too.
type Result struct {
	Stdout, Stderr []byte
	// UsedRandom says that the guest read randomness beyond its runtime's seed.
	UsedRandom bool
	// Item is the ID of what a script was working on when it ran into a limit, if that is known.
	Item *int
}

// ExitError is a guest's exit with a status other than 0.
type ExitError struct{ Code uint32 }

func (e *ExitError) Error() string { return fmt.Sprintf("exited with status %d", e.Code) }

// The limits that a guest can run into.
var (
	ErrTimeout = errors.New("ran out of time")
	ErrMemory  = errors.New("ran out of memory")
	ErrOutput  = fmt.Errorf("wrote more than %d MiB to stdout", MaxOutput>>20)
	ErrLog     = fmt.Errorf("wrote more than %d MiB to stderr", MaxLog>>20)
)

// ErrCrash is a trap in the guest.
var ErrCrash = errors.New("crashed")

var (
	errClosed      = errors.New("the plugin is closed")
	errSlowCompile = fmt.Errorf("did not compile within %s", compileTimeout)
)

// Run makes a call. After any error the sandbox can be used again.
func (s *Sandbox) Run(ctx context.Context, call Call) (Result, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return Result{}, context.Cause(ctx)
	}
	if s.closed.Err() != nil {
		return Result{}, errClosed
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.closed, func() { cancel(errClosed) })()

	if s.code.Script != "" {
		return s.call(ctx, loadSpec{Script: s.code.Script, HasTrail: s.trail != nil}, call)
	}
	if s.shouldInterpret(call) {
		result, err := s.interpret(ctx, call)
		if !canExecute() || !mayBeTheInterpreters(err) {
			return result, err
		}
		// A guest has no effect but its reply, so the call can simply be made again.
		if call.Restart != nil {
			call.Restart()
		}
	}
	s.compiles = true
	return s.call(ctx, loadSpec{CacheDir: s.codeDir()}, call)
}

func (s *Sandbox) interpret(ctx context.Context, call Call) (Result, error) {
	load := loadSpec{Interpret: true}
	if err := s.load(ctx, load); err != nil {
		return Result{}, err
	}
	if canExecute() {
		call.Timeout = min(call.Timeout, s.budget())
	}
	if !call.Describes {
		s.countUse()
	}
	defer func(start time.Time) { s.interpreted += time.Since(start) }(time.Now())
	return s.call(ctx, load, call)
}

func (s *Sandbox) call(ctx context.Context, load loadSpec, call Call) (Result, error) {
	if err := s.load(ctx, load); err != nil {
		return Result{}, err
	}
	spec := callSpec{Name: call.Name, Timeout: call.Timeout, Memory: call.Memory, Clock: call.Clock, Random: call.Random, SlowFrom: call.SlowFrom}
	if load.Script != "" {
		call.Timeout += scriptGrace
	}
	ctx, stop := context.WithTimeoutCause(ctx, call.Timeout, ErrTimeout)
	defer stop()
	input := child.Frame{Kind: frameInput, Data: call.Input}
	result, end, err := s.exchange(ctx, call.More, jsonFrame(frameCall, spec), input)
	switch {
	case errors.Is(err, ErrTimeout), errors.Is(err, ErrMemory):
		end.Place = readTrail(s.trail)
		err = end.Place.blame(load.Script, err)
	case err != nil:
	case end.Failure == "" && end.ExitCode == 0:
	case end.OutOfMemory:
		err = end.Place.blame(load.Script, ErrMemory)
	case end.OutOfTime:
		err = end.Place.blame(load.Script, ErrTimeout)
	case end.Failure != "":
		err = fmt.Errorf("%w: %s", ErrCrash, end.Failure)
	default:
		err = &ExitError{end.ExitCode}
	}
	result.UsedRandom, result.Item = end.UsedRandom, end.Place.Item
	return result, err
}

// Close ends a running call and the process, and waits for it.
func (s *Sandbox) Close() {
	s.close(errClosed)
	s.turn <- struct{}{}
	s.stop()
	_ = s.trail.Close() // it may be nil, or closed already
	<-s.turn
}

func (s *Sandbox) stop() { s.process.Stop() }

// load makes sure of a process that holds the code. A damaged cache can fail in any way, so
// after a failure the cache is cleared and then done without.
func (s *Sandbox) load(ctx context.Context, load loadSpec) error {
	if s.process.Running() && s.loaded == load {
		return nil
	}
	s.loaded = load
	ctx, cancel := context.WithTimeoutCause(ctx, compileTimeout, errSlowCompile)
	defer cancel()
	attempts := []string{load.CacheDir, load.CacheDir, ""}
	if load.CacheDir == "" {
		attempts = attempts[2:]
	}
	var err error
	for _, load.CacheDir = range attempts {
		if s.compiles && s.onCompile != nil && !hasCode(load.CacheDir) {
			s.onCompile()
			s.onCompile = nil
		}
		if !s.process.Running() {
			command := child.Command{Name: childName, Executable: s.Executable, Env: childEnv, File: s.trail}
			if s.process, err = command.Start(); err != nil {
				return fmt.Errorf("start the sandbox: %w", err)
			}
		}
		var end outcome
		_, end, err = s.exchange(ctx, nil, jsonFrame(frameLoad, load), child.Frame{Kind: frameCode, Data: s.code.Bytes})
		if err == nil && end.Failure == "" {
			return nil
		}
		s.stop()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		s.clearCache()
		if errors.Is(err, ErrMemory) {
			return errors.New("takes too much memory to compile")
		}
		if err == nil {
			err = errors.New(end.Failure)
		}
	}
	return err
}

// exchange sends frames and collects the answer. On an error the process is gone.
func (s *Sandbox) exchange(
	ctx context.Context, more func(context.Context, []byte) ([]byte, error), frames ...child.Frame,
) (result Result, end outcome, err error) {
	err = s.process.Exchange(ctx, func(f child.Frame) (replies []child.Frame, done bool, err error) {
		switch f.Kind {
		case frameStdout:
			if result.Stdout = append(result.Stdout, f.Data...); len(result.Stdout) > MaxOutput {
				err = ErrOutput
			}
		case frameStderr:
			if result.Stderr = append(result.Stderr, f.Data...); len(result.Stderr) > MaxLog {
				err = ErrLog
			}
		case frameStarved:
			replies = []child.Frame{{Kind: frameInput}}
			if more != nil {
				replies[0].Data, err = more(ctx, result.Stdout)
			}
		default:
			return nil, true, json.Unmarshal(f.Data, &end)
		}
		return replies, false, err
	}, frames...)
	switch {
	case errors.Is(err, child.ErrMemory):
		err = ErrMemory
	case errors.Is(err, child.ErrDied):
		s.clearCache() // its machine code may be damaged
	}
	return result, end, err
}

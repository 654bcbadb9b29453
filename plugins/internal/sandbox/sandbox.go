// Package sandbox runs a WASI command in a child process of the running program.
//
// Why a process: wazero can interrupt a guest only by code that slows it severalfold and
// misses recursion, and without that code a spinning guest stalls its host's garbage
// collector for ever. A process can simply be killed.
//
// The child is entered from this package's init, so a program that imports it needs no
// cooperation from its main, and the child skips most of the program's start-up.
package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"
)

const (
	// MaxOutput and MaxLog bound what one call may write to stdout and to stderr.
	MaxOutput = 64 << 20
	MaxLog    = 8 << 20

	compileTimeout = 10 * time.Minute
)

// Sandbox runs one module, one call at a time, each in a fresh instance. Its process starts
// with the first call. It is safe for concurrent use.
type Sandbox struct {
	// Executable, if set before the first call, is started in place of the running program.
	Executable string

	module    []byte
	cacheDir  string
	onCompile func()

	turn    chan struct{}
	process *process
	closed  context.Context
	close   context.CancelCauseFunc
}

// New returns a sandbox that keeps the module's machine code in cacheDir, a folder that it
// may delete. An empty cacheDir keeps nothing. onCompile is called before a cold compile.
func New(module []byte, cacheDir string, onCompile func()) *Sandbox {
	s := &Sandbox{module: module, cacheDir: cacheDir, onCompile: onCompile, turn: make(chan struct{}, 1)}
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
	// More, if set, is asked for further input whenever the guest has read all of it.
	// It gets the guest's stdout so far. Returning nothing ends the input.
	More func(ctx context.Context, stdout []byte) ([]byte, error)
}

// Result is what a call wrote. It is filled in as far as possible after an error too.
type Result struct {
	Stdout, Stderr []byte
	// UsedRandom says that the guest read randomness beyond its runtime's seed.
	UsedRandom bool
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

var errClosed = errors.New("the plugin is closed")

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

	if err := s.load(ctx); err != nil {
		return Result{}, err
	}
	ctx, stop := context.WithTimeoutCause(ctx, call.Timeout, ErrTimeout)
	defer stop()
	spec := callSpec{Name: call.Name, Memory: call.Memory, Clock: call.Clock, Random: call.Random}
	result, end, err := s.exchange(ctx, call.More, jsonFrame(frameCall, spec), frame{frameInput, call.Input})
	result.UsedRandom = end.UsedRandom
	switch {
	case err != nil:
	case end.Failure == "" && end.ExitCode == 0:
	case end.OutOfMemory:
		err = ErrMemory
	case end.Failure != "":
		err = fmt.Errorf("%w: %s", ErrCrash, end.Failure)
	default:
		err = &ExitError{end.ExitCode}
	}
	return result, err
}

// Close ends a running call and the process, and waits for it.
func (s *Sandbox) Close() {
	s.close(errClosed)
	s.turn <- struct{}{}
	s.stop()
	<-s.turn
}

func (s *Sandbox) stop() {
	if s.process != nil {
		s.process.stop()
		s.process = nil
	}
}

// load makes sure of a process that holds the compiled module. A damaged cache can fail in
// any way, so after a failure the cache is cleared and then done without.
func (s *Sandbox) load(ctx context.Context) error {
	if s.process != nil {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, compileTimeout, fmt.Errorf("did not compile within %s", compileTimeout))
	defer cancel()
	attempts := []string{s.cacheDir, s.cacheDir, ""}
	if s.cacheDir == "" {
		attempts = attempts[2:]
	}
	var err error
	for _, dir := range attempts {
		if s.process, err = startProcess(s.Executable); err != nil {
			return fmt.Errorf("start the sandbox: %w", err)
		}
		var end outcome
		_, end, err = s.exchange(ctx, nil, frame{frameLoad, []byte(dir)}, frame{frameModule, s.module})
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

func (s *Sandbox) clearCache() {
	if s.cacheDir != "" {
		_ = os.RemoveAll(s.cacheDir) // at worst, the last attempt goes without it
	}
}

// exchange sends frames and collects the answer. On an error the process is gone.
func (s *Sandbox) exchange(ctx context.Context, more func(context.Context, []byte) ([]byte, error), frames ...frame) (result Result, end outcome, err error) {
	p := s.process
	spare := context.AfterFunc(ctx, p.kill)
	defer func() {
		killed := !spare()
		if killed || err != nil {
			s.stop()
		}
		if killed {
			err = context.Cause(ctx)
		} else if errors.Is(err, errPipe) {
			if err = p.causeOfDeath(); !errors.Is(err, ErrMemory) {
				s.clearCache()
			}
		}
	}()
	for err = p.send(frames...); err == nil; {
		var f frame
		if f, err = p.receive(); err != nil {
			break
		}
		switch f.kind {
		case frameCompiling:
			s.announceCompile()
		case frameStdout:
			if result.Stdout = append(result.Stdout, f.data...); len(result.Stdout) > MaxOutput {
				err = ErrOutput
			}
		case frameStderr:
			if result.Stderr = append(result.Stderr, f.data...); len(result.Stderr) > MaxLog {
				err = ErrLog
			}
		case frameStarved:
			var input []byte
			if more != nil {
				input, err = more(ctx, result.Stdout)
			}
			if err == nil {
				err = p.send(frame{frameInput, input})
			}
		case frameDone:
			err = json.Unmarshal(f.data, &end)
			return result, end, err
		default:
			err = errPipe
		}
	}
	return result, end, err
}

func (s *Sandbox) announceCompile() {
	if s.onCompile != nil {
		s.onCompile()
		s.onCompile = nil
	}
}

package ytt

import (
	"context"
	"errors"
	"fmt"
	"runtime/metrics"
	"strings"
	"time"

	"github.com/k14s/starlark-go/resolve"
)

// The limits of one evaluation, which takes milliseconds unless it runs away.
const (
	maxTime = 30 * time.Second
	// maxStackGrowth is thousands of nested calls, and far below Go's fatal limit.
	maxStackGrowth = 16 << 20
)

var maxHeapGrowth uint64 = 1 << 30 // a variable for tests

// ErrRunaway is part of the error of an evaluation that passed its limit of time or
// memory. This Starlark cannot be interrupted, so the script goes on until it ends
// or the process exits, and no other runs meanwhile.
var ErrRunaway = errors.New("a ytt script has run away")

// turn lets one evaluation run at a time, because ytt sets package variables in
// each. Its holder owns abandoned.
var turn = make(chan struct{}, 1)

// abandoned is the last evaluation that ran away.
var abandoned struct {
	ended <-chan struct{}
	err   error
}

// guarded runs work so that a panic inside ytt is an error, and a script that
// never ends cannot hang its caller.
func guarded[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var none, value T
	select {
	case turn <- struct{}{}:
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
	// The limits hold even if the caller stops waiting.
	outcome := make(chan error, 1)
	go func() {
		defer func() { <-turn }()
		outcome <- supervise(func() (err error) {
			value, err = work()
			return err
		})
	}()
	select {
	case err := <-outcome:
		if err != nil {
			return none, err
		}
		return value, nil
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// supervise runs work within the limits. Go tells memory only for the whole
// process, so the limits are on its growth.
func supervise(work func() error) error {
	if abandoned.ended != nil {
		select {
		case <-abandoned.ended:
		default:
			return abandoned.err
		}
	}
	var err error
	ended := make(chan struct{})
	started, before := time.Now(), memoryInUse()
	go func() {
		defer close(ended)
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("ytt: %v", cause)
			}
		}()
		err = work()
	}()
	abandon := func(why string) error {
		abandoned.ended, abandoned.err = ended, fmt.Errorf("%w: %s", ErrRunaway, why)
		return abandoned.err
	}

	ticker := time.NewTicker(5 * time.Millisecond)
	defer ticker.Stop()
	for tooDeep := false; ; {
		select {
		case <-ended:
			return tidied(err, tooDeep)
		case <-ticker.C:
		}
		switch now := memoryInUse(); {
		case !tooDeep && now.stacks > before.stacks+maxStackGrowth:
			// Go cannot recover from an overflow. Starlark has no depth limit, but it
			// looks at this on every call; ytt sets it again for the next script.
			tooDeep, resolve.AllowRecursion = true, false
		case now.heap > before.heap+maxHeapGrowth:
			return abandon(fmt.Sprintf("it took more than %d MiB", maxHeapGrowth>>20))
		case time.Since(started) > maxTime:
			return abandon(fmt.Sprint("it did not finish in ", maxTime))
		}
	}
}

func tidied(err error, tooDeep bool) error {
	switch {
	case err == nil:
		return nil
	case tooDeep:
		return errors.New("a function in the script calls itself without end")
	}
	// ytt lays its messages out for a terminal of its own.
	return errors.New(strings.Join(strings.Fields(err.Error()), " "))
}

type memory struct{ stacks, heap uint64 }

func memoryInUse() memory {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/stacks:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(samples)
	return memory{samples[0].Value.Uint64(), samples[1].Value.Uint64()}
}

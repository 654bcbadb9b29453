package child

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"time"
)

const (
	// MaxMemory bounds the memory of a job.
	MaxMemory = 1 << 30
	// maxStack is tens of thousands of nested calls.
	maxStack = 128 << 20
)

// ErrTimeout ends a job that overruns.
var ErrTimeout = errors.New("it ran out of time")

// The frames of a job. The parent sends the input, the child asks any number of questions, and
// then sends its outcome. Each holds JSON.
const (
	frameInput    = 'I'
	frameQuestion = 'q'
	frameAnswer   = 'A'
	frameOutcome  = 'o'
)

// Job turns an input into a result in a child, and may ask the parent for answers meanwhile.
// All four travel as JSON.
type Job[Input, Question, Answer, Result any] struct {
	Name string
	// Work is called many times in one process, one call at a time, unless Fresh is set.
	Work func(input Input, ask func(Question) Answer) (Result, error)
	// Fresh gives each run a process of its own, for work that keeps global state.
	Fresh bool
}

type outcome[Result any] struct {
	Result Result
	Error  string
}

// ServeIfChild does the job until the parent has gone, if this process was started for it.
// Call it from an init function.
func (j Job[Input, Question, Answer, Result]) ServeIfChild() {
	if !Is(j.Name) {
		return
	}
	parent := Attach()
	debug.SetMaxStack(maxStack)
	debug.SetMemoryLimit(MaxMemory * 3 / 4) // so that garbage alone does not reach the limit
	send := func(kind byte, value any) {
		f, err := JSONFrame(kind, value)
		if err != nil {
			f, _ = JSONFrame(frameOutcome, outcome[*Result]{Error: err.Error()})
		}
		parent.Send(f)
	}
	for {
		var input Input
		exitOn(decode(parent.Receive(), &input))
		parent.LimitMemory(MaxMemory)
		result, err := j.Work(input, func(question Question) (answer Answer) {
			send(frameQuestion, question)
			exitOn(decode(parent.Receive(), &answer))
			return answer
		})
		end := outcome[Result]{Result: result}
		if err != nil {
			end.Error = err.Error()
		}
		send(frameOutcome, end)
		parent.LimitMemory(0)
	}
}

// decode keeps the digits of numbers in trees.
func decode(f Frame, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(f.Data))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// Prestart has a child start up while the caller gathers the input, unless one is at work. Run reports a failure to start.
func (j Job[Input, Question, Answer, Result]) Prestart(ctx context.Context) {
	if children := poolOf(j.Name); len(children.slots) == 0 {
		if worker, err := children.take(ctx); err == nil {
			children.put(worker)
		}
	}
}

// Run has a child do the job. The time that answer takes does not count, and its error ends the job.
// log is what a Fresh job wrote to stderr. Run is safe for concurrent use, and runs as many
// children of one job at a time as there are cores.
func (j Job[Input, Question, Answer, Result]) Run(
	ctx context.Context, timeout time.Duration, input Input, answer func(Question) (Answer, error),
) (result Result, log string, err error) {
	first, err := JSONFrame(frameInput, input)
	if err != nil {
		return result, "", err
	}
	children := poolOf(j.Name)
	worker, err := children.take(ctx)
	if err != nil {
		return result, "", err
	}
	defer children.put(worker)

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	deadline := time.Now().Add(timeout)
	timer := time.AfterFunc(timeout, func() { stop(ErrTimeout) })
	defer timer.Stop()
	var end outcome[Result]
	err = worker.Exchange(ctx, func(f Frame) ([]Frame, bool, error) {
		if f.Kind == frameOutcome {
			return nil, true, json.Unmarshal(f.Data, &end)
		}
		timer.Stop()
		left := time.Until(deadline)
		reply, err := respond(f, answer)
		deadline = time.Now().Add(left)
		timer.Reset(left)
		return []Frame{reply}, false, err
	}, first)
	if j.Fresh {
		worker.Stop()
		log = worker.stderr.String()
	}
	switch {
	case errors.Is(err, ErrMemory) && !errors.Is(err, ErrStack):
		err = fmt.Errorf("%w at %d MiB", err, MaxMemory>>20)
	case err == nil && end.Error != "":
		err = errors.New(end.Error)
	}
	return end.Result, log, err
}

func respond[Question, Answer any](f Frame, answer func(Question) (Answer, error)) (Frame, error) {
	var question Question
	if err := json.Unmarshal(f.Data, &question); err != nil {
		return Frame{}, err
	}
	reply, err := answer(question)
	if err != nil {
		return Frame{}, err
	}
	return JSONFrame(frameAnswer, reply)
}

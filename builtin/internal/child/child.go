// Package child runs a job in a second copy of this program, which can be killed. A template may loop or
// hoard memory, and Kustomize keeps global state and may end the process.
//
// The two speak JSON lines: the parent sends the input, the child asks any number of questions, and then
// sends its result.
package child

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime/metrics"
	"strings"
	"time"
)

const (
	argumentPrefix  = "__render-"
	exitOutOfMemory = 86
	// MaxMemory bounds the child's heap.
	MaxMemory = 1 << 30
)

// The limits that a job can run into.
var (
	ErrTimeout = errors.New("it ran out of time")
	ErrMemory  = fmt.Errorf("it needs more than %d MiB of memory", MaxMemory>>20)
)

// Job turns an input into a result, and may ask the parent for answers meanwhile.
type Job[Input, Question, Answer, Result any] struct {
	Name string
	Work func(input Input, ask func(Question) Answer) (Result, error)
}

type message[Question, Result any] struct {
	Question *Question
	Result   Result
	Error    string
}

// ServeIfChild does the job and exits, if this process was started for it. Call it from an init function.
func (j Job[Input, Question, Answer, Result]) ServeIfChild() {
	if len(os.Args) != 2 || os.Args[1] != argumentPrefix+j.Name {
		return
	}
	go watch()
	in, out := json.NewDecoder(bufio.NewReader(os.Stdin)), json.NewEncoder(os.Stdout)
	in.UseNumber()
	os.Stdout = os.Stderr // libraries print
	exitUnless := func(err error) {
		if err != nil { // the parent has gone
			os.Exit(1)
		}
	}
	var input Input
	exitUnless(in.Decode(&input))
	result, err := j.Work(input, func(question Question) (answer Answer) {
		exitUnless(out.Encode(message[Question, Result]{Question: &question}))
		exitUnless(in.Decode(&answer))
		return answer
	})
	last := message[Question, Result]{Result: result}
	if err != nil {
		last.Error = err.Error()
	}
	exitUnless(out.Encode(last))
	os.Exit(0)
}

// watch ends a child that outgrows its memory, or outlives its parent.
func watch() {
	parent, heap := os.Getppid(), []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for range time.Tick(20 * time.Millisecond) {
		if metrics.Read(heap); heap[0].Value.Uint64() > MaxMemory || os.Getppid() != parent {
			os.Exit(exitOutOfMemory)
		}
	}
}

// Run has a child do the job, and returns its result and what it wrote to stderr. The time that answer takes does not count.
func (j Job[Input, Question, Answer, Result]) Run(ctx context.Context, timeout time.Duration, input Input, answer func(Question) (Answer, error)) (result Result, log string, err error) {
	self, err := os.Executable()
	if err != nil {
		return result, "", err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, self, argumentPrefix+j.Name)
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		return result, "", err
	}
	in, out := json.NewEncoder(stdin), json.NewDecoder(stdout)
	var last message[Question, Result]
	for err = in.Encode(input); err == nil; {
		started, timer := time.Now(), time.AfterFunc(timeout, func() { stop(ErrTimeout) })
		last = message[Question, Result]{}
		err = out.Decode(&last)
		timer.Stop()
		if timeout -= time.Since(started); err != nil || last.Question == nil {
			break
		}
		reply, refusal := answer(*last.Question)
		if refusal != nil {
			stop(refusal)
		}
		err = cmp.Or(refusal, in.Encode(reply))
	}
	_ = cmd.Wait() // its state is read below
	cause, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
	switch {
	case err == nil && last.Error != "":
		err = errors.New(last.Error)
	case err == nil:
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case cmd.ProcessState.ExitCode() == exitOutOfMemory, strings.Contains(stderr.String(), "out of memory"), strings.Contains(cause, "stack exceeds"):
		err = ErrMemory
	default:
		err = fmt.Errorf("it ended with %s: %s", cmd.ProcessState, cause)
	}
	return last.Result, stderr.String(), err
}

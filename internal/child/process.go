package child

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"
)

const (
	argumentPrefix = "__"
	bufferSize     = 128 << 10
	maxStderr      = 1 << 20
)

// The ways in which a child can end in the middle of an exchange.
var (
	ErrMemory = errors.New("it ran out of memory")
	// ErrStack is an [ErrMemory] too.
	ErrStack = fmt.Errorf("%w, in calls nested too deep", ErrMemory)
	ErrDied  = errors.New("its process died")
)

var errPipe = errors.New("the child stopped answering")

// refusedMemory has the Go runtime's words for an allocation that it, or the system, does not grant.
var refusedMemory = []string{
	"runtime: out of memory", "fatal error: out of memory", "fatal error: runtime: cannot allocate memory",
	"panic: runtime error: makeslice: ", "panic: runtime error: growslice: ",
}

// Command says which child to start.
type Command struct {
	// Name is what [Is] will be true of.
	Name string
	// Executable is started in place of the running program, unless it is empty.
	Executable string
	// Env, unless it is nil, is all of the child's environment.
	Env []string
	// File, unless it is nil, is open in the child as [FileDescriptor]. Windows cannot do that.
	File *os.File
}

// FileDescriptor is the first after the standard streams.
const FileDescriptor = 3

// Process is the parent's handle on a child. It is not safe for concurrent use.
type Process struct {
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
	stderr headWriter
}

// Start starts the child. The caller stops it.
func (c Command) Start() (*Process, error) {
	path, err := c.path()
	if err != nil {
		return nil, err
	}
	p := &Process{cmd: exec.Command(path, argumentPrefix+c.Name)}
	p.cmd.Args[0] = "davit"
	p.cmd.Stderr = &p.stderr
	p.cmd.WaitDelay = time.Second // a program that the child has started may hold on to stderr
	p.cmd.Env = c.Env
	if c.File != nil {
		p.cmd.ExtraFiles = []*os.File{c.File}
	}
	if p.in, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.out = bufio.NewReaderSize(out, bufferSize)
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	return p, nil
}

func (c Command) path() (string, error) {
	if c.Executable != "" {
		return c.Executable, nil
	}
	// This link holds even if the program's file is replaced in the middle of a deploy.
	const link = "/proc/self/exe"
	if runtime.GOOS == "linux" {
		if _, err := os.Stat(link); err == nil {
			return link, nil
		}
	}
	return os.Executable()
}

// Handler takes a frame from the child. It returns what to send back, or that the exchange is over.
type Handler func(Frame) (replies []Frame, done bool, err error)

// Exchange sends frames, and hands the child's to handle until that is done. The end of ctx kills
// the child, and the error is then its cause. After any error the child has been stopped.
func (p *Process) Exchange(ctx context.Context, handle Handler, frames ...Frame) error {
	spare := context.AfterFunc(ctx, p.kill)
	err := p.converse(handle, frames)
	switch killed := !spare(); {
	case killed:
		p.Stop()
		return context.Cause(ctx)
	case errors.Is(err, errPipe):
		p.Stop()
		return p.causeOfDeath()
	case err != nil:
		p.Stop()
	}
	return err
}

func (p *Process) converse(handle Handler, frames []Frame) error {
	for {
		if writeFrames(p.in, frames...) != nil {
			return errPipe
		}
		received, err := readFrame(p.out)
		if err != nil {
			return errPipe
		}
		var done bool
		if frames, done, err = handle(received); done || err != nil {
			return err
		}
	}
}

func (p *Process) kill() { _ = p.cmd.Process.Kill() } // it may be dead already

// Detach closes the child's stdin, which is all that it would see of its parent's death.
func (p *Process) Detach() { _ = p.in.Close() } // it may be closed already

// Stop kills the child and waits for it. It may be called again.
func (p *Process) Stop() {
	if p.Running() {
		p.kill()
		_ = p.cmd.Wait() // causeOfDeath reads the state
	}
}

// Running reports whether the child has not been stopped. It is false of nil.
func (p *Process) Running() bool { return p != nil && p.cmd.ProcessState == nil }

func (p *Process) causeOfDeath() error {
	stderr := p.stderr.String()
	says := func(words string) bool { return strings.Contains(stderr, words) }
	switch {
	case says("runtime: goroutine stack exceeds"):
		return ErrStack
	case p.cmd.ProcessState.ExitCode() == exitOutOfMemory, slices.ContainsFunc(refusedMemory, says):
		return ErrMemory
	}
	if cause, _, _ := strings.Cut(strings.TrimSpace(stderr), "\n"); cause != "" {
		return fmt.Errorf("%w (%s): %s", ErrDied, p.cmd.ProcessState, cause)
	}
	return fmt.Errorf("%w (%s)", ErrDied, p.cmd.ProcessState)
}

// headWriter keeps the start of what is written to it.
type headWriter struct{ kept []byte }

func (w *headWriter) Write(data []byte) (int, error) {
	w.kept = append(w.kept, data[:min(len(data), maxStderr-len(w.kept))]...)
	return len(data), nil
}

func (w *headWriter) String() string { return string(w.kept) }

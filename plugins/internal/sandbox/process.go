package sandbox

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

var errPipe = errors.New("the sandbox stopped answering")

// process is the parent's handle on a child.
type process struct {
	cmd    *exec.Cmd
	in     io.Writer
	out    *bufio.Reader
	stderr bytes.Buffer // only the Go runtime writes here, when the child crashes
}

func startProcess(self string) (_ *process, err error) {
	if self == "" {
		if self, err = executable(); err != nil {
			return nil, err
		}
	}
	p := &process{cmd: exec.Command(self, childArgument)}
	p.cmd.Args[0] = "davit"
	p.cmd.Env = []string{}
	p.cmd.Stderr = &p.stderr
	if p.in, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.out = bufio.NewReaderSize(out, chunkSize)
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	return p, nil
}

func executable() (string, error) {
	// This link holds even if the program's file is replaced in the middle of a deploy.
	const link = "/proc/self/exe"
	if runtime.GOOS == "linux" {
		if _, err := os.Stat(link); err == nil {
			return link, nil
		}
	}
	return os.Executable()
}

func (p *process) send(frames ...frame) error {
	if writeFrames(p.in, frames...) != nil {
		return errPipe
	}
	return nil
}

func (p *process) receive() (frame, error) {
	f, err := readFrame(p.out, 2*chunkSize)
	if err != nil {
		return f, errPipe
	}
	return f, nil
}

func (p *process) kill() { _ = p.cmd.Process.Kill() } // it may be dead already

func (p *process) stop() {
	p.kill()
	_ = p.cmd.Wait() // causeOfDeath reads the state
}

// causeOfDeath explains a child that broke off. It is valid after stop.
func (p *process) causeOfDeath() error {
	if p.cmd.ProcessState.ExitCode() == exitOutOfMemory {
		return ErrMemory
	}
	cause, _, _ := strings.Cut(strings.TrimSpace(p.stderr.String()), "\n")
	if cause == "" {
		cause = p.cmd.ProcessState.String()
	}
	return fmt.Errorf("the sandbox process died: %s", cause)
}

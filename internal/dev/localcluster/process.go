package localcluster

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

var errPortTaken = errors.New("a port was taken")

type process struct {
	cmd  *exec.Cmd
	done chan struct{}
}

// startProcess runs a program with its output in logPath, and sends one error
// on exited when it ends.
func startProcess(path string, flags []string, logPath string, exited chan<- error) (*process, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(path, flags...)
	cmd.Dir = filepath.Dir(logPath)
	cmd.Stdout, cmd.Stderr = log, log
	// ETCD_* variables are flags to etcd, and a proxy setting would send
	// traffic off the machine, so nothing is inherited.
	cmd.Env = []string{"HOME=" + cmd.Dir}
	dieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		_ = cmd.Wait()
		tail := logTail(logPath)
		err := fmt.Errorf("%s ended (%s):\n%s", filepath.Base(path), cmd.ProcessState, tail)
		if strings.Contains(tail, "address already in use") {
			err = errors.Join(errPortTaken, err)
		}
		exited <- err
	}()
	return p, nil
}

// kill does not ask politely: the data is about to be removed, and the API
// server would wait up to a minute for its watches.
func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	<-p.done
}

func logTail(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-15):], "\n")
}

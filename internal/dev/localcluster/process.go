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

// run starts a program with its output in a log, and sends one error on
// c.exited when it ends.
func (c *Cluster) run(name string, flags []string) error {
	log, err := os.Create(filepath.Join(c.Dir, name+".log"))
	if err != nil {
		return err
	}
	defer log.Close()

	cmd := exec.Command(filepath.Join(c.bin, name), flags...)
	cmd.Dir = c.Dir
	cmd.Stdout, cmd.Stderr = log, log
	// ETCD_* variables are flags to etcd, and a proxy setting would send
	// traffic off the machine, so nothing is inherited.
	cmd.Env = []string{"HOME=" + c.Dir}
	dieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = cmd.Wait()
		tail := c.logTail(name)
		err := fmt.Errorf("%s ended (%s):\n%s", name, cmd.ProcessState, tail)
		if strings.Contains(tail, "address already in use") {
			err = errors.Join(errPortTaken, err)
		}
		c.exited <- err
	}()
	// It is not asked politely: the data is about to be removed, and the API
	// server would wait up to a minute for its watches.
	c.stops = append(c.stops, func() {
		_ = cmd.Process.Kill()
		<-done
	})
	return nil
}

func (c *Cluster) logTail(name string) string {
	text, err := os.ReadFile(filepath.Join(c.Dir, name+".log"))
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-15):], "\n")
}

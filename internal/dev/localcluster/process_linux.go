package localcluster

import (
	"os/exec"
	"syscall"
)

// dieWithParent ends the program even if we panic or are killed. A process
// group of its own keeps Ctrl-C from reaching it before we have stopped it.
func dieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

//go:build !linux

package localcluster

import "os/exec"

// dieWithParent has no counterpart here. The program stays in our process
// group, so Ctrl-C ends it too.
func dieWithParent(*exec.Cmd) {}

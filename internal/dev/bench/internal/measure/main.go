// Command measure runs a program and writes its wall time, CPU time and peak
// memory to a file, as JSON.
//
// It is a program of its own because Linux starts a child's peak memory at that
// of its parent, and the benchmark is big.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"time"
)

func main() {
	if len(os.Args) < 3 {
		fail("usage: measure REPORT PROGRAM [ARGUMENT...]")
	}
	cmd := exec.Command(os.Args[2], os.Args[3:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	start := time.Now()
	if err := cmd.Run(); cmd.ProcessState == nil {
		fail(err)
	}
	state := cmd.ProcessState
	report, _ := json.Marshal(map[string]int64{
		"Wall":   int64(time.Since(start)),
		"CPU":    int64(state.UserTime() + state.SystemTime()),
		"Memory": peakMemory(state),
	})
	if err := os.WriteFile(os.Args[1], report, 0o644); err != nil {
		fail(err)
	}
	os.Exit(state.ExitCode())
}

func fail(why any) {
	fmt.Fprintln(os.Stderr, "measure:", why)
	os.Exit(1)
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
)

func TestExitStatus(t *testing.T) {
	interrupted, cancel := context.WithCancelCause(t.Context())
	cancel(errInterrupted)
	for want, command := range map[string]func() error{
		"0 ": func() error { return nil },
		"1 davit: Error: first\n  second\n- item\n":                             func() error { return errors.New("first\nsecond\n- item") },
		"1 davit: Error: \\x1b[2J\n":                                            func() error { return errors.New("\x1b[2J") },
		"1 davit: Error: list pods: Interrupted\n":                              func() error { return fmt.Errorf("list pods: %w", interrupted.Err()) },
		"1 davit: Error: Internal error, please report it: boom\n":              func() error { panic("boom") },
		"3 davit: Error: Exiting after applying with changes (exit status 3)\n": func() error { return applyExitStatus(true) },
	} {
		var stderr strings.Builder
		status := newEnv(asDavit, nil, io.Discard, &stderr).finish(interrupted, command)
		if got := fmt.Sprint(status, " ", stderr.String()); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }

func TestLostOutputIsAFailure(t *testing.T) {
	var stderr strings.Builder
	if status := Run(t.Context(), []string{"davit", "deploy-config"}, nil, fullDisk{}, &stderr); status != 1 || !strings.Contains(stderr.String(), "no space left") {
		t.Errorf("got status %d and %q", status, &stderr)
	}
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"davit.dev/davit/cmd/internal/report"
	"davit.dev/davit/cmd/internal/ui"
)

// exitStatus ends a command that worked with a status that tells its result.
type exitStatus struct {
	status  int
	message string
}

func (e *exitStatus) Error() string { return fmt.Sprintf("%s (exit status %d)", e.message, e.status) }

// The exit statuses besides 0.
const (
	exitFailed    = 1
	exitNoChanges = 2
	exitChanges   = 3
)

func diffExitStatus(changes bool) error {
	if changes {
		return &exitStatus{exitChanges, "Exiting after diffing with pending changes"}
	}
	return &exitStatus{exitNoChanges, "Exiting after diffing with no pending changes"}
}

func applyExitStatus(changes bool) error {
	if changes {
		return &exitStatus{exitChanges, "Exiting after applying with changes"}
	}
	return &exitStatus{exitNoChanges, "Exiting after applying with no changes"}
}

// finish runs a command and ends the run: it is the one place where an error
// becomes a message and an exit status.
func (s *session) finish(ctx context.Context, command func() error) int {
	err := withoutPanic(command)
	if errors.Is(err, context.Canceled) && context.Cause(ctx) != nil {
		err = interruption{err, context.Cause(ctx)}
	}
	if s.ui == nil { // help, or flags that did not parse
		s.ui = ui.New(s.stdin, s.stdout, s.stderr, ui.Options{Color: s.global.ui.Color, JSON: s.global.ui.JSON && err != nil && s.output == ""})
		s.quiet = true
	}
	for _, cleanup := range slices.Backward(s.cleanups) {
		if failed := cleanup(); failed != nil {
			s.ui.Warn(failed.Error())
		}
	}

	status := 0
	if err != nil {
		status = exitFailed
		if result := (*exitStatus)(nil); errors.As(err, &result) {
			status = result.status
		} else if s.kapp() {
			err = errors.New(s.scrub(kappWording(err)))
		} else {
			err = errors.New(s.scrub(err.Error()))
		}
		if s.output == "json" && !s.printed && !s.dataOnly {
			s.printJSON(report.ErrorDocument(err))
		}
		s.ui.Error(s.errorText(err))
	} else if !s.quiet {
		s.ui.Line("Succeeded")
	}
	if err := s.ui.Close(); err != nil {
		fmt.Fprintln(s.stderr, s.errorText(fmt.Errorf("Writing output: %w", err)))
		return exitFailed
	}
	return status
}

// withoutPanic keeps a crash from exiting with 2, which means "no changes".
func withoutPanic(command func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("Internal error, please report it: %v\n%s", cause, debug.Stack())
		}
	}()
	return command()
}

// interruption words a cancelled context as what cancelled it.
type interruption struct{ err, cause error }

func (i interruption) Error() string {
	return strings.ReplaceAll(i.err.Error(), context.Canceled.Error(), i.cause.Error())
}

func (s *session) errorText(err error) string {
	if s.kapp() {
		return asKapp + ": Error: " + staircase(err.Error())
	}
	return asDavit + ": Error: " + indentRest(strings.TrimRight(err.Error(), "\n"))
}

// indentRest indents all lines but the first, except the items of a list.
func indentRest(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if i > 0 && line != "" && !strings.HasPrefix(line, "- ") {
			lines[i] = "  " + line
		}
	}
	return strings.Join(lines, "\n")
}

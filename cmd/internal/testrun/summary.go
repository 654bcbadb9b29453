package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// event is one line of "go test -json".
type event struct{ Action, Package, Test, Output string }

type summary struct {
	passed          int
	failed, skipped []string
	// broken is set if tests were cut short, or a package without cluster tests failed.
	broken bool
}

const (
	clusterTests = "davit.dev/davit/cmd/internal/e2e"
	maxRetries   = 5
)

// retryable returns the failed top-level tests, if all are cluster tests and they are few.
func (s summary) retryable(args []string) []string {
	if hasFlags(args) {
		return nil
	}
	var names []string
	for _, failure := range s.failed {
		test, isClusterTest := strings.CutPrefix(failure, clusterTests+" ")
		if !isClusterTest {
			return nil
		}
		if name, _, _ := strings.Cut(test, "/"); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if s.broken || len(names) > maxRetries {
		return nil
	}
	return names
}

// summarize prints what plain "go test" would, and then the summary.
func summarize(events io.Reader, out io.Writer) (summary, error) {
	var s summary
	// held has the output of each running test, until we know if it matters.
	held := map[string][]string{}
	for decoder := json.NewDecoder(events); ; {
		var e event
		if err := decoder.Decode(&e); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			_, _ = io.Copy(io.Discard, events)
			return s, fmt.Errorf("read the output of go test: %w", err)
		}
		name := e.Package + " " + e.Test
		switch {
		case e.Test == "":
			s.broken = s.broken || e.Action == "fail" && e.Package != clusterTests
			if e.Output != "PASS\n" && !strings.HasSuffix(e.Output, "[no test files]\n") {
				fmt.Fprint(out, e.Output)
			}
		case e.Action == "output":
			s.broken = s.broken || strings.HasPrefix(e.Output, "panic: ")
			if !strings.HasPrefix(e.Output, "=== ") {
				held[name] = append(held[name], e.Output)
			}
		case e.Action == "pass":
			s.passed++
			delete(held, name)
		case e.Action == "fail":
			s.failed = append(s.failed, name)
			fmt.Fprint(out, strings.Join(held[name], ""))
			delete(held, name)
		case e.Action == "skip":
			s.skipped = append(s.skipped, name+skipReason(held[name]))
			delete(held, name)
		}
	}
	// A panic or a timeout ends a test without a verdict.
	for _, name := range slices.Sorted(maps.Keys(held)) {
		fmt.Fprint(out, strings.Join(held[name], ""))
		s.failed, s.broken = append(s.failed, name), true
	}

	for _, name := range s.skipped {
		fmt.Fprintln(out, "SKIPPED", name)
	}
	for _, name := range s.failed {
		fmt.Fprintln(out, "FAILED", name)
	}
	fmt.Fprintf(out, "%d passed, %d failed, %d skipped\n", s.passed, len(s.failed), len(s.skipped))
	return s, nil
}

// skipReason returns the last thing that a test logged before "--- SKIP".
func skipReason(output []string) string {
	if len(output) < 2 {
		return ""
	}
	return ": " + strings.TrimSpace(output[len(output)-2])
}

// hasFlags reports whether a second run, which lacks the user's flags, would be
// another test: what -race or -count=20 found must not pass as flaky.
func hasFlags(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") })
}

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
			if e.Output != "PASS\n" && !strings.HasSuffix(e.Output, "[no test files]\n") {
				fmt.Fprint(out, e.Output)
			}
		case e.Action == "output":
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
		s.failed = append(s.failed, name)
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

package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"davit.dev/davit/internal/dev/proxy"
)

// A Result is a finished run. Its checks return it, so they chain, and show the
// whole run when they fail.
type Result struct {
	Stdout, Stderr string
	// Code is the exit status, or -1 after a signal.
	Code int
	// Requests are those that the Env's proxy received during the run.
	Requests proxy.Requests

	env  *Env
	args []string
}

// Output returns both streams.
func (r Result) Output() string { return r.Stdout + r.Stderr }

// OK ends the test unless the run exited 0.
func (r Result) OK() Result {
	r.env.t.Helper()
	return r.Exit(0)
}

// Exit ends the test unless the run exited with code.
func (r Result) Exit(code int) Result {
	r.env.t.Helper()
	if r.Code != code {
		r.env.t.Fatalf("want exit status %d\n%s", code, r)
	}
	return r
}

// Says fails the test unless each text is in the output.
func (r Result) Says(texts ...string) Result {
	r.env.t.Helper()
	for _, text := range texts {
		if text = r.env.Expand(text); !strings.Contains(r.Output(), text) {
			r.env.t.Errorf("the output lacks %q\n%s", text, r)
			break
		}
	}
	return r
}

// Matches fails the test unless each regular expression matches the output.
// "^" and "$" match at every line.
func (r Result) Matches(patterns ...string) Result {
	r.env.t.Helper()
	for _, pattern := range patterns {
		if pattern = r.env.Expand(pattern); !regexp.MustCompile("(?m)" + pattern).MatchString(r.Output()) {
			r.env.t.Errorf("the output does not match %q\n%s", pattern, r)
			break
		}
	}
	return r
}

// Omits fails the test if one of the texts is in the output.
func (r Result) Omits(texts ...string) Result {
	r.env.t.Helper()
	for _, text := range texts {
		if text = r.env.Expand(text); strings.Contains(r.Output(), text) {
			r.env.t.Errorf("the output has %q\n%s", text, r)
			break
		}
	}
	return r
}

// NoWrites fails the test if the run sent a write other than a dry-run.
func (r Result) NoWrites() Result {
	r.env.t.Helper()
	if writes := r.Requests.Writes(); len(writes) > 0 {
		r.env.t.Errorf("want no writes, got\n%s%s", writes, r)
	}
	return r
}

// JSON decodes stdout into value.
func (r Result) JSON(value any) Result {
	r.env.t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), value); err != nil {
		r.env.t.Fatalf("stdout is not the expected JSON: %v\n%s", err, r)
	}
	return r
}

// String shows the command, both streams and the exit status.
func (r Result) String() string {
	return fmt.Sprintf("$ %s %s\n%s[stderr]\n%s[exit status %d]", filepath.Base(r.args[0]), strings.Join(r.args[1:], " "), r.Stdout, r.Stderr, r.Code)
}

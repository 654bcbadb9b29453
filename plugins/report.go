package plugins

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/go-hclog"

	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins/internal/sandbox"
	"davit.dev/davit/sdk/abi"
)

const (
	maxFindings = 100_000
	// failureLogLines bounds the log of a failed call, which may have been a flood.
	failureLogLines = 200
)

// forwardLog passes a plugin's stderr to the log, and returns it redacted. The log of a failed
// call is mostly a stack trace, so it shows only with debugging on.
func (c *call) forwardLog(stderr []byte, failed bool) string {
	if len(stderr) == 0 {
		return ""
	}
	text, count := c.redact(string(stderr)), 0
	for line := range strings.Lines(text) {
		level, message := splitLevel(strings.TrimRight(line, "\r\n"))
		if count++; failed && count > failureLogLines {
			break
		} else if failed {
			level = hclog.Debug
		}
		if message != "" {
			c.log.Log(level, printable(message))
		}
	}
	return text
}

func splitLevel(line string) (hclog.Level, string) {
	if tag, message, ok := strings.Cut(line, "] "); ok && strings.HasPrefix(tag, "[") {
		if level := hclog.LevelFromString(tag[1:]); level >= hclog.Trace && level <= hclog.Error {
			return level, message
		}
	}
	return hclog.Info, line
}

// explainFailure adds the next step to a limit, and the guest's own words to a crash.
func explainFailure(err error, stderr string, limits Options) error {
	switch {
	case errors.Is(err, sandbox.ErrTimeout):
		return fmt.Errorf("%w after %s; if it is only slow, raise --plugin-timeout", err, limits.Timeout)
	case errors.Is(err, sandbox.ErrMemory):
		return fmt.Errorf("%w at %d MiB; if it really needs more, raise --plugin-memory", err, limits.Memory>>20)
	}
	if words := lastWords(stderr); words != "" && (errors.As(err, new(*sandbox.ExitError)) || errors.Is(err, sandbox.ErrCrash)) {
		return fmt.Errorf("%w: %s", err, words)
	}
	return err
}

// isLimit spots the errors that hold none of the plugin's words.
func isLimit(err error) bool {
	return errors.Is(err, sandbox.ErrTimeout) || errors.Is(err, sandbox.ErrMemory) || errors.Is(err, sandbox.ErrOutput) || errors.Is(err, sandbox.ErrLog)
}

// lastWords finds the line in which Go or Rust reports a panic, or else takes the last one.
func lastWords(stderr string) string {
	lines := strings.Split(strings.TrimSpace(stderr), "\n")
	for i, line := range lines {
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
			return line
		}
		if strings.Contains(line, " panicked at ") {
			if strings.HasSuffix(line, ":") && i+1 < len(lines) {
				line += " " + lines[i+1]
			}
			return line
		}
	}
	return lines[len(lines)-1]
}

func (c *call) finding(r reply) (pipeline.Finding, error) {
	severity := pipeline.Severity(r.Finding.Severity)
	if severity != pipeline.Warning && severity != pipeline.Error {
		return pipeline.Finding{}, fmt.Errorf("a finding's severity must be warning or error, not %q", severity)
	}
	path, err := decodePath(r.Finding.Path)
	return c.newFinding(c.place(r), severity, path, r.Finding.Message), err
}

func (c *call) newFinding(obj *pipeline.Object, severity pipeline.Severity, path pipeline.Path, message string) pipeline.Finding {
	finding := pipeline.Finding{Severity: severity, Message: printable(c.redact(message))}
	if obj != nil {
		// A path may end in a missing field, but must not be a way to print any text at all.
		if shown := path.String(); c.redact(shown) != shown || len(shown) > maxTextLength {
			path = nil
		}
		finding = obj.Finding(severity, path, finding.Message)
	}
	if finding.By = c.Origin; severity == pipeline.Warning {
		finding.Code = warning.PluginPrefix + c.options.Name
	}
	return finding
}

// report hands findings to the user. Only a check's errors are left to whoever runs the
// pipeline; those of another hook fail it here, so that no later stage works on what was refused.
func (c *call) report(findings []pipeline.Finding) error {
	if len(findings) > maxFindings {
		return c.fail(nil, fmt.Errorf("it reported more than %d findings", maxFindings))
	}
	c.findings = findings
	var refusals []error
	for _, finding := range findings {
		if finding.Severity == pipeline.Error && c.hook != abi.Check {
			failure := &Error{Plugin: c.options.Name, Hook: c.hook, Object: finding.ID, Err: errors.New(finding.Message)}
			failure.Source = pipeline.Source{File: finding.At.File, Line: finding.At.Line}
			refusals = append(refusals, failure)
		} else {
			c.env.Report(finding)
		}
	}
	return errors.Join(refusals...)
}

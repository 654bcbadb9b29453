package engine

import (
	"fmt"
	"strings"
	"time"

	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/engine/internal/record"
	"davit.dev/davit/pipeline"
)

type (
	// ConnectionError means that no reply came from the API server at Server. It wraps the cause, Err.
	ConnectionError = kube.ConnectionError
	// FormatError means that a later release wrote the record of App in Namespace, in Format. The record is left untouched.
	FormatError = record.FormatError
	// LockedError means that Holder has had the lock of App in Namespace, from Since, for longer than we would wait.
	LockedError = record.LockedError
	// LockLostError means that someone else began to change App in Namespace, as Reason says, so writing stopped.
	LockLostError = record.LockLostError
)

// NotFoundError means that an app has no record.
type NotFoundError struct{ App, Namespace string }

func (e *NotFoundError) Error() string {
	return fmt.Sprintf("App '%s' (namespace: %s) does not exist", e.App, e.Namespace)
}

// OwnershipError lists objects that the manifests name and other apps own.
type OwnershipError struct{ Conflicts []Conflict }

// Conflict is an object that belongs to another app.
type Conflict struct {
	Object *pipeline.Object
	// Owner has the other app's label, and its name and namespace if its record could be found.
	Owner pipeline.App
}

func (e *OwnershipError) Error() string {
	var text strings.Builder
	text.WriteString("Ownership errors:")
	for _, c := range e.Conflicts {
		owner := fmt.Sprintf("label '%s=%s'", c.Owner.LabelKey, c.Owner.LabelValue)
		if c.Owner.Name != "" {
			owner = fmt.Sprintf("app '%s' namespace: %s (%s)", c.Owner.Name, c.Owner.Namespace, owner)
		}
		fmt.Fprintf(&text, "\n- Resource '%s' is already associated with a different %s", c.Object, owner)
	}
	text.WriteString("\nRemove them from one of the apps, or take them over with --dangerous-override-ownership-of-existing-resources")
	return text.String()
}

// RefusedError holds the findings that stop a plan from being applied.
type RefusedError struct{ Findings []pipeline.Finding }

func (e *RefusedError) Error() string {
	var lines []string
	for _, finding := range e.Findings {
		line := finding.Error()
		if by := finding.By; by.Kind == pipeline.FromPlugin && by != finding.At {
			line += " (" + by.String() + ")"
		}
		if finding.Severity != pipeline.Error {
			line += " (a warning, which --strict makes an error)"
		}
		lines = append(lines, line)
	}
	if len(lines) == 1 {
		return lines[0]
	}
	return fmt.Sprintf("%d problems stop this plan:\n- %s", len(lines), strings.Join(lines, "\n- "))
}

// ChangeError is the failure of one change.
type ChangeError struct {
	Change *pipeline.Change
	// Waiting is set if the change was applied, and it is the wait that failed.
	Waiting bool
	Err     error
}

func (e *ChangeError) Error() string {
	if e.Waiting {
		return fmt.Sprintf("waiting on %s %s: %v", e.Change.Wait, e.Change.Object(), e.Err)
	}
	text := fmt.Sprintf("%s %s: %v", e.Change.Op, e.Change.Object(), e.Err)
	if source := e.Change.Object().Source(); source.File != "" && !strings.Contains(text, source.File) {
		return source.String() + ": " + text
	}
	return text
}

func (e *ChangeError) Unwrap() error { return e.Err }

// TimeoutError means that waiting took too long. Inside a [ChangeError] it is
// that object's own timeout, and Changes is empty.
type TimeoutError struct {
	After   time.Duration
	Changes []*pipeline.Change
}

func (e *TimeoutError) Error() string {
	if len(e.Changes) == 0 {
		return fmt.Sprintf("Resource timed out waiting after %s", e.After)
	}
	return fmt.Sprintf("Timed out waiting after %s for resources: [%s]", e.After, strings.Join(describe(e.Changes), ", "))
}

func describe(changes []*pipeline.Change) []string {
	names := make([]string, len(changes))
	for i, change := range changes {
		names[i] = change.Object().String()
	}
	return names
}

// some joins the first few names.
func some(names []string) string {
	const shown = 5
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

package kapp

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

// refusedWrite is the error of a dry-run that the server turned down.
type refusedWrite interface {
	RefusedWrite() (pipeline.Op, *pipeline.Object, error)
}

// unsuccessful is the error of a wait that ended with a verdict against the object.
type unsuccessful interface{ Unsuccessful() }

// Error returns the message that ends a failed command.
func (d Dialect) Error(err error) string {
	return "kapp: Error: " + staircase(d.View.Secrets.Scrub(wording(err)))
}

// wording returns an error in the words that scripts written for kapp look
// for. One that has no such form keeps its own.
func wording(err error) string {
	var failures, others []string
	for _, part := range joined(err) {
		if text := changeFailure(part); text != "" {
			failures = append(failures, text)
		} else {
			others = append(others, runFailure(part))
		}
	}
	if len(failures) > 1 {
		return bulleted(failures) + strings.Join(others, "\n")
	}
	return strings.Join(append(failures, others...), "\n")
}

// joined undoes errors.Join, but not an Errorf with several causes.
func joined(err error) []error {
	group, ok := err.(interface{ Unwrap() []error })
	if !ok || errors.Join(group.Unwrap()...).Error() != err.Error() {
		return []error{err}
	}
	var parts []error
	for _, part := range group.Unwrap() {
		parts = append(parts, joined(part)...)
	}
	return parts
}

// changeFailure words the failure of one change, and returns "" for other errors.
func changeFailure(err error) string {
	switch err := err.(type) { //nolint:errorlint // the words of a wrapper must not get lost
	case refusedWrite:
		return failedWrite(err.RefusedWrite())
	case *engine.ChangeError:
		if !err.Waiting {
			return failedWrite(err.Change.Op, err.Change.Object(), err.Err)
		}
		cause := err.Err.Error()
		if _, judged := err.Err.(unsuccessful); !judged && !strings.HasPrefix(cause, "Finished unsuccessfully") {
			cause = "Errored: " + cause
		}
		return fmt.Sprintf("waiting on %s %s: %s", err.Change.Wait, err.Change.Object(), cause)
	}
	return ""
}

func failedWrite(op pipeline.Op, obj *pipeline.Object, cause error) string {
	if refused, ok := cause.(refusedWrite); ok { // planned again during the apply
		_, _, cause = refused.RefusedWrite()
	}
	var (
		timeout *engine.TimeoutError
		stale   *pipeline.StaleError
		status  *apierrors.StatusError
	)
	lead, refused := fmt.Sprintf("%s %s: ", op, obj), errors.As(cause, &status)
	switch {
	case (refused || op == pipeline.Exists) && errors.As(cause, &timeout):
		return fmt.Sprintf("Timed out waiting after %s: Last error: %s%s", timeout.After, lead, itemized(refusal(op, obj, status)))
	case errors.As(cause, &stale):
		return lead + strings.Replace(cause.Error(), stale.Error(), conflict(stale), 1)
	case refused && op != pipeline.Exists && op != pipeline.Noop:
		return lead + strings.Replace(cause.Error(), status.Error(), itemized(refusal(op, obj, status)), 1)
	}
	return lead + cause.Error()
}

func conflict(stale *pipeline.StaleError) string {
	var paths []string
	for _, path := range stale.Paths {
		paths = append(paths, path.String())
	}
	what := "deleted or replaced it"
	if len(paths) > 0 {
		what = "changed " + strings.Join(paths, ", ")
	}
	return "Failed to update due to resource conflict (approved diff no longer matches): someone else " + what + "; deploy again to see the new diff"
}

// runFailure words an error that is about the run as a whole.
func runFailure(err error) string {
	var lines []string
	switch err := err.(type) { //nolint:errorlint // as above
	case *engine.TimeoutError:
		for _, change := range err.Changes {
			lines = append(lines, change.Object().String())
		}
		if len(lines) > 1 {
			return fmt.Sprintf("Timed out waiting after %s for resources: %s", err.After, bulleted(lines))
		}
	case *engine.OwnershipError:
		for _, c := range err.Conflicts {
			owner := fmt.Sprintf("label '%s=%s'", c.Owner.LabelKey, c.Owner.LabelValue)
			if c.Owner.Name != "" {
				owner = fmt.Sprintf("app '%s' namespace: %s (%s)", c.Owner.Name, c.Owner.Namespace, owner)
			}
			lines = append(lines, fmt.Sprintf("- Resource '%s' is already associated with a different %s", c.Object, owner))
		}
		slices.Sort(lines)
		return "Ownership errors:\n" + strings.Join(lines, "\n")
	case *ui.NoAnswerError:
		return "Asking for confirmation: " + err.Err.Error()
	}
	return err.Error()
}

var actions = map[pipeline.Op]string{pipeline.Create: "Creating", pipeline.Update: "Updating", pipeline.Delete: "Deleting"}

// refusal returns what kapp says of a change that the server turned down with
// status or, for an object that someone else is to create, does not have yet.
func refusal(op pipeline.Op, obj *pipeline.Object, status *apierrors.StatusError) string {
	if op == pipeline.Exists {
		return "External resource doesn't exists"
	}
	return fmt.Sprintf("%s resource %s: API server says: %s (reason: %s)", actions[op], obj, status, status.ErrStatus.Reason)
}

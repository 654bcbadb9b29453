package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/cmd/internal/report"
	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

// refusedWrite is the error of a dry-run that the server turned down.
type refusedWrite interface {
	RefusedWrite() (pipeline.Op, *pipeline.Object, error)
}

// kappWording returns an error in the words that scripts written for kapp look
// for. One that has no such form keeps its own.
func kappWording(err error) string {
	var failures, others []string
	for _, part := range joined(err) {
		if text := kappFailure(part); text != "" {
			failures = append(failures, text)
		} else {
			others = append(others, kappRunFailure(part))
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

// kappFailure words the failure of one change, and returns "" for other errors.
func kappFailure(err error) string {
	switch err := err.(type) { //nolint:errorlint // the words of a wrapper must not get lost
	case refusedWrite:
		return failedWrite(err.RefusedWrite())
	case *engine.ChangeError:
		if !err.Waiting {
			return failedWrite(err.Change.Op, err.Change.Object(), err.Err)
		}
		cause := err.Err.Error()
		if !strings.HasPrefix(cause, "Finished unsuccessfully") {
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
		return fmt.Sprintf("Timed out waiting after %s: Last error: %s%s", timeout.After, lead, itemized(report.KappRefusal(op, obj, status)))
	case errors.As(cause, &stale):
		const mismatch = "approved diff no longer matches"
		return lead + strings.Replace(cause.Error(), stale.ID.String()+": "+mismatch, "Failed to update due to resource conflict ("+mismatch+")", 1)
	case refused && op != pipeline.Exists && op != pipeline.Noop:
		return lead + strings.Replace(cause.Error(), status.Error(), itemized(report.KappRefusal(op, obj, status)), 1)
	}
	return lead + cause.Error()
}

// kappRunFailure words an error that is about the run as a whole.
func kappRunFailure(err error) string {
	switch err := err.(type) { //nolint:errorlint // as above
	case *engine.TimeoutError:
		return itemized(err.Error())
	case *engine.OwnershipError:
		lines := strings.Split(err.Error(), "\n")
		conflicts := slices.DeleteFunc(lines[1:], func(line string) bool { return !strings.HasPrefix(line, "- ") })
		slices.Sort(conflicts)
		return lines[0] + "\n" + strings.Join(conflicts, "\n")
	}
	return strings.TrimSuffix(err.Error(), ui.YesHint)
}

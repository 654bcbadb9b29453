package engine

import (
	"errors"
	"time"

	"davit.dev/davit/engine/internal/apply/schedule"
	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/engine/internal/plan"
	"davit.dev/davit/engine/internal/state"
	"davit.dev/davit/engine/internal/state/record"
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

func (e *NotFoundError) Error() string { return (*state.NotFoundError)(e).Error() }

// OwnershipError lists objects that the manifests name and other apps own.
type OwnershipError struct{ Conflicts []Conflict }

// Conflict is an object that belongs to another app.
type Conflict struct {
	Object *pipeline.Object
	// Owner has the other app's label, and its name and namespace if its record could be found.
	Owner pipeline.App
}

func (e *OwnershipError) Error() string {
	return (&plan.OwnershipError{Conflicts: convert(e.Conflicts, func(c Conflict) plan.Conflict { return plan.Conflict(c) })}).Error()
}

// RefusedError holds the findings that stop a plan from being applied.
type RefusedError struct{ Findings []pipeline.Finding }

func (e *RefusedError) Error() string { return (*plan.RefusedError)(e).Error() }

// StalePlanError means that a stored plan no longer holds, and nothing of it was applied.
type StalePlanError struct {
	// Moved says, for the app or for each object, what has happened since the plan was made.
	Moved []string
}

func (e *StalePlanError) Error() string { return (*plan.StalePlanError)(e).Error() }

// ChangeError is the failure of one change.
type ChangeError struct {
	Change *pipeline.Change
	// Waiting is set if the change was applied, and it is the wait that failed.
	Waiting bool
	Err     error
}

func (e *ChangeError) Error() string { return (*schedule.ChangeError)(e).Error() }

func (e *ChangeError) Unwrap() error { return e.Err }

// TimeoutError means that waiting took too long. Inside a [ChangeError] it is
// that object's own timeout, and Changes is empty.
type TimeoutError struct {
	After   time.Duration
	Changes []*pipeline.Change
}

func (e *TimeoutError) Error() string { return (*schedule.TimeoutError)(e).Error() }

// export gives the errors of the internal packages the types of this one, wherever in err they are.
// An alias would be shorter, but would hide the fields from go doc.
func export(err error) error {
	if !errors.As(err, new(*state.NotFoundError)) && !errors.As(err, new(*plan.OwnershipError)) && !errors.As(err, new(*plan.RefusedError)) &&
		!errors.As(err, new(*plan.StalePlanError)) && !errors.As(err, new(*schedule.ChangeError)) && !errors.As(err, new(*schedule.TimeoutError)) {
		return err
	}
	switch e := err.(type) { //nolint:errorlint // Each link of the chain has its turn.
	case *state.NotFoundError:
		return (*NotFoundError)(e)
	case *plan.OwnershipError:
		return &OwnershipError{convert(e.Conflicts, func(c plan.Conflict) Conflict { return Conflict(c) })}
	case *plan.RefusedError:
		return (*RefusedError)(e)
	case *plan.StalePlanError:
		return (*StalePlanError)(e)
	case *schedule.ChangeError:
		return &ChangeError{e.Change, e.Waiting, export(e.Err)}
	case *schedule.TimeoutError:
		return (*TimeoutError)(e)
	case interface{ Unwrap() []error }:
		return &joinedError{err.Error(), convert(e.Unwrap(), export)}
	}
	return &wrappedError{err.Error(), export(errors.Unwrap(err))}
}

type wrappedError struct {
	text  string
	cause error
}

func (e *wrappedError) Error() string { return e.text }
func (e *wrappedError) Unwrap() error { return e.cause }

type joinedError struct {
	text   string
	causes []error
}

func (e *joinedError) Error() string   { return e.text }
func (e *joinedError) Unwrap() []error { return e.causes }

func convert[From, To any](items []From, one func(From) To) []To {
	if items == nil {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = one(item)
	}
	return converted
}

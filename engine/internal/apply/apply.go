// Package apply carries out one app's plan: it holds the app's lock, notes the change in the record,
// has package schedule run a writer for each row, and stores the revision.
package apply

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"davit.dev/davit/engine/internal/apply/schedule"
	"davit.dev/davit/engine/internal/cluster"
	"davit.dev/davit/engine/internal/guard"
	"davit.dev/davit/engine/internal/plan"
	"davit.dev/davit/engine/internal/state"
	"davit.dev/davit/engine/internal/state/record"
	"davit.dev/davit/engine/internal/state/revision"
	"davit.dev/davit/pipeline"
)

const (
	defaultTimeout     = 15 * time.Minute
	defaultKeepChanges = 200
)

// Options say how to apply a plan. The zero value selects every default.
type Options struct {
	// Concurrency bounds the writes in flight, of all the apps of a set together. Zero selects 64.
	Concurrency int
	// Timeout is how long one change is retried while a webhook is down, or while
	// an object that someone else must create is missing. Zero selects 15 minutes.
	Timeout time.Duration
	// CheckInterval is the longest pause between those tries. Zero selects 1 second.
	CheckInterval time.Duration

	// WaitTimeout bounds the time, in all, that the run spends doing nothing but wait. Zero selects 15 minutes.
	WaitTimeout time.Duration
	// ResourceTimeout bounds the wait for each object, counted from its write. Zero means no bound.
	ResourceTimeout time.Duration
	// WaitCheckInterval is the longest pause between reads where watching is forbidden. Zero selects 3 seconds.
	WaitCheckInterval time.Duration

	// ContinueOnApplyError goes on with the changes that do not depend on one that could not be applied.
	ContinueOnApplyError bool
	// ContinueOnWaitError does the same after an object has failed.
	ContinueOnWaitError bool
	// AcceptLosses says that a person has seen the plan's losses, and has agreed to them.
	AcceptLosses bool

	// LockTimeout is how long to wait for another run. Zero selects 5 minutes, and a negative value does not wait.
	LockTimeout time.Duration
	// KeepChanges is the length of the app's history. Zero selects 200, and a negative value keeps none.
	KeepChanges int
	// KeepRevisions is the number of revisions that stay. Zero selects 10. The last successful one stays in any case.
	KeepRevisions int
}

func (o Options) withDefaults() Options {
	o.Concurrency = cmp.Or(max(0, o.Concurrency), cluster.DefaultConcurrency)
	o.Timeout = cmp.Or(o.Timeout, defaultTimeout)
	o.CheckInterval = cmp.Or(max(0, o.CheckInterval), time.Second)
	o.WaitTimeout = cmp.Or(o.WaitTimeout, defaultTimeout)
	o.WaitCheckInterval = cmp.Or(max(0, o.WaitCheckInterval), 3*time.Second)
	o.KeepChanges = max(0, cmp.Or(o.KeepChanges, defaultKeepChanges))
	o.KeepRevisions = cmp.Or(max(0, o.KeepRevisions), revision.DefaultKeep)
	return o
}

// Result is what an apply did, whether or not it succeeded.
type Result struct {
	Plan *plan.Plan
	// Outcomes has one entry for each pending change, in an order that the plan's graph allows.
	Outcomes []schedule.Outcome
	// AppDeleted is set once a delete has removed the record.
	AppDeleted bool
	// TrimmedChanges counts the old entries that left the app's history.
	TrimmedChanges int
	// RecordSpec is the JSON in the app's record at the end. It is nil for a label app.
	RecordSpec []byte
	// Revision is the number under which the deploy was stored, and RollbackRevision
	// the one that a rollback would now go back to. Zero means none.
	Revision, RollbackRevision int
}

// Wrote reports whether the write of any object was begun.
func (r *Result) Wrote() bool {
	return slices.ContainsFunc(r.Outcomes, func(o schedule.Outcome) bool { return o.Change.Writes() && o.State != schedule.NotStarted })
}

// applier is the apply of one plan. It fills in its Result as it goes.
type applier struct {
	*Result
	opts  Options
	app   *state.App
	store state.Store
	lock  appLock
}

// Apply carries out a plan. It takes the app's lock only if there is something to write. If the app has changed
// since it was opened, it returns a [*plan.MovedError] and has changed nothing. The result is never nil.
//
// When ctx ends, Apply starts nothing more, gives the writes in flight a moment,
// records the failure and releases the lock before it returns.
func Apply(ctx context.Context, p *plan.Plan, opts Options) (*Result, error) {
	result := &Result{Plan: p, Outcomes: notStarted(p.Graph), RecordSpec: p.RecordSpec()}
	if err := cmp.Or(p.Err(), context.Cause(ctx)); err != nil {
		return result, err
	}
	if len(p.Losses) > 0 && !opts.AcceptLosses {
		return result, &guard.DataLossError{Losses: p.Losses}
	}
	a := &applier{Result: result, opts: opts.withDefaults(), app: p.Basis.App, store: p.Basis.Opened.Store}
	err := a.createNamespaces(ctx)
	if err == nil && a.app.Record != nil && p.Writes() {
		err = a.takeLock(ctx)
	}
	if err == nil && a.lock.Lock != nil {
		err = p.StillHolds(ctx)
	}
	if err == nil {
		err = a.applyLocked(ctx)
	}
	if closeErr := a.lock.close(ctx); closeErr != nil && !errors.Is(err, closeErr) {
		err = errors.Join(err, closeErr)
	}
	if a.lock.Lock != nil {
		result.RecordSpec = a.lock.Record().Spec.JSON()
	}
	if err == nil && a.home() != nil {
		err = a.deleteHome(ctx)
	}
	return result, err
}

func (a *applier) applyLocked(ctx context.Context) error {
	if a.lock.Lock != nil {
		var release context.CancelFunc
		ctx, release = a.lock.Hold(ctx)
		defer release()
	}
	switch a.Plan.Basis.Operation.Records {
	case plan.RecordChange:
		return a.deploy(ctx)
	case plan.RecordRemoval:
		return a.remove(ctx)
	case plan.RecordKinds:
		if err := a.recordKinds(ctx); err != nil {
			return err
		}
		return a.run(ctx)
	}
	return errors.New("this plan is only to be shown")
}

// recordKinds notes the kinds of the rows, so that what they leave goes with the app.
func (a *applier) recordKinds(ctx context.Context) error {
	if a.lock.Lock == nil {
		return nil
	}
	return a.lock.Update(ctx, func(r *record.Record) {
		used := state.RecordedFootprint(r)
		used.AddAll(wantedFootprint(a.Plan))
		note, current := r.Deploy()
		if used.Store(r, &note); current {
			r.SetDeploy(note)
		}
	})
}

// home returns the row that deletes the namespace of the app's own record, or nil.
func (a *applier) home() *pipeline.Change { return guard.HomeDeletion(a.app, a.Plan.Changes) }

func notStarted(graph pipeline.Graph) (outcomes []schedule.Outcome) {
	for _, step := range graph {
		if step.Change != nil {
			outcomes = append(outcomes, schedule.NotStartedOutcome(step.Change))
		}
	}
	return outcomes
}

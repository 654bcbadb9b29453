// Package apply carries out a plan: it holds the app's lock, notes the change in the record,
// has package schedule run a writer for each change, and stores the revision.
package apply

import (
	"cmp"
	"context"
	"errors"
	"time"

	"davit.dev/davit/engine/internal/apply/schedule"
	"davit.dev/davit/engine/internal/cluster"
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

// Options say how to apply a plan. Package engine documents the fields.
type Options struct {
	Concurrency                                                                          int
	Timeout, CheckInterval, WaitTimeout, ResourceTimeout, WaitCheckInterval, LockTimeout time.Duration
	ContinueOnApplyError, ContinueOnWaitError                                            bool
	KeepChanges, KeepRevisions                                                           int
	Replanned                                                                            func(*plan.Plan) error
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

// Result is what an apply did. Package engine documents the fields.
type Result struct {
	Plan                       *plan.Plan
	Outcomes                   []schedule.Outcome
	AppDeleted                 bool
	TrimmedChanges             int
	RecordSpec                 []byte
	Revision, RollbackRevision int
}

// Apply carries out a plan. The result is never nil.
func Apply(ctx context.Context, p *plan.Plan, opts Options) (*Result, error) {
	opts = opts.withDefaults()
	lock := &appLock{store: p.Store}
	p, err := lock.takeFor(ctx, p, opts)
	result := &Result{Plan: p, Outcomes: NotStarted(p.Graph)}
	if err == nil {
		err = applyLocked(ctx, lock, result, opts)
	}
	if closeErr := lock.close(ctx); closeErr != nil && !errors.Is(err, closeErr) {
		err = errors.Join(err, closeErr)
	}
	if lock.Lock != nil {
		result.RecordSpec = lock.Record().Spec.JSON()
	} else if p.App.Record != nil {
		result.RecordSpec = p.App.Record.Spec.JSON()
	}
	if err == nil && p.Removes() && p.HomeDeletion() != nil {
		err = deleteHome(ctx, lock.Record(), result, opts)
	}
	return result, err
}

func applyLocked(ctx context.Context, lock *appLock, result *Result, opts Options) error {
	if lock.Lock != nil {
		var release context.CancelFunc
		ctx, release = lock.Hold(ctx)
		defer release()
	}
	switch result.Plan.Op.(type) {
	case *plan.Delete, *plan.Forget:
		return applyDelete(ctx, lock.Lock, result, opts)
	case *plan.Test:
		return applyTest(ctx, lock.Lock, result, opts)
	}
	return applyDeploy(ctx, lock, result, opts)
}

// applyTest notes the kinds of the tests, so that what they leave goes with the app. They are no change of it.
func applyTest(ctx context.Context, lock *record.Lock, result *Result, opts Options) error {
	if lock == nil {
		return nil
	}
	err := lock.Update(ctx, func(r *record.Record) {
		used := state.RecordedFootprint(r)
		used.AddAll(wantedFootprint(result.Plan))
		note, current := r.Deploy()
		if used.Store(r, &note); current {
			r.SetDeploy(note)
		}
	})
	if err != nil {
		return err
	}
	return run(ctx, result, opts)
}

// NotStarted returns the outcomes of a graph before its run.
func NotStarted(graph pipeline.Graph) (outcomes []schedule.Outcome) {
	for _, step := range graph {
		if step.Change != nil {
			outcomes = append(outcomes, schedule.NotStartedOutcome(step.Change))
		}
	}
	return outcomes
}

package engine

import (
	"context"
	"errors"
	"time"

	"davit.dev/davit/engine/internal/apply"
	"davit.dev/davit/engine/internal/apply/schedule"
	"davit.dev/davit/engine/internal/plan"
	"davit.dev/davit/pipeline"
)

// ApplyOptions say how to apply a plan. The zero value selects every default.
type ApplyOptions struct {
	// Concurrency bounds the writes in flight. Zero selects 64.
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

	// LockTimeout is how long to wait for another run. Zero selects 5 minutes, and a negative value does not wait.
	LockTimeout time.Duration
	// KeepChanges is the length of the app's history. Zero selects 200, and a negative value keeps none.
	KeepChanges int
	// KeepRevisions is the number of revisions that stay. Zero selects 10. The last successful one stays in any case.
	KeepRevisions int
	// Replanned is given the new plan if the app has changed since planning. An
	// error from it stops the apply before any write. Nil accepts the new plan.
	Replanned func(*Plan) error
}

// Result is what an apply did, whether or not it succeeded.
type Result struct {
	// Plan is the plan that was applied: a new one, if the app had changed.
	Plan *Plan
	// Outcomes has one entry for each pending change, in an order that the plan's graph allows.
	Outcomes []Outcome
	// AppDeleted is set once a delete has removed the record.
	AppDeleted bool
	// TrimmedChanges counts the old entries that left the app's history.
	TrimmedChanges int
	// RecordSpec is the JSON in the app's record at the end. It is nil for a label app.
	RecordSpec []byte
	// Revision is the number under which the deploy was stored, and RollbackRevision
	// the one that a [Rollback] would now go back to. Zero means none.
	Revision, RollbackRevision int
}

// Outcome is how far one change got.
type Outcome struct {
	Change *pipeline.Change
	State  State
	// Live is the object as last seen, and nil if it is known to be absent. It may lack managedFields.
	Live      *pipeline.Object
	Readiness pipeline.Readiness
	Err       error
}

// State is the progress of a change.
type State string

// The states.
const (
	NotStarted  State = "not started"
	Unconfirmed State = "unconfirmed" // cut short: it may or may not have taken effect
	Rejected    State = "rejected"    // it could not be applied
	Applied     State = "applied"     // and not ready, or not gone, when the run ended
	Unhealthy   State = "unhealthy"   // applied, and then the object failed or timed out
	Removed     State = "removed"     // a replace deleted the old object, and could create neither
	Restored    State = "restored"    // a replace failed, and put the old object back
	Done        State = "done"
)

// Apply carries out a plan. It takes the app's lock only if there is something to
// write, and plans afresh if the app has changed since. The result is never nil.
//
// When ctx ends, Apply starts nothing more, gives the writes in flight a moment,
// records the failure and releases the lock before it returns.
func (c *Client) Apply(ctx context.Context, p *Plan, opts ApplyOptions) (*Result, error) {
	if p == nil || p.client != c {
		return &Result{Plan: p}, errors.New("this client did not make that plan")
	}
	if err := p.Err(); err != nil { // the caller may have added findings
		return &Result{Plan: p, RecordSpec: p.RecordSpec(), Outcomes: convert(apply.NotStarted(p.Graph), exportOutcome)}, err
	}
	options := apply.Options{
		Concurrency: opts.Concurrency, Timeout: opts.Timeout, CheckInterval: opts.CheckInterval, WaitTimeout: opts.WaitTimeout,
		ResourceTimeout: opts.ResourceTimeout, WaitCheckInterval: opts.WaitCheckInterval, LockTimeout: opts.LockTimeout,
		ContinueOnApplyError: opts.ContinueOnApplyError, ContinueOnWaitError: opts.ContinueOnWaitError,
		KeepChanges: opts.KeepChanges, KeepRevisions: opts.KeepRevisions,
		Replanned: func(next *plan.Plan) error {
			if p = c.exportPlan(next); opts.Replanned != nil {
				return opts.Replanned(p)
			}
			return nil
		},
	}
	result, err := apply.Apply(ctx, p.plan, options)
	p.Plan, p.plan = result.Plan.Plan, result.Plan // a stored plan has been checked again
	return &Result{
		Plan: p, Outcomes: convert(result.Outcomes, exportOutcome), AppDeleted: result.AppDeleted, TrimmedChanges: result.TrimmedChanges,
		RecordSpec: result.RecordSpec, Revision: result.Revision, RollbackRevision: result.RollbackRevision,
	}, export(err)
}

func exportOutcome(o schedule.Outcome) Outcome {
	return Outcome{o.Change, State(o.State), o.Live, o.Readiness, export(o.Err)}
}

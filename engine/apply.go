package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/engine/internal/record"
	"davit.dev/davit/pipeline"
)

const (
	defaultLockTimeout = 5 * time.Minute
	defaultTimeout     = 15 * time.Minute
	defaultKeepChanges = 200
	// windDownTimeout bounds the bookkeeping that follows an interrupt.
	windDownTimeout = 20 * time.Second
	maxLockAttempts = 10
	rivalJitter     = 400 * time.Millisecond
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
	// Replanned is given the new plan if the app has changed since planning. An
	// error from it stops the apply before any write. Nil accepts the new plan.
	Replanned func(*Plan) error
}

func (o ApplyOptions) withDefaults() ApplyOptions {
	o.Concurrency = cmp.Or(max(0, o.Concurrency), defaultConcurrency)
	o.Timeout = cmp.Or(o.Timeout, defaultTimeout)
	o.CheckInterval = cmp.Or(max(0, o.CheckInterval), time.Second)
	o.WaitTimeout = cmp.Or(o.WaitTimeout, defaultTimeout)
	o.WaitCheckInterval = cmp.Or(max(0, o.WaitCheckInterval), 3*time.Second)
	o.KeepChanges = max(0, cmp.Or(o.KeepChanges, defaultKeepChanges))
	return o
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
	Done        State = "done"
)

func newResult(p *Plan) *Result {
	result := &Result{Plan: p, RecordSpec: p.RecordSpec()}
	for _, step := range p.Graph {
		if step.Change != nil {
			result.Outcomes = append(result.Outcomes, Outcome{Change: step.Change, State: NotStarted, Live: step.Change.Live, Readiness: step.Change.Readiness})
		}
	}
	return result
}

// Apply carries out a plan. It takes the app's lock only if there is something to
// write, and plans afresh if the app has changed since. The result is never nil.
//
// When ctx ends, Apply starts nothing more, gives the writes in flight a moment,
// records the failure and releases the lock before it returns.
func (c *Client) Apply(ctx context.Context, plan *Plan, opts ApplyOptions) (*Result, error) {
	if plan == nil || plan.client != c {
		return &Result{Plan: plan}, errors.New("this client did not make that plan")
	}
	s := &session{client: c, opts: opts.withDefaults()}
	plan, err := s.open(ctx, plan)
	result := newResult(plan)
	if err == nil {
		result, err = s.applyLocked(ctx, plan)
	}
	if closeErr := s.close(ctx); closeErr != nil && !errors.Is(err, closeErr) {
		err = errors.Join(err, closeErr)
	}
	if s.lock != nil {
		result.RecordSpec = s.lock.Record().Spec.JSON()
	}
	if err == nil && plan.deploy == nil && plan.homeDeletion() != nil {
		err = s.deleteHome(ctx, result)
	}
	return result, err
}

// session is one hold of an app's lock.
type session struct {
	client *Client
	opts   ApplyOptions
	lock   *record.Lock // nil for a label app, and when there is nothing to write
	// vacant is set while the record exists only to carry the lock.
	vacant bool
}

// open takes the lock if the plan needs it, and returns a plan that is current under it.
func (s *session) open(ctx context.Context, p *Plan) (*Plan, error) {
	locker := s.client.locker(s.opts.LockTimeout)
	for attempt := range maxLockAttempts {
		if err := cmp.Or(p.Err(), context.Cause(ctx)); err != nil || p.record == nil || !p.writes() {
			return p, err
		}
		moved, err := s.acquire(ctx, locker, p)
		switch {
		case errors.Is(err, record.ErrGone):
			// Two first deploys that each gave way to the other must not try again in step.
			if err := kube.Sleep(ctx, rand.N(time.Duration(attempt+1)*rivalJitter)); err != nil { //nolint:gosec // Not a secret.
				return p, err
			}
			if p, err = s.replan(ctx, p, nil); err != nil {
				return p, err
			}
		case err == nil && moved:
			return s.replan(ctx, p, s.lock.Record())
		default:
			return p, err
		}
	}
	return p, fmt.Errorf("the record of app '%s' keeps being created and deleted by someone else: try again later", p.App.Name)
}

func (s *session) acquire(ctx context.Context, locker record.Locker, p *Plan) (moved bool, err error) {
	if s.lock, moved, err = locker.Acquire(ctx, p.record); err != nil {
		return false, err
	}
	if s.vacant = !p.record.Stored() && !moved; !s.vacant {
		return moved, nil
	}
	// Two first deploys can pick different names for the record, and so hold different locks.
	rival, err := s.lock.Record().HasTwin(ctx, s.client.kube)
	if err != nil || !rival {
		return false, err
	}
	err = s.close(ctx)
	s.lock = nil
	return false, cmp.Or(err, record.ErrGone)
}

// replan returns p itself with an error if there is no new plan.
func (s *session) replan(ctx context.Context, p *Plan, held *record.Record) (*Plan, error) {
	next, err := p.again(ctx, held)
	if err != nil {
		return p, err
	}
	if s.opts.Replanned != nil {
		err = s.opts.Replanned(next)
	}
	return next, cmp.Or(err, next.Err())
}

func (s *session) applyLocked(ctx context.Context, p *Plan) (*Result, error) {
	var lastChange string
	if s.lock != nil {
		lastChange = changeID(s.lock.Record())
		var release context.CancelFunc
		ctx, release = s.lock.Hold(ctx)
		defer release()
	}
	if err := s.confirmReviewed(ctx, p); err != nil {
		return newResult(p), err
	}
	result, err := s.apply(ctx, p)
	s.keepRevision(ctx, result, lastChange)
	return result, err
}

// apply runs one plan, with its entry in the record if the lock is held.
func (s *session) apply(ctx context.Context, p *Plan) (*Result, error) {
	result := newResult(p)
	if p.deploy == nil {
		return result, s.applyDelete(ctx, result)
	}
	return result, s.applyDeploy(ctx, result)
}

func (s *session) close(ctx context.Context) error {
	if s.lock == nil {
		return nil
	}
	ctx, cancel := windDown(ctx)
	defer cancel()
	if s.vacant && s.lock.Destroy(ctx) == nil {
		return nil
	}
	return s.lock.Release(ctx)
}

// windDown returns a context for what must be written even after an interrupt.
func windDown(ctx context.Context) (context.Context, context.CancelFunc) {
	return kube.WithGrace(ctx, windDownTimeout)
}

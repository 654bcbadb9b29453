package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine/internal/cluster"
	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/engine/internal/plan"
	"davit.dev/davit/engine/internal/state"
	"davit.dev/davit/engine/internal/state/record"
)

const (
	maxLockAttempts = 10
	rivalJitter     = 400 * time.Millisecond
)

// appLock is one hold of an app's lock.
type appLock struct {
	*record.Lock // nil for a label app, and when there is nothing to write
	store        state.Store
	// vacant is set while the record exists only to carry the lock.
	vacant bool
	// begun is the deploy's entry, if the write that took the lock has put it into the record.
	begun *record.Entry
}

// takeFor takes the lock if the plan needs it, and returns a plan that is current under it.
func (l *appLock) takeFor(ctx context.Context, p *plan.Plan, opts Options) (*plan.Plan, error) {
	locker := l.store.Locker(opts.LockTimeout)
	_, reviewed := p.Op.(*plan.Stored)
	for attempt := range maxLockAttempts {
		if err := cmp.Or(p.Err(), context.Cause(ctx)); err != nil {
			return p, err
		}
		if err := createNamespaces(ctx, p); err != nil {
			return p, err
		}
		if p.App.Record == nil || !p.Writes() {
			if reviewed {
				return replan(ctx, p, nil, nil)
			}
			return p, nil
		}
		moved, err := l.acquire(ctx, locker, p, opts)
		switch {
		case errors.Is(err, record.ErrGone):
			// Two first deploys that each gave way to the other must not try again in step.
			if err := kube.Sleep(ctx, rand.N(time.Duration(attempt+1)*rivalJitter)); err != nil { //nolint:gosec // Not a secret.
				return p, err
			}
			if p, err = replan(ctx, p, nil, opts.Replanned); err != nil {
				return p, err
			}
		case err == nil && moved:
			return replan(ctx, p, l.Record(), opts.Replanned)
		case err == nil && reviewed: // checked once more, now that nobody else can deploy
			return replan(ctx, p, l.Record(), nil)
		default:
			return p, err
		}
	}
	return p, fmt.Errorf("the record of app '%s' keeps being created and deleted by someone else: try again later", p.App.App)
}

func createNamespaces(ctx context.Context, p *plan.Plan) error {
	for _, name := range p.NewNamespaces {
		if _, err := p.Store.Kube.Create(ctx, cluster.Namespaces, plan.BareNamespace(name).Tree()); err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("create namespace %s: %w", name, err)
		}
	}
	return nil
}

// beginsWithLock reports whether nothing has to happen between taking the lock and beginning the change, which saves a round trip.
func beginsWithLock(p *plan.Plan) bool {
	switch p.Op.(type) {
	case *plan.Deploy, *plan.Rollback:
		return p.IsChange() && p.App.Record.Stored() && p.App.Shadowed == nil && !p.MovesRecord(p.App.Record)
	}
	return false
}

func (l *appLock) acquire(ctx context.Context, locker record.Locker, p *plan.Plan, opts Options) (moved bool, err error) {
	seen := p.App.Record
	var entry *record.Entry
	var begin func(*record.Record)
	if beginsWithLock(p) {
		entry, begin = newEntry(p, opts)
	}
	if l.Lock, moved, err = locker.Acquire(ctx, seen, begin); err != nil {
		return false, err
	}
	if !moved {
		l.begun = entry
	}
	if l.vacant = !seen.Stored() && !moved; !l.vacant {
		return moved, nil
	}
	// Two first deploys can pick different names for the record, and so hold different locks.
	rival, err := l.Record().HasTwin(ctx, l.store.Kube)
	if err != nil || !rival {
		return false, err
	}
	err = l.close(ctx)
	l.Lock = nil
	return false, cmp.Or(err, record.ErrGone)
}

// replan returns p itself with an error if there is no new plan. approve may be nil.
func replan(ctx context.Context, p *plan.Plan, held *record.Record, approve func(*plan.Plan) error) (*plan.Plan, error) {
	next, err := p.Again(ctx, held)
	if err != nil {
		return p, err
	}
	if approve != nil {
		err = approve(next)
	}
	return next, cmp.Or(err, next.Err())
}

func (l *appLock) close(ctx context.Context) error {
	if l.Lock == nil {
		return nil
	}
	ctx, cancel := state.WindDown(ctx)
	defer cancel()
	if l.vacant && l.Destroy(ctx) == nil {
		return nil
	}
	return l.Release(ctx)
}

package record

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine/internal/kube"
)

const (
	maxConflicts = 20
	// renewalGrace is how long a release waits for a renewal that is under way.
	renewalGrace = time.Second
)

// LockLostError means that someone else began to change the app while we held its lock.
type LockLostError struct {
	Namespace, App, Reason string
}

func (e *LockLostError) Error() string {
	return fmt.Sprintf("stopped changing app '%s' (namespace: %s): %s; run the command again when the other has finished",
		e.App, e.Namespace, e.Reason)
}

// Lock is a held app lock, and the only way to write a record. It renews itself until Release.
type Lock struct {
	client *kube.Client
	id     string
	// safeUntil is when to stop trusting the lock, a little before a rival may take it.
	safeUntil atomic.Pointer[time.Time]
	// unwritable is the record while a webhook that is down keeps it from being written.
	unwritable atomic.Pointer[Record]
	lost       context.Context // a signal with a cause, not a request's context
	lose       context.CancelCauseFunc
	stop       context.CancelFunc

	mu       sync.Mutex
	claim    claim
	stored   *Record // as the server last showed it
	record   *Record // stored, with the edits not yet written
	deferred []func(*Record)
	released bool
}

// take writes our claim over r, or creates r with it.
func (l *Lock) take(ctx context.Context, r *Record) error {
	l.claim.Since = time.Now().UTC().Truncate(time.Second)
	// An interrupt must not leave a lock that was taken but is unknown to us, nor end its renewals.
	ctx = kube.Outliving(ctx)
	sentAt := time.Now()
	stored, err := l.send(ctx, r)
	if err == nil {
		l.start(ctx, stored, sentAt)
	}
	return err
}

func (l *Lock) isOn(r *Record) bool {
	held, locked := r.claim()
	return locked && held.ID == l.id
}

// renewed takes note of a write that the server has stored.
func (l *Lock) renewed(stored *Record, sentAt time.Time) {
	safeUntil := sentAt.Add(l.claim.lease() * 3 / 4)
	l.safeUntil.Store(&safeUntil)
	l.unwritable.Store(nil)
	l.stored, l.record, l.deferred = stored, stored, nil
}

func (l *Lock) start(ctx context.Context, stored *Record, sentAt time.Time) {
	l.renewed(stored, sentAt)
	l.lost, l.lose = context.WithCancelCause(ctx)
	ctx, stop := context.WithCancel(l.lost)
	l.stop = stop
	go l.keep(ctx, l.claim.lease())
}

// Hold returns a context that ends when the lock is lost, and whose writes go out only while it is surely held.
func (l *Lock) Hold(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	unhook := context.AfterFunc(l.lost, func() { cancel(context.Cause(l.lost)) })
	return kube.Fenced(ctx, l.allowWrite), func() {
		unhook()
		cancel(nil)
	}
}

func (l *Lock) allowWrite(ctx context.Context) error {
	if err := context.Cause(l.lost); err != nil || l.fresh() {
		return err
	}
	// The webhook may be the app's own, which only further writes can bring up or
	// remove. It stops a rival from taking the lock too, so seeing our claim will do.
	if r := l.unwritable.Load(); r != nil {
		if current, _ := reload(kube.Urgent(ctx), l.client, r); current != nil && l.isOn(current) && current.SameChange(r) {
			return nil
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fresh() {
		return nil
	}
	// After an outage or a suspend, a swap that succeeds proves that nobody took over.
	return l.write(ctx, nil)
}

func (l *Lock) fresh() bool {
	until := l.safeUntil.Load()
	// The monotonic clock stands still during a suspend, and the wall clock can be set back.
	return until != nil && time.Now().Before(*until) && time.Now().Round(0).Before(until.Round(0))
}

// Record returns the locked record.
func (l *Lock) Record() *Record {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.record
}

// Update changes the record, and renews the lock. edit may be nil, and may be called more than once.
func (l *Lock) Update(ctx context.Context, edit func(*Record)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.released {
		return errors.New("the app's lock is released")
	}
	return l.write(ctx, edit)
}

// Defer makes an edit part of the next write, to save a request.
func (l *Lock) Defer(edit func(*Record)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.deferred = append(l.deferred, edit)
	l.record = l.record.Clone()
	edit(l.record)
}

// write sends the record. Conflicts with writers that left our claim and the last change alone are harmless.
func (l *Lock) write(ctx context.Context, edit func(*Record)) error {
	if err := context.Cause(l.lost); err != nil {
		return err
	}
	ctx = kube.Fenced(kube.Urgent(ctx), nil)
	for conflicts := 0; ; conflicts++ {
		next := l.stored.Clone()
		for _, deferred := range l.deferred {
			deferred(next)
		}
		if edit != nil {
			edit(next)
		}
		sentAt := time.Now()
		stored, err := l.send(ctx, next)
		if conflicts < maxConflicts && (apierrors.IsConflict(err) || apierrors.IsNotFound(err)) {
			if stored, err = reload(ctx, l.client, next); err != nil {
				return err
			}
			if !l.wentThrough(stored, next) {
				if err := l.adopt(stored, next); err != nil {
					return err
				}
				continue
			}
		}
		if err != nil {
			if kube.IsWebhookDown(err) {
				l.unwritable.Store(l.stored)
			}
			err = fmt.Errorf("write the record of app '%s' (namespace: %s): %w", next.App(), next.Namespace, err)
			if kube.IsOutage(err) { // The lease is long over, and a run that only waits must end too.
				l.lose(err)
			}
			return err
		}
		l.renewed(stored, sentAt)
		return nil
	}
}

// wentThrough recognises a conflict with our own write, whose reply was lost.
func (l *Lock) wentThrough(current, sent *Record) bool {
	if current == nil {
		return false
	}
	// Each write has a renewal number of its own, and a release has no claim at all.
	return current.SameChange(sent) && current.Annotations[lockAnnotation] == sent.Annotations[lockAnnotation] ||
		l.released && !l.isOn(current)
}

// adopt goes on from the record as it is now, if it shows nobody's change but ours.
func (l *Lock) adopt(current, tried *Record) error {
	var reason string
	switch {
	case current == nil:
		reason = "its record was deleted"
	case !l.isOn(current):
		reason = "its lock was removed"
		if held, locked := current.claim(); locked {
			reason = "its lock went to " + held.Holder
		}
	case !current.SameChange(l.stored) && !current.SameChange(l.record) && !current.SameChange(tried):
		reason = "another tool, such as kapp, began a change"
	default:
		l.stored = current
		return nil
	}
	err := &LockLostError{tried.Namespace, tried.App(), reason}
	l.lose(err)
	return err
}

// send writes r once, with a fresh claim unless the lock is being released.
func (l *Lock) send(ctx context.Context, r *Record) (*Record, error) {
	l.claim.Renewal++
	text, err := json.Marshal(l.claim)
	if err != nil {
		return nil, err
	}
	r.Annotations[lockAnnotation] = string(text)
	if l.released {
		delete(r.Annotations, lockAnnotation)
	}
	write := l.client.Update
	if !r.Stored() {
		write = l.client.Create
	}
	tree, err := write(ctx, ConfigMaps, r.encode())
	if err != nil {
		return nil, err
	}
	return Decode(tree)
}

// Release writes the deferred edits and gives the lock up. It does nothing the second time.
func (l *Lock) Release(ctx context.Context) error {
	// A renewal that is cut off may be stored all the same, and this write would conflict with it.
	defer time.AfterFunc(renewalGrace, l.stop).Stop()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stop()
	if l.released {
		return nil
	}
	l.released = true
	err := l.write(ctx, nil)
	if context.Cause(l.lost) != nil {
		l.dropClaim(ctx)
	}
	return err
}

// dropClaim removes our claim, and nothing else, from a record that another tool has taken over.
func (l *Lock) dropClaim(ctx context.Context) {
	for range maxConflicts {
		current, err := reload(ctx, l.client, l.stored)
		if err != nil || current == nil || !l.isOn(current) {
			return // at worst it expires
		}
		if _, err := l.send(kube.Fenced(ctx, nil), current); !apierrors.IsConflict(err) {
			return
		}
	}
}

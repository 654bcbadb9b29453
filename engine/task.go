package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/pipeline"
)

// settleTimeout is how long a new CRD, Namespace or Role may take to reach every part of the control plane.
const settleTimeout = 10 * time.Second

// worker applies and awaits one change, on a goroutine of its own.
type worker struct {
	*run
	task     *task
	resource kube.Resource
	// removed is set once a replace has deleted the old object.
	removed bool
	// wait is the change's, unless planning again has found nothing to wait for.
	wait pipeline.Wait
}

// work starts out holding one of the run's slots.
func (r *run) work(t *task) {
	w := &worker{run: r, task: t, wait: t.change.Wait}
	if t.watch != nil {
		defer t.watch.Close()
	}
	live, err := w.applyPatiently()
	<-r.slots
	if err != nil {
		w.end(Event{Err: err}, -1)
		return
	}
	w.tell(Event{Type: EventApplied, Live: live}, -1)
	live, readiness, err := w.await(live)
	w.end(Event{Live: live, Readiness: readiness, Err: err}, 0)
}

func (w *worker) tell(event Event, writing int) { w.reports <- report{w.task, event, writing} }

func (w *worker) end(event Event, writing int) {
	switch cause := context.Cause(w.waits); {
	case event.Err == nil:
		event.Type = EventDone
	case cause != nil && errors.Is(event.Err, cause) && !w.removed:
		event.Type = stoppedEvent
	default:
		event.Type = EventFailed
	}
	w.tell(event, writing)
}

// pause gives the worker's slot to others while wait runs.
func (w *worker) pause(wait func() error) error {
	<-w.slots
	w.tell(Event{}, -1)
	err := wait()
	w.tell(Event{}, +1)
	w.slots <- struct{}{}
	return err
}

// applyPatiently applies the change, and again while it fails for a reason that the deploy itself may cure.
func (w *worker) applyPatiently() (*pipeline.Object, error) {
	started := time.Now()
	for attempt, told := 1, ""; ; attempt++ {
		live, err := w.applyOnce()
		if err == nil {
			w.removed = false
			return live, nil
		}
		if time.Since(started) < w.patience(err) {
			if told != err.Error() {
				told = err.Error()
				w.tell(Event{Type: EventRetrying, Err: err}, 0)
			}
			if stop := w.pause(func() error { return w.rest(attempt) }); stop == nil {
				continue
			} else if !w.removed {
				err = stop
			}
		} else if w.awaitsOthers(err) {
			err = fmt.Errorf("%w: %w", &TimeoutError{After: w.opts.Timeout}, err)
		}
		if w.removed {
			err = fmt.Errorf("the old object is deleted, and the new one is not created: %w; deploy again to create it", err)
		}
		return live, err
	}
}

func (w *worker) rest(attempt int) error {
	pause := w.opts.CheckInterval
	if attempt < 7 {
		pause = min(pause, kube.Backoff(attempt))
	}
	return kube.Sleep(w.waits, pause)
}

// patience tells for how long an error is worth retrying. The client has dealt with those that pass in seconds.
func (w *worker) patience(err error) time.Duration {
	switch {
	case w.awaitsOthers(err):
		return w.opts.Timeout
	case len(w.task.change.Needs) > 0 && isVerdict(err):
		return min(w.opts.Timeout, settleTimeout)
	case w.removed && (apierrors.IsForbidden(err) || apierrors.IsInvalid(err)):
		return min(w.opts.Timeout, settleTimeout) // quota and addresses are given back a moment after the delete
	}
	return 0
}

// awaitsOthers reports a webhook that is down, or a CRD that someone else is to install with its object.
func (w *worker) awaitsOthers(err error) bool {
	return kube.IsWebhookDown(err) || w.task.change.Op == pipeline.Exists && apierrors.IsNotFound(err)
}

// isVerdict reports a refusal by the server's authorization, admission or validation.
func isVerdict(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err) ||
		apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

func (w *worker) applyOnce() (live *pipeline.Object, err error) {
	change := w.task.change
	if w.resource, err = w.view.kinds.find(w.writes, gvkOf(change.Object())); err != nil {
		if change.Manifest != nil || !apierrors.IsNotFound(err) {
			return nil, err
		}
		var served bool // any version will do for what is only to go
		if w.resource, served = w.view.kinds.at(kindOf(change.ID), nil); !served {
			return nil, nil // it went with its CRD
		}
	}
	if sends(change) && w.task.watch != nil {
		if err := w.prepareWatch(); err != nil {
			return nil, err
		}
	}
	switch {
	case change.Op == pipeline.Exists:
		return w.awaitExistence()
	case !sends(change):
		return change.Live, nil
	case change.Op == pipeline.Delete:
		return w.delete(change)
	}
	return w.upsert(change)
}

// env returns what stages know during the apply.
func (r *run) env() *pipeline.Env {
	env := *r.plan.env
	env.Cluster, env.Now, env.Applying = r.view, time.Now(), true
	env.OnFinding = func(finding pipeline.Finding) {
		if r.plan.findings.add(finding) {
			r.client.warn(finding.Error())
		}
	}
	return &env
}

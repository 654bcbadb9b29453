package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/engine/internal/meta"
	"davit.dev/davit/engine/internal/track"
	"davit.dev/davit/pipeline"
)

// recheckInterval is how often a verdict that depends on the time, or on other objects, is renewed.
const recheckInterval = 500 * time.Millisecond

// subscribe readies a watch for every change that may have to wait. One opens only when an object of its kind does.
func (r *run) subscribe() {
	feeds := map[schema.GroupVersionKind]*track.Feed{}
	for i := range r.tasks {
		t := &r.tasks[i]
		if t.change == nil || t.change.Wait == pipeline.WaitNone {
			continue
		}
		id, gvk := t.change.ID, gvkOf(t.change.Object())
		if !sends(t.change) && (t.change.Live == nil || !r.plan.app.selects(t.change.Live)) {
			t.watch = track.One(r.client.kube, id.Namespace, id.Name, r.opts.WaitCheckInterval)
			continue
		}
		if feeds[gvk] == nil {
			feeds[gvk] = track.NewFeed(r.client.kube, r.plan.app.labels(), r.plan.found.since[gvk.GroupKind()], r.opts.WaitCheckInterval)
		}
		t.watch = feeds[gvk].Subscribe(id.Namespace, id.Name)
	}
}

// prepareWatch opens the watch before the write if the object might finish and clean itself up before we look.
func (w *worker) prepareWatch() error {
	id := w.task.change.ID
	custom := strings.Contains(id.Group, ".") && !strings.HasSuffix(id.Group, ".k8s.io")
	if w.task.change.Op != pipeline.Delete && (custom || id.Is("batch", "Job") || id.Is("", "Pod")) {
		w.task.watch.Start(w.waits, w.resource)
		if err := w.task.watch.Opened(w.waits); err != nil {
			return err
		}
	}
	w.task.watch.Expect()
	return nil
}

// await waits until an applied object, which is nil if absent, is ready or gone.
func (w *worker) await(live *pipeline.Object) (*pipeline.Object, pipeline.Readiness, error) {
	ready := pipeline.Readiness{State: pipeline.Ready}
	if w.wait == pipeline.WaitNone || live == nil {
		return live, ready, nil
	}
	ctx := w.waits
	if timeout := w.opts.ResourceTimeout; timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, &TimeoutError{After: timeout})
		defer cancel()
	}
	if w.wait == pipeline.WaitReconcile {
		return w.awaitReady(ctx, live)
	}
	if !w.plan.app.selects(live) {
		return live, ready, nil // orphaned, or no longer ours
	}
	w.task.watch.Start(w.waits, w.resource)
	return w.awaitGone(ctx, w.task.watch, live, func(live *pipeline.Object, readiness pipeline.Readiness) {
		w.tell(Event{Type: EventWaiting, Live: live, Readiness: readiness}, 0)
	})
}

func (w *worker) awaitReady(ctx context.Context, live *pipeline.Object) (*pipeline.Object, pipeline.Readiness, error) {
	if live == w.task.change.Live { // unchanged, and as old as the plan
		tree, err := w.client.kube.Get(ctx, w.resource, live.ID().Namespace, live.ID().Name)
		if err != nil {
			return live, pipeline.Readiness{}, err
		}
		if tree == nil {
			verdict, err := w.judgeVanished(ctx, live)
			return nil, verdict, err
		}
		live = liveObject(tree)
	}
	// An object that ends its own life, like a Job with a TTL, is judged by how it ended.
	judgeEnd, gone := !meta.IsTerminating(live), false
	for told := (pipeline.Readiness{}); ; {
		verdict, err := w.judgeLive(live, judgeEnd && (gone || meta.IsTerminating(live)))
		switch {
		case err != nil:
			return live, told, err
		case verdict.State == pipeline.Ready:
			return live, verdict, nil
		case verdict.State == pipeline.Failed:
			return live, verdict, unsuccessful(verdict)
		case gone:
			return nil, verdict, errVanished
		case verdict != told:
			told = verdict
			w.tell(Event{Type: EventWaiting, Live: live, Readiness: verdict}, 0)
		}
		var recheck <-chan time.Time
		if verdict.Recheck {
			recheck = time.After(min(recheckInterval, w.opts.WaitCheckInterval))
		}
		w.task.watch.Start(w.waits, w.resource)
		state, err := w.task.watch.Next(ctx, live.Tree(), recheck)
		switch {
		case err != nil:
			return live, verdict, err
		case state == nil:
		case state.Tree == nil:
			verdict, err = w.judgeVanished(ctx, live)
			return nil, verdict, err
		default:
			live, gone = liveObject(state.Tree), state.Gone
		}
	}
}

func unsuccessful(verdict pipeline.Readiness) error {
	if verdict.Message == "" {
		return errors.New("Finished unsuccessfully")
	}
	return fmt.Errorf("Finished unsuccessfully (%s)", verdict.Message)
}

// judgeLive asks the stages. For an ending object, a final verdict on its state apart from the deletion comes first.
func (w *worker) judgeLive(live *pipeline.Object, ending bool) (pipeline.Readiness, error) {
	if ending && meta.IsTerminating(live) {
		verdict, err := w.judge.ask(w.waits, live.Without(pipeline.Path{"metadata", "deletionTimestamp"}))
		if err != nil || verdict.State != pipeline.Waiting {
			return w.scrubbed(verdict), err
		}
	}
	verdict, err := w.judge.ask(w.waits, live)
	return w.scrubbed(verdict), err
}

// scrubbed cleans a message, which may be an operator's own words about a Secret.
func (w *worker) scrubbed(verdict pipeline.Readiness) pipeline.Readiness {
	verdict.Message = w.client.Scrub(verdict.Message)
	return verdict
}

// awaitGone waits until an object is absent, or another has taken its name.
func (w *worker) awaitGone(ctx context.Context, watch *track.Subscription, live *pipeline.Object,
	progress func(*pipeline.Object, pipeline.Readiness),
) (*pipeline.Object, pipeline.Readiness, error) {
	told := pipeline.Readiness{State: pipeline.Waiting}
	progress(live, told)
	for uid := meta.UID(live); ; {
		if meta.IsTerminating(live) {
			verdict, err := w.judgeLive(live, false)
			switch {
			case err != nil:
				return live, told, err
			case verdict.State == pipeline.Failed && w.reportsFailedDeletes():
				return live, verdict, unsuccessful(verdict)
			case verdict.State == pipeline.Waiting && verdict.Message != told.Message:
				told.Message = verdict.Message
				progress(live, told)
			}
		}
		state, err := watch.Next(ctx, live.Tree(), nil)
		if err != nil {
			return live, told, err
		}
		if live = liveObject(state.Tree); state.Gone || meta.UID(live) != uid {
			return nil, pipeline.Readiness{State: pipeline.Ready}, nil
		}
	}
}

// reportsFailedDeletes tells kapp-controller's kinds, whose failure while terminating is about the deletion, from all others.
func (w *worker) reportsFailedDeletes() bool {
	return w.resource.Group == "kappctrl.k14s.io" || w.resource.Group == "packaging.carvel.dev"
}

// awaitRemoval waits, in the middle of a replace, for the old object to go.
func (w *worker) awaitRemoval(old *pipeline.Object) error {
	timeout := w.opts.WaitTimeout
	if w.opts.ResourceTimeout > 0 {
		timeout = min(timeout, w.opts.ResourceTimeout)
	}
	ctx, cancel := context.WithTimeoutCause(w.writes, timeout, &TimeoutError{After: timeout})
	defer cancel()
	watch := track.One(w.client.kube, old.ID().Namespace, old.ID().Name, w.opts.CheckInterval)
	watch.Start(ctx, w.resource)
	_, _, err := w.awaitGone(ctx, watch, old, func(_ *pipeline.Object, readiness pipeline.Readiness) {
		if readiness.Message != "" {
			w.tell(Event{Type: EventRetrying, Err: errors.New("the old object is still there: " + readiness.Message)}, 0)
		}
	})
	return err
}

// awaitExistence waits for someone else to create the object.
func (w *worker) awaitExistence() (live *pipeline.Object, err error) {
	id := w.task.change.ID
	tree, err := w.client.kube.Get(w.waits, w.resource, id.Namespace, id.Name)
	if tree != nil || err != nil {
		return liveObject(tree), err
	}
	missing := errors.New("it does not exist yet, and someone else is to create it")
	w.tell(Event{Type: EventRetrying, Err: missing}, 0)
	ctx, cancel := context.WithTimeoutCause(w.waits, w.opts.Timeout, fmt.Errorf("%w: %w", &TimeoutError{After: w.opts.Timeout}, missing))
	defer cancel()
	watch := track.One(w.client.kube, id.Namespace, id.Name, w.opts.CheckInterval)
	watch.Start(ctx, w.resource)
	err = w.pause(func() error {
		for {
			state, err := watch.Next(ctx, nil, nil)
			if err != nil {
				return err
			}
			if !state.Gone {
				live = liveObject(state.Tree)
				return nil
			}
		}
	})
	return live, err
}

package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	"davit.dev/davit/engine/internal/apply/schedule"
	"davit.dev/davit/engine/internal/apply/track"
	"davit.dev/davit/engine/internal/cluster"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// recheckInterval is how often a verdict that depends on the time, or on other objects, is renewed.
const recheckInterval = 500 * time.Millisecond

// prepareWatch opens the watch before the write if the object might finish and clean itself up before we look.
func (w *writer) prepareWatch() error {
	id := w.change.ID
	if w.change.Op != pipeline.Delete && (id.IsCustom() || id.Is("batch", "Job") || id.Is("", "Pod")) {
		w.watch.Start(w.turn.Waits, w.resource)
		if err := w.watch.Opened(w.turn.Waits); err != nil {
			return err
		}
	}
	w.watch.Expect()
	return nil
}

// await waits until an applied object, which is nil if absent, is ready or gone.
func (w *writer) await(live *pipeline.Object) (*pipeline.Object, pipeline.Readiness, error) {
	ready := pipeline.Readiness{State: pipeline.Ready}
	if w.wait == pipeline.WaitNone || live == nil {
		return live, ready, nil
	}
	ctx := w.turn.Waits
	if timeout := w.opts.ResourceTimeout; timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, &schedule.TimeoutError{After: timeout})
		defer cancel()
	}
	if w.wait == pipeline.WaitReconcile {
		return w.awaitReady(ctx, live)
	}
	w.watch.Start(w.turn.Waits, w.resource)
	return w.awaitGone(ctx, w.watch, live, w.turn.Waiting)
}

func (w *writer) awaitReady(ctx context.Context, live *pipeline.Object) (*pipeline.Object, pipeline.Readiness, error) {
	if live == w.change.Live { // unchanged, and as old as the plan
		tree, err := w.kube.Get(ctx, w.resource, live.ID().Namespace, live.ID().Name)
		if err != nil {
			return live, pipeline.Readiness{}, err
		}
		if tree == nil {
			verdict, err := w.judgeVanished(ctx, live)
			return nil, verdict, err
		}
		live = cluster.LiveObject(tree)
	}
	// An object that ends its own life, like a Job with a TTL, is judged by how it ended.
	judgeEnd, gone := !marks.IsTerminating(live), false
	for told := (pipeline.Readiness{}); ; {
		verdict, err := w.judgeLive(live, judgeEnd && (gone || marks.IsTerminating(live)))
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
			w.turn.Waiting(live, verdict)
		}
		var recheck <-chan time.Time
		if verdict.Recheck && verdict.By.Kind == pipeline.FromPlugin { // it may look things up each time
			recheck = time.After(w.opts.WaitCheckInterval)
		} else if verdict.Recheck {
			recheck = time.After(min(recheckInterval, w.opts.WaitCheckInterval))
		}
		w.watch.Start(w.turn.Waits, w.resource)
		state, err := w.watch.Next(ctx, live.Tree(), recheck)
		switch {
		case err != nil:
			return live, verdict, err
		case state == nil:
		case state.Tree == nil:
			verdict, err = w.judgeVanished(ctx, live)
			return nil, verdict, err
		default:
			live, gone = cluster.LiveObject(state.Tree), state.Gone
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
func (w *writer) judgeLive(live *pipeline.Object, ending bool) (pipeline.Readiness, error) {
	if ending && marks.IsTerminating(live) {
		verdict, err := w.judge.ask(w.turn.Waits, live.Without(pipeline.Path{"metadata", "deletionTimestamp"}))
		if err != nil || verdict.State != pipeline.Waiting {
			return w.scrubbed(verdict), err
		}
	}
	verdict, err := w.judge.ask(w.turn.Waits, live)
	if w.change.Hook != "" && live.ID().Is("", "Pod") && verdict.State == pipeline.Ready && live.Text("status", "phase") != "Succeeded" {
		verdict = pipeline.Readiness{State: pipeline.Waiting, Message: "Waiting to complete"}
	}
	return w.scrubbed(verdict), err
}

// scrubbed cleans a message, which may be an operator's own words about a Secret.
func (w *writer) scrubbed(verdict pipeline.Readiness) pipeline.Readiness {
	verdict.Message = w.kube.Scrub(verdict.Message)
	return verdict
}

// awaitGone waits until an object is absent, or another has taken its name.
func (w *writer) awaitGone(ctx context.Context, watch *track.Subscription, live *pipeline.Object,
	progress func(*pipeline.Object, pipeline.Readiness),
) (*pipeline.Object, pipeline.Readiness, error) {
	told := pipeline.Readiness{State: pipeline.Waiting}
	progress(live, told)
	for uid := marks.UID(live); ; {
		if marks.IsTerminating(live) {
			verdict, err := w.judgeLive(live, false)
			switch {
			case err != nil:
				return live, told, err
			case verdict.State == pipeline.Failed && kinds.IsCarvelPackage(live.ID()): // their failure while terminating is about the deletion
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
		if live = cluster.LiveObject(state.Tree); state.Gone || marks.UID(live) != uid {
			return nil, pipeline.Readiness{State: pipeline.Ready}, nil
		}
	}
}

// awaitRemoval waits, in the middle of a replace, for the old object to go.
func (w *writer) awaitRemoval(old *pipeline.Object) error {
	timeout := w.opts.WaitTimeout
	if w.opts.ResourceTimeout > 0 {
		timeout = min(timeout, w.opts.ResourceTimeout)
	}
	ctx, cancel := context.WithTimeoutCause(w.turn.Writes, timeout, &schedule.TimeoutError{After: timeout})
	defer cancel()
	watch := track.One(w.kube, old.ID().Namespace, old.ID().Name, w.opts.CheckInterval)
	watch.Start(ctx, w.resource)
	_, _, err := w.awaitGone(ctx, watch, old, func(_ *pipeline.Object, readiness pipeline.Readiness) {
		if readiness.Message != "" {
			w.turn.Retrying(errors.New("the old object is still there: " + readiness.Message))
		}
	})
	return err
}

// awaitExistence waits for someone else to create the object.
func (w *writer) awaitExistence() (live *pipeline.Object, err error) {
	id := w.change.ID
	tree, err := w.kube.Get(w.turn.Waits, w.resource, id.Namespace, id.Name)
	if tree != nil || err != nil {
		return cluster.LiveObject(tree), err
	}
	missing := errors.New("it does not exist yet, and someone else is to create it")
	w.turn.Retrying(missing)
	ctx, cancel := context.WithTimeoutCause(w.turn.Waits, w.opts.Timeout, fmt.Errorf("%w: %w", &schedule.TimeoutError{After: w.opts.Timeout}, missing))
	defer cancel()
	watch := track.One(w.kube, id.Namespace, id.Name, w.opts.CheckInterval)
	watch.Start(ctx, w.resource)
	err = w.turn.Pause(func() error {
		for {
			state, err := watch.Next(ctx, nil, nil)
			if err != nil {
				return err
			}
			if !state.Gone {
				live = cluster.LiveObject(state.Tree)
				return nil
			}
		}
	})
	return live, err
}

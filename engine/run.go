package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/engine/internal/track"
	"davit.dev/davit/pipeline"
)

// writeGrace lets a write in flight finish after an interrupt, so that its outcome is known.
const writeGrace = 3 * time.Second

// run takes a plan's changes through their graph. One goroutine schedules, and
// owns all that is not marked otherwise; each started change has one of its own.
type run struct {
	*session
	plan  *Plan
	view  *view
	judge *judge
	tasks []task
	// slots bounds the writes in flight. Tasks give theirs back, and take another, around a long pause.
	slots   chan struct{}
	reports chan report

	queue     []*task // whose turn has come
	announced int     // how many at the head of queue were announced
	unchanged []*task // only to be awaited; they start once the first writes are out
	running   int
	writing   int // running tasks that are neither waiting nor pausing
	progress  Progress
	failures  []error
	stopped   bool
	stop      context.CancelFunc

	// These are for tasks. waits ends when the run stops, and writes a little after an interrupt.
	waits, writes context.Context // both last exactly as long as the run
}

// task is a step of the graph.
type task struct {
	change     *pipeline.Change // nil for a step that only orders others
	outcome    *Outcome
	dependents []*task
	blockers   int
	released   bool // its dependents no longer wait for it
	watch      *track.Subscription
}

// report is what a task's goroutine tells the scheduler.
type report struct {
	task *task
	Event
	// writing is added to run.writing.
	writing int
}

// stoppedEvent ends a task that the run's end cut short. It is not emitted.
const stoppedEvent EventType = "stopped"

func (s *session) run(ctx context.Context, result *Result) error {
	if len(result.Outcomes) == 0 {
		return nil
	}
	r := s.newRun(result.Plan, result.Plan.Graph, result.Outcomes)
	if home := result.Plan.homeDeletion(); home != nil {
		for i := range r.tasks {
			if r.tasks[i].change == home {
				r.tasks[i].change = nil // see deleteHome
			}
		}
	}
	return r.execute(ctx)
}

// newRun prepares a graph. outcomes has an entry for each of its changes, in order.
func (s *session) newRun(p *Plan, graph pipeline.Graph, outcomes []Outcome) *run {
	r := &run{
		session: s, plan: p, view: p.view.fresh(), tasks: make([]task, len(graph)),
		slots: make(chan struct{}, s.opts.Concurrency), reports: make(chan report, s.opts.Concurrency),
	}
	r.judge = &judge{stages: p.stages, env: r.env}
	for i, step := range graph {
		t := &r.tasks[i]
		t.change, t.blockers = step.Change, len(step.After)
		if step.Change != nil {
			t.outcome, outcomes = &outcomes[0], outcomes[1:]
		}
		for _, dependency := range step.After {
			r.tasks[dependency.Step].dependents = append(r.tasks[dependency.Step].dependents, t)
		}
	}
	return r
}

func (r *run) execute(ctx context.Context) error {
	var endWrites context.CancelFunc
	r.writes, endWrites = kube.WithGrace(ctx, writeGrace)
	defer endWrites()
	r.waits, r.stop = context.WithCancel(ctx)
	defer r.stop()

	var changes []*pipeline.Change
	var roots []*task
	for i := range r.tasks {
		if t := &r.tasks[i]; t.change != nil {
			changes = append(changes, t.change)
		}
		if r.tasks[i].blockers == 0 {
			roots = append(roots, &r.tasks[i])
		}
	}
	r.subscribe()
	r.progress.Total = len(changes)
	r.emit(Event{Type: EventStarted, Changes: changes})
	for _, t := range roots {
		r.enqueue(t)
	}
	r.schedule(ctx)
	err := r.verdict(ctx)
	r.emit(Event{Type: EventFinished, Err: err})
	return err
}

func (r *run) schedule(ctx context.Context) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	idle := newBudget(r.opts.WaitTimeout)
	defer idle.spend(false)
	interrupted := ctx.Done()
	for {
		if len(r.queue) == 0 && r.writing == 0 {
			r.queue, r.unchanged = r.unchanged, nil
		}
		var slots chan<- struct{}
		if len(r.queue) > 0 && !r.stopped && ctx.Err() == nil {
			slots = r.slots
			r.announce()
		} else if r.running == 0 {
			return
		}
		idle.spend(!r.stopped && r.writing == 0 && r.progress.Waiting > 0)

		select {
		case slots <- struct{}{}:
			t := r.queue[0]
			r.queue, r.announced = r.queue[1:], r.announced-1
			r.running, r.writing, t.outcome.State = r.running+1, r.writing+1, Unconfirmed
			r.emit(Event{Type: EventApplying, Change: t.change, Live: t.change.Live})
			tasks.Go(func() { r.work(t) })
		case rep := <-r.reports:
			r.handle(rep)
		case <-idle.spent():
			r.failures = append(r.failures, &TimeoutError{r.opts.WaitTimeout, r.changesIn(Applied)})
			r.halt()
		case <-interrupted:
			interrupted = nil
			r.halt()
		}
	}
}

func (r *run) announce() {
	if r.announced == len(r.queue) {
		return
	}
	var changes []*pipeline.Change
	for _, t := range r.queue[r.announced:] {
		changes = append(changes, t.change)
	}
	r.announced = len(r.queue)
	r.emit(Event{Type: EventReleased, Changes: changes})
}

func (r *run) enqueue(t *task) {
	switch {
	case t.change == nil:
		r.release(t)
	case t.change.Op == pipeline.Noop:
		// Its failure would otherwise stop the very writes that may cure it.
		r.unchanged = append(r.unchanged, t)
	default:
		r.queue = append(r.queue, t)
	}
}

func (r *run) release(t *task) {
	if t.released {
		return
	}
	t.released = true
	for _, dependent := range t.dependents {
		if dependent.blockers--; dependent.blockers == 0 {
			r.enqueue(dependent)
		}
	}
}

func (r *run) handle(rep report) {
	t, outcome := rep.task, rep.task.outcome
	r.writing += rep.writing
	wasApplied := outcome.State == Applied
	switch rep.Type {
	case "":
		return
	case EventApplied:
		outcome.State, outcome.Live, outcome.Readiness = Applied, rep.Live, pipeline.Readiness{}
		r.progress.Applied++
		r.progress.Waiting++
	case EventWaiting:
		outcome.Live, outcome.Readiness = rep.Live, rep.Readiness
		if rep.Readiness.Unblock {
			r.release(t)
		}
	case EventDone:
		outcome.State, outcome.Live, outcome.Readiness = Done, withoutManagedFields(rep.Live), rep.Readiness
		r.progress.Done++
		r.release(t)
	case EventFailed:
		rep.Err = r.fail(t, rep.Event, wasApplied)
	case stoppedEvent:
		if !wasApplied && !sends(t.change) {
			outcome.State = NotStarted
		}
	}
	if rep.Type == EventDone || rep.Type == EventFailed || rep.Type == stoppedEvent {
		r.running--
		if wasApplied {
			r.progress.Waiting--
		}
	}
	if rep.Type != stoppedEvent {
		rep.Change = t.change
		r.emit(rep.Event)
	}
}

func (r *run) fail(t *task, event Event, wasApplied bool) error {
	err := &ChangeError{Change: t.change, Waiting: wasApplied, Err: event.Err}
	t.outcome.Err, r.failures = err, append(r.failures, err)
	carryOn := r.opts.ContinueOnApplyError
	switch {
	case wasApplied:
		t.outcome.State, t.outcome.Live, t.outcome.Readiness = Unhealthy, event.Live, event.Readiness
		carryOn = r.opts.ContinueOnWaitError
	case !kube.IsTransient(event.Err) || kube.IsWebhookDown(event.Err): // a timeout may have taken effect
		t.outcome.State = Rejected
	}
	if !carryOn {
		r.halt()
	}
	return err
}

// halt ends the waits and starts nothing more. Writes in flight go on: half a replace is worse than a whole one.
func (r *run) halt() {
	r.stopped = true
	r.stop()
}

func (r *run) emit(event Event) {
	event.Progress = r.progress
	r.client.emit(event)
}

func (r *run) changesIn(state State) []*pipeline.Change {
	var changes []*pipeline.Change
	for i := range r.tasks {
		if t := &r.tasks[i]; t.change != nil && t.outcome.State == state {
			changes = append(changes, t.change)
		}
	}
	return changes
}

// verdict returns all that went wrong, or nil if every change is done.
func (r *run) verdict(ctx context.Context) error {
	if r.progress.Done == r.progress.Total {
		return nil
	}
	if cause := context.Cause(ctx); cause != nil {
		return errors.Join(append(r.failures, fmt.Errorf("stopped with %d of %d changes done: %w", r.progress.Done, r.progress.Total, cause))...)
	}
	if hint := r.pruneHint(); hint != nil {
		r.failures = append(r.failures, hint)
	}
	if len(r.failures) == 1 {
		return r.failures[0]
	}
	return errors.Join(r.failures...)
}

// pruneHint names the prunes that never had their turn, as one may be in the way of an upsert.
func (r *run) pruneHint() error {
	var prunes []*pipeline.Change
	for _, change := range r.changesIn(NotStarted) {
		if reallyDeletes(change) && !change.Live.HasAnnotation(versionedAnnotation) {
			prunes = append(prunes, change)
		}
	}
	for i := range r.tasks {
		t := &r.tasks[i]
		if len(prunes) > 0 && t.change != nil && t.change.Op.IsUpsert() && t.outcome.State != Done && t.outcome.State != NotStarted {
			return fmt.Errorf("not pruned yet: %s; if one of these holds something that the new objects need, deploy with --prune-first", some(describe(prunes)))
		}
	}
	return nil
}

package operation

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"davit.dev/davit/engine"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/pipeline"
	"davit.dev/davit/pipeline/parallel"
)

// A job says what is to be done to one app.
type job interface {
	// intend builds the app's pipeline, and returns its run with an intent and no plan. crds are those that the
	// apps which it needs will bring. It is called again if the app has changed meanwhile.
	intend(ctx context.Context, app *engine.Opened, crds []*pipeline.Object) (*Run, error)
}

// task is a job, and its place in a set.
type task struct {
	job
	target    engine.Target
	origin    Origin
	awaitLock time.Duration
	options   engine.ApplyOptions
	// needs has the places of earlier tasks.
	needs []int
}

// among returns the tasks at some places, each needing those of them that it needed directly or through others.
func among(tasks []task, places []int) []task {
	if len(places) == len(tasks) {
		return tasks
	}
	ancestors := parallel.Ancestors(needsOf(tasks))
	chosen := make([]task, len(places))
	for i, place := range places {
		chosen[i] = tasks[place]
		chosen[i].needs = nil
		for _, need := range ancestors[place] {
			if j, ok := slices.BinarySearch(places, need); ok {
				chosen[i].needs = append(chosen[i].needs, j)
			}
		}
	}
	return chosen
}

func needsOf(tasks []task) [][]int {
	needs := make([][]int, len(tasks))
	for i, t := range tasks {
		needs[i] = t.needs
	}
	return needs
}

// taskError is the failure to plan the task at a place.
type taskError struct {
	place int
	// prefix names the app, where there are several.
	prefix string
	err    error
}

func (e *taskError) Error() string { return e.prefix + e.err.Error() }
func (e *taskError) Unwrap() error { return e.err }

func failureOf(tasks []task, place int, err error) error {
	return &taskError{place, errorPrefix(tasks[place].origin, tasks[place].target, len(tasks)), err}
}

// failuresOf joins the errors of tasks. One that several share, as that of their plugins, is told once.
func failuresOf(tasks []task, errs []error) error {
	var failures []error
	for i, err := range errs {
		if err != nil && !slices.ContainsFunc(failures, func(told error) bool { return errors.Is(told, err) }) {
			failures = append(failures, failureOf(tasks, i, err))
		}
	}
	return joinErrors(failures)
}

// errorPrefix names an app, unless it is the only one and the command line has named it.
func errorPrefix(origin Origin, target engine.Target, apps int) (prefix string) {
	if origin.Where != "" {
		prefix = origin.Where + ": "
	}
	if apps > 1 || origin != (Origin{}) {
		prefix += fmt.Sprintf("app '%s' (namespace: %s): ", target.App, target.WithDefaults().RecordNamespace)
	}
	return prefix
}

// plan opens the tasks' apps, builds their pipelines and plans them as one set. It starts over if an app changes meanwhile.
func plan(ctx context.Context, env Env, tasks []task) (runs []*Run, err error) {
	for range engine.MaxRounds {
		if runs, err = intendAll(ctx, env, tasks); err != nil {
			return nil, err
		}
		if err = planAll(ctx, env, tasks, runs); err == nil {
			return runs, nil
		}
		if !errors.As(err, new(*engine.MovedError)) {
			break
		}
	}
	return nil, err
}

// intendAll returns a run for each task, or the errors of all.
func intendAll(ctx context.Context, env Env, tasks []task) ([]*Run, error) {
	targets := make([]engine.Target, len(tasks))
	var awaitLock time.Duration
	for i, t := range tasks {
		targets[i] = t.target
		awaitLock = max(awaitLock, t.awaitLock)
	}
	apps := env.Client.Open(ctx, awaitLock, targets...)
	needs := needsOf(tasks)
	ancestors := parallel.Ancestors(needs)
	runs, errs := make([]*Run, len(tasks)), make([]error, len(tasks))
	brings := make([][]*pipeline.Object, len(tasks))
	// A source that waits for the cluster uses no core, so more of them than cores run at once.
	parallel.Along(8*runtime.GOMAXPROCS(0), needs, func(i int) error {
		var crds []*pipeline.Object
		for _, j := range ancestors[i] {
			crds = append(crds, brings[j]...)
		}
		run, err := tasks[i].intend(ctx, apps[i], crds)
		if errs[i] = err; err != nil {
			return nil // The apps that need it may have errors of their own to tell.
		}
		run.Target = tasks[i].target
		run.Origin = tasks[i].origin
		run.options = tasks[i].options
		runs[i] = run
		brings[i] = slices.DeleteFunc(slices.Clone(run.intent.Request.Objects), func(obj *pipeline.Object) bool {
			return !kinds.IsCRD(obj.ID())
		})
		return nil
	})
	for i, err := range errs {
		if err == nil {
			continue
		}
		if _, unread := apps[i].App(); errors.Is(err, unread) && !errors.As(err, new(*engine.NotFoundError)) {
			return nil, err // All apps have it.
		}
	}
	return runs, failuresOf(tasks, errs)
}

// planAll gives each run its plan.
func planAll(ctx context.Context, env Env, tasks []task, runs []*Run) error {
	var places []int
	for i, run := range runs {
		if run.Missing == nil {
			places = append(places, i)
		}
	}
	intents := make([]engine.Intent, len(places))
	for i, t := range among(tasks, places) {
		intents[i] = runs[places[i]].intent
		intents[i].Needs = t.needs
	}
	plans, err := engine.PlanSet(ctx, intents...)
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var errs []error
		for _, each := range joined.Unwrap() {
			if failure, ok := errors.AsType[*engine.AppError](each); ok {
				if deploy, ok := tasks[places[failure.Index]].job.(*deployJob); ok {
					deploy.Unpicked.advise(deploy.Request.App, failure.Err)
				}
				each = failureOf(tasks, places[failure.Index], failure.Err)
			}
			errs = append(errs, each)
		}
		return joinErrors(errs)
	}
	for i, p := range plans {
		runs[places[i]].Plan = p
		env.Secrets.Learn(p.Changes...)
	}
	return err
}

// joinErrors leaves a single error as it is, so that its wording and type reach the user unchanged.
func joinErrors(errs []error) error {
	errs = slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return err == nil })
	if len(errs) != 1 {
		return errors.Join(errs...)
	}
	if failure, ok := errs[0].(*taskError); ok && failure.prefix == "" { //nolint:errorlint // Only our own wrapper comes off.
		return failure.err
	}
	return errs[0]
}

package operation

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/pipeline"
	"davit.dev/davit/pipeline/parallel"
)

// appsAtOnce bounds the apps that are being applied. Their writes have a bound of their own.
const appsAtOnce = 64

// Execution holds the choices of every operation that writes.
type Execution struct {
	// DiffOnly stops once the plans are shown.
	DiffOnly bool
	Apply    engine.ApplyOptions
}

// execution takes a set of tasks to its end, in rounds: plan, show, refuse, approve, apply, and undo a failure.
// One round is usual. Another follows if an app has changed after it was planned, or if some apps could be planned
// only once others were applied.
type execution struct {
	env   Env
	user  User
	tasks []task
	// runs has each task's latest run, and done tells which have been applied.
	runs []*Run
	done []bool
}

// execute returns the runs that have a plan, in the order of their tasks.
func execute(ctx context.Context, env Env, user User, diffOnly bool, tasks ...task) ([]*Run, error) {
	if diffOnly {
		runs, err := plan(ctx, env, tasks)
		if err != nil {
			return nil, err
		}
		return runs, show(ctx, user, runs, false)
	}
	x := &execution{env, user, tasks, make([]*Run, len(tasks)), make([]bool, len(tasks))}
	var err error
	for range engine.MaxRounds + len(tasks) {
		var again bool
		if again, err = x.round(ctx); !again {
			break
		}
	}
	return slices.DeleteFunc(x.runs, func(run *Run) bool { return run == nil }), err
}

// executeOne is execute for an app that is alone. It returns no run if there was no plan.
func executeOne(ctx context.Context, env Env, user User, diffOnly bool, t task) (*Run, error) {
	runs, err := execute(ctx, env, user, diffOnly, t)
	return only(runs), err
}

func (x *execution) round(ctx context.Context) (again bool, err error) {
	places, runs, err := x.planOpen(ctx)
	if err != nil {
		return false, err
	}
	var fresh []*Run
	for i, run := range runs {
		approved := x.runs[places[i]]
		x.runs[places[i]] = run
		if approved != nil && showsTheSame(approved.Plan, run.Plan) && run.refusal() == nil {
			continue
		}
		run.Replanned = approved != nil
		fresh = append(fresh, run)
	}
	if len(fresh) > 0 {
		if err := show(ctx, x.user, fresh, true); err != nil {
			return false, err
		}
	}
	if slices.ContainsFunc(fresh, (*Run).needsApproval) {
		if err := x.user.Approve(ctx); err != nil {
			return false, err
		}
	}

	needs := needsOf(among(x.tasks, places))
	errs, started := parallel.Along(appsAtOnce, needs, func(i int) error { return x.apply(ctx, runs[i]) })
	failed := false
	for i, run := range runs {
		x.done[places[i]] = started[i] && errs[i] == nil
		failed = failed || errs[i] != nil && !hasMoved(run)
		for _, need := range needs[i] {
			if errs[need] != nil {
				run.BlockedBy = runs[need]
			} else if run.BlockedBy == nil {
				run.BlockedBy = runs[need].BlockedBy
			}
		}
		if errs[i] != nil && run.Where != "" {
			errs[i] = failureOf(x.tasks, places[i], errs[i])
		}
	}
	return !failed && slices.Contains(x.done, false), joinErrors(errs)
}

// hasMoved reports whether a run wrote nothing because its app had changed.
func hasMoved(run *Run) bool {
	_, moved := run.Err.(*engine.MovedError) //nolint:errorlint // One inside is that of a rollback, after a failure.
	return moved
}

// planOpen plans the tasks that are still to do, and returns their places and runs.
//
// A kind whose CRD an operator installs is not known before that operator's app runs. Then it plans only the apps
// that the failed one needs, provided that those write something, and delete nothing which a later one may want.
func (x *execution) planOpen(ctx context.Context) ([]int, []*Run, error) {
	var places []int
	for i, t := range x.tasks {
		// A deploy that is done is planned again, since it may have given up objects that the others take.
		if _, deploys := t.job.(*deployJob); deploys || !x.done[i] {
			places = append(places, i)
		}
	}
	var firstErr error
	for {
		tasks := among(x.tasks, places)
		all, err := plan(ctx, x.env, tasks)
		var open []int
		var runs []*Run
		for i, run := range all {
			if !x.done[places[i]] {
				open = append(open, places[i])
				runs = append(runs, run)
			}
		}
		has := func(test func(*pipeline.Change) bool) bool {
			return slices.ContainsFunc(runs, func(run *Run) bool { return slices.ContainsFunc(run.Plan.Changes, test) })
		}
		if err == nil && (firstErr == nil || has((*pipeline.Change).Writes) && !has((*pipeline.Change).Deletes)) {
			return open, runs, nil
		}
		if firstErr == nil {
			firstErr = err
		}
		failure, ok := errors.AsType[*taskError](err)
		if !ok || !apierrors.IsNotFound(failure) || len(tasks[failure.place].needs) == 0 {
			return nil, nil, firstErr
		}
		var needed []int
		for _, i := range parallel.Ancestors(needsOf(tasks))[failure.place] {
			needed = append(needed, places[i])
		}
		places = needed
	}
}

// show presents plans, and returns what stands in their way. If they are to be applied, so does a loss of data
// that nobody is asked about.
func show(ctx context.Context, user User, runs []*Run, toApply bool) error {
	var refusals []error
	for _, run := range runs {
		run.Err = run.refusal()
		if losses := run.Plan.Losses; len(losses) > 0 && toApply && (!run.isPrompted() || !user.Asks()) {
			run.Err = joinErrors([]error{run.Err, &engine.DataLossError{Losses: losses}})
		}
		refusal := run.Err
		if prefix := errorPrefix(run.Origin, run.Target, len(runs)); refusal != nil && prefix != "" {
			refusal = fmt.Errorf("%s%w", prefix, refusal)
		}
		refusals = append(refusals, refusal)
	}
	if slices.ContainsFunc(runs, lacksRule) {
		return errors.Join(refusals...)
	}
	if err := user.Show(ctx, runs); err != nil {
		return err
	}
	return errors.Join(refusals...)
}

// lacksRule reports a plan that is refused for a rule with no effect. Its diff may have what that rule was to hide.
func lacksRule(run *Run) bool {
	return slices.ContainsFunc(run.Plan.Findings, func(finding pipeline.Finding) bool {
		code := warning.Code(finding.Code)
		return finding.Severity == pipeline.Error && (code == warning.Config || code == warning.UnusedRule)
	})
}

// apply carries out a plan that has been approved, and undoes it if it fails and is to be undone.
func (x *execution) apply(ctx context.Context, run *Run) error {
	if run.Missing != nil {
		return nil
	}
	options := run.options
	options.AcceptLosses = run.isPrompted() && x.user.Asks()
	ended := x.user.Applying(ctx, run)
	run.Result, run.Err = x.env.Client.Apply(ctx, run.Plan, options)
	ended()
	if run.WillRollBack(ctx) {
		run.Err = x.rollBack(ctx, run)
	}
	return run.Err
}

// rollBack undoes a failed run without asking, and returns the run's error with how that went.
func (x *execution) rollBack(ctx context.Context, failed *Run) error {
	undo := *failed.undo
	if undo.after = failed.Result.Revision; undo.after == 0 {
		return fmt.Errorf("%w\nThe app was not rolled back: the deploy left no revision", failed.Err)
	}
	back, err := executeOne(ctx, x.env, x.user, false,
		task{job: &undo, target: failed.Target, awaitLock: undo.request.AwaitLock, options: failed.options})
	if back == nil || back.Result == nil {
		return fmt.Errorf("%w\nThe app was not rolled back: %w", failed.Err, err)
	}
	failed.Rollback = back
	if err != nil {
		return fmt.Errorf("%w\nThe rollback to revision %d failed too: %w", failed.Err, back.Plan.Restores(), err)
	}
	return fmt.Errorf("%w\nThe app was rolled back to revision %d", failed.Err, back.Plan.Restores())
}

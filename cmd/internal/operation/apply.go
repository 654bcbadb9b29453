package operation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

// Apply carries out the plans in a file.
type Apply struct {
	File  string
	Plans []*engine.SavedPlan
	// Each has the options for each plan. The caller fills it in.
	Each []ApplyOptions
	// DiffOnly stops once the plans are shown.
	DiffOnly bool
}

// ApplyOptions say how one saved plan is carried out.
type ApplyOptions struct {
	Apply     engine.ApplyOptions
	Selection engine.Selection
	Plugins   Plugins
	Settings  engine.Settings
	// RollbackOnFailure is as in [Deploy].
	RollbackOnFailure bool
}

// ReadApply loads a plan file. target need name nothing, and what it does name must agree with the file.
func ReadApply(ctx context.Context, env Env, path string, target engine.Target) (Apply, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Apply{}, fmt.Errorf("Reading the plan: %w", err)
	}
	plans, err := env.Client.LoadPlans(ctx, data)
	for _, saved := range plans {
		err = cmp.Or(err, checkTarget(target, saved.App))
	}
	if err != nil {
		return Apply{}, fmt.Errorf("%s: %w", path, err)
	}
	return Apply{File: path, Plans: plans}, nil
}

// Run carries the plans out. It returns no run if they do not hold.
func (a Apply) Run(ctx context.Context, env Env, user User) ([]*Run, error) {
	var loaded chains
	defer loaded.close()
	tasks := make([]task, len(a.Plans))
	for i, saved := range a.Plans {
		options := a.Each[i]
		plugins, err := loaded.load(ctx, env, options.Plugins, 0)
		if err != nil {
			return nil, err
		}
		stored := rebuilder{env, plugins, options.Plugins.Waived, options.Settings}
		tasks[i] = task{
			job: applyJob{options, saved, stored}, target: engine.TargetOf(saved), needs: saved.Needs,
			awaitLock: options.Selection.AwaitLock, options: options.Apply,
		}
	}
	runs, err := execute(ctx, env, user, a.DiffOnly, tasks...)
	if err != nil && len(runs) == 0 {
		return nil, fmt.Errorf("%s: %w", a.File, err)
	}
	return runs, err
}

func checkTarget(t engine.Target, app pipeline.App) error {
	if cmp.Or(t.App, app.Name) == app.Name && cmp.Or(t.RecordNamespace, t.Namespace, app.Namespace) == app.Namespace {
		return nil
	}
	return fmt.Errorf("the plan is for app '%s' (namespace: %s), and the flags name another: leave them out, or plan again",
		app.Name, app.Namespace)
}

type applyJob struct {
	ApplyOptions
	saved  *engine.SavedPlan
	stored rebuilder
}

func (j applyJob) intend(ctx context.Context, app *engine.Opened, _ []*pipeline.Object) (run *Run, err error) {
	var stages pipeline.Pipeline
	if j.saved.Removes {
		stages, err = j.stored.ofLastDeploy(app, common(deleteHooks, applyHooks))
	} else {
		setup := engine.Setup{Rules: j.saved.Rules, Settings: j.saved.Settings, Plugins: j.saved.Plugins}
		hooks := applyHooks
		if j.RollbackOnFailure && j.saved.Settings.ProjectKeys != nil {
			hooks = rollbackHooks // The file has asked for a rollback, which must not find a plugin missing.
		}
		stages, err = j.stored.rebuild(app, setup, hooks)
	}
	if err != nil && !errors.As(err, new(*engine.NotFoundError)) { // which makes the plan stale
		return nil, err
	}
	run = &Run{Kind: KindApply}
	if j.RollbackOnFailure && !j.saved.Removes {
		run.undo = j.stored.undo(j.Selection)
	}
	run.intent, err = app.Reviewed(ctx, j.saved, j.Selection, stages)
	return run, err
}

package operation

import (
	"context"
	"time"

	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

// Drift compares an app with its last deploy.
type Drift struct {
	Target    engine.Target
	Plugins   Plugins
	AwaitLock time.Duration
	Settings  engine.Settings
}

// Run returns what differs, and writes nothing.
func (d Drift) Run(ctx context.Context, env Env) (*engine.Drift, error) {
	drifts, err := Drifts(ctx, env, d)
	if err != nil {
		return nil, err
	}
	return drifts[0], nil
}

// Drifts is [Drift.Run] for several apps, which share their reads.
func Drifts(ctx context.Context, env Env, apps ...Drift) ([]*engine.Drift, error) {
	var loaded chains
	defer loaded.close()
	tasks := make([]task, len(apps))
	for i, d := range apps {
		plugins, err := loaded.load(ctx, env, d.Plugins, 0)
		if err != nil {
			return nil, err
		}
		d.Settings.SkipValidation = true
		d.Settings.HideServerWarnings = true
		tasks[i] = task{job: driftJob{rebuilder{env, plugins, d.Plugins.Waived, d.Settings}}, target: d.Target, awaitLock: d.AwaitLock}
	}
	runs, err := plan(ctx, env, tasks)
	drifts := make([]*engine.Drift, len(runs))
	for i, run := range runs {
		drifts[i] = engine.DriftOf(run.Plan)
	}
	return drifts, err
}

type driftJob struct{ stored rebuilder }

func (j driftJob) intend(ctx context.Context, app *engine.Opened, _ []*pipeline.Object) (*Run, error) {
	current, err := app.Current(ctx)
	if err != nil {
		return nil, err
	}
	stages, err := j.stored.rebuild(app, current.Setup(), driftHooks)
	if err != nil {
		return nil, err
	}
	intent, err := app.Observe(current, engine.Deploy{Pipeline: stages})
	return &Run{intent: intent}, err
}

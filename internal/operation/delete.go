package operation

import (
	"context"
	"errors"

	"davit.dev/davit/builtin"
	"davit.dev/davit/engine"
	"davit.dev/davit/internal/operation/chain"
	"davit.dev/davit/pipeline"
)

// Delete removes an app, by the rules that it was deployed with.
type Delete struct {
	Execution
	// Request has the user's choices. Its pipeline is filled in.
	Request engine.Delete
	Plugins Plugins
}

// Run plans the delete and carries it out. It returns no run if there was no plan.
func (d Delete) Run(ctx context.Context, env Env, user User) (*Run, error) {
	plugins, err := d.Plugins.Load(ctx, env.Log)
	if err != nil {
		return nil, err
	}
	defer plugins.Close()
	run, err := d.plan(ctx, env, plugins)
	if err != nil {
		return nil, err
	}
	return run, d.execute(ctx, env, user, run)
}

func (d Delete) plan(ctx context.Context, env Env, plugins *chain.Chain) (*Run, error) {
	target := d.Request.Target
	stored := rebuilder{env, plugins, d.Plugins.Waived, builtin.Options{IgnoreFailingAPIServices: target.IgnoreFailingAPIs, Preflight: []string{}}}
	d.Request.Pipeline = func(app *engine.App) (pipeline.Pipeline, error) {
		rules, err := app.Rules()
		if err != nil {
			return pipeline.Pipeline{}, err
		}
		return stored.running(deleteHooks)(app, engine.Setup{Rules: rules, Plugins: pluginsWith(app.Hooks, deleteHooks...)})
	}
	plan, err := env.Client.PlanDelete(ctx, d.Request)
	run := &Run{Kind: KindDelete, Target: target, Plan: plan}
	if errors.As(err, &run.Missing) {
		run.Plan = &engine.Plan{Plan: &pipeline.Plan{}, App: pipeline.App{Name: target.App, Namespace: target.RecordNamespace}}
		return run, nil
	}
	return run, err
}

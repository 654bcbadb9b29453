package operation

import (
	"context"
	"errors"
	"fmt"

	"davit.dev/davit/builtin/helm"
	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

// Delete removes an app, by the rules that it was deployed with.
type Delete struct {
	Execution
	// Request has the user's choices. Its pipeline is filled in.
	Request engine.Deploy
	Plugins Plugins
	// Forget only takes the objects out of the app.
	Forget bool
	// Pruned is set if nobody has asked for the delete, and the app has only left its group or project.
	// Its data is then guarded as in a deploy.
	Pruned bool
	// Unpicked is nil unless the app was picked from a project.
	Unpicked *Unpicked
}

// Run plans the delete and carries it out. It returns no run if there was no plan.
func (d Delete) Run(ctx context.Context, env Env, user User) (*Run, error) {
	runs, err := Set{Members: []Member{{Delete: &d}}, DiffOnly: d.DiffOnly}.Run(ctx, env, user)
	return only(runs), err
}

func (d Delete) task(ctx context.Context, env Env, loaded *chains) (task, error) {
	plugins, err := loaded.load(ctx, env, d.Plugins, 0)
	d.Request.Settings = engine.Settings{
		Hooks: d.Request.Settings.Hooks, IgnoreFailingAPIServices: d.Request.IgnoreFailingAPIs, Preflight: []string{},
		ProjectKeys: d.Request.Settings.ProjectKeys, OwnKeys: d.Request.Settings.OwnKeys,
	}
	if !d.Pruned {
		d.Request.AllowDataLoss = []string{"all"}
	}
	j := deleteJob{d, rebuilder{env, plugins, d.Plugins.Waived, d.Request.Settings}}
	return task{job: j, target: d.Request.Target, awaitLock: d.Request.AwaitLock, options: d.Apply}, err
}

type deleteJob struct {
	Delete
	stored rebuilder
}

func (j deleteJob) intend(ctx context.Context, app *engine.Opened, _ []*pipeline.Object) (run *Run, err error) {
	request := j.Request
	request.Pipeline, err = j.stored.ofLastDeploy(app, deleteHooks)
	run = &Run{Kind: KindDelete}
	switch {
	case !j.Forget && errors.As(err, &run.Missing):
		run.Plan = &engine.Plan{Plan: &pipeline.Plan{}, App: pipeline.App{Name: request.App, Namespace: request.RecordNamespace}}
		return run, nil
	case j.Pruned && errors.Is(err, ErrMissingPlugins):
		return nil, fmt.Errorf("%w\nThose flags hold for every app, so give them to a delete of this one alone: delete -a %s -n %s",
			err, request.App, request.RecordNamespace)
	case err != nil:
		return nil, err
	case j.Forget:
		run.Kind = KindForget
		if request.Findings, err = helm.CheckForget(ctx, app, request.Filter); err == nil {
			run.intent, err = app.Forget(request)
		}
	default:
		run.refuse = func(plan *engine.Plan) error { return j.Unpicked.refusal(ctx, j.stored.env, request.App, plan) }
		run.intent, err = app.Delete(ctx, request)
	}
	return run, err
}

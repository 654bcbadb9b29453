package operation

import (
	"context"

	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

// Test runs the test hooks of an app's last deploy.
type Test struct {
	Execution
	Target    engine.Target
	Selection engine.Selection
	Plugins   Plugins
}

// Run runs them without asking, since that is all the command does.
func (t Test) Run(ctx context.Context, env Env, user User) (*Run, error) {
	plugins, err := t.Plugins.load(ctx, env, 0)
	if err != nil {
		return nil, err
	}
	defer plugins.Close()
	j := testJob{t.Selection, rebuilder{env, plugins, t.Plugins.Waived, engine.Settings{Preflight: []string{}}}}
	return executeOne(ctx, env, user, t.DiffOnly, task{job: j, target: t.Target, awaitLock: t.Selection.AwaitLock, options: t.Apply})
}

type testJob struct {
	selection engine.Selection
	stored    rebuilder
}

func (j testJob) intend(ctx context.Context, app *engine.Opened, _ []*pipeline.Object) (*Run, error) {
	stages, err := j.stored.ofLastDeploy(app, testHooks)
	if err != nil {
		return nil, err
	}
	intent, err := app.Test(ctx, engine.Deploy{Selection: j.selection, Pipeline: stages})
	return &Run{Kind: KindTest, intent: intent}, err
}

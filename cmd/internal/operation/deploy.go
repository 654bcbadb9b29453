package operation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"davit.dev/davit/builtin"
	"davit.dev/davit/cmd/internal/operation/chain"
	"davit.dev/davit/engine"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/internal/settings"
	"davit.dev/davit/pipeline"
)

// Deploy makes an app match its sources.
type Deploy struct {
	Execution
	Sources Sources
	Plugins Plugins
	// Request has the user's choices. What comes of the sources and plugins is filled in.
	Request engine.Deploy
	Allowed AllowedNamespaces
	// RollbackOnFailure goes back to the last successful revision if the deploy fails.
	RollbackOnFailure bool
	// GuessedRename is set if nobody has said that the app is the request's PreviousApp. The plan is then
	// refused if that one may have data or passwords.
	GuessedRename bool
	// Unpicked is nil unless the app was picked from a project.
	Unpicked *Unpicked
}

func (d Deploy) alone() Set { return Set{Members: []Member{{Deploy: &d}}, DiffOnly: d.DiffOnly} }

// Run plans the deploy and carries it out. It returns no run if there was no plan.
func (d Deploy) Run(ctx context.Context, env Env, user User) (*Run, error) {
	runs, err := d.alone().Run(ctx, env, user)
	return only(runs), err
}

// Review plans the deploy and shows it. Unless DiffOnly is set, it returns the plan as the text of a file.
func (d Deploy) Review(ctx context.Context, env Env, user User) (*Run, []byte, error) {
	runs, file, err := d.alone().Review(ctx, env, user)
	return only(runs), file, err
}

func (d Deploy) task(ctx context.Context, env Env, loaded *chains) (task, error) {
	t := task{target: d.Request.Target, awaitLock: d.Request.AwaitLock, options: d.Apply}
	load := func(objects int) (*chain.Chain, error) { return loaded.load(ctx, env, d.Plugins, objects) }
	t.job = &deployJob{Deploy: d, env: env, reader: &sourceReader{Sources: d.Sources, env: env, loadPlugins: load}}
	if err := d.Sources.check(); err != nil {
		return t, err
	}
	if len(d.Sources.Files) > 0 || d.Sources.Rendered() {
		return t, nil
	}
	plugins, err := load(0)
	if err == nil && len(plugins.Pipeline.Transform) == 0 { // a transform may generate everything
		err = ErrNoSources
	}
	return t, err
}

// deployJob is a deploy under way.
type deployJob struct {
	Deploy
	env    Env
	reader *sourceReader
}

func (j *deployJob) intend(ctx context.Context, app *engine.Opened, crds []*pipeline.Object) (*Run, error) {
	request, in, err := j.complete(ctx, app, crds)
	if err != nil {
		return nil, err
	}
	return j.start(ctx, app, request, in)
}

// complete reads the sources and builds the pipeline. app is nil where there is no cluster.
func (j *deployJob) complete(ctx context.Context, app *engine.Opened, crds []*pipeline.Object) (engine.Deploy, input, error) {
	request := j.Request
	namespace := cmp.Or(request.IntoNamespace, request.Namespace)
	stageEnv := pipeline.Env{
		App:       pipeline.App{Name: request.App, Namespace: request.RecordNamespace, Version: request.Version},
		Namespace: cmp.Or(request.MapNamespaces[namespace], namespace),
		Operation: "render", Partial: request.Patch || request.Filter != nil, Now: time.Now(),
	}
	if app != nil {
		stageEnv.Site = app.Expecting(crds)
	}
	j.reader.namespace = namespace
	j.reader.takesOver = request.Settings.ReleaseName != ""
	chosen := func() (engine.Settings, error) { return j.recall(app) }
	in, err := j.reader.read(ctx, stageEnv, chosen)
	if err != nil {
		return request, in, err
	}
	if request.Settings, err = chosen(); err != nil {
		return request, in, err
	}
	version, annotation := in.rules.AppVersion()
	request.Settings.AppVersionAnnotation = cmp.Or(request.Settings.AppVersionAnnotation, annotation)
	if j.DiffOnly {
		// A diff runs no preflight check, but should not pass a name that the deploy would refuse.
		if request.Settings.Preflight != nil {
			if _, err := in.rules.Pipeline(request.Settings); err != nil {
				return request, in, err
			}
		}
		request.Settings.Preflight = []string{}
	}
	stages, err := in.rules.Pipeline(request.Settings)
	if err != nil {
		return request, in, err
	}
	needs := j.reader.plugins.Needs(warning.Policy{Ignored: request.IgnoreWarnings}, in.NeededPlugins, crds)
	last := pipeline.Pipeline{Transform: []pipeline.Transformer{needs, withoutLocalConfig}}
	request.Pipeline = stages.Then(j.reader.plugins.Pipeline).Then(last)
	request.Rules = in.rules.Documents()
	request.Plugins = enginePlugins(j.reader.plugins)
	request.Objects = in.Objects
	request.Unread = in.Unread
	request.State = in.State
	request.Predecessor = in.Predecessor
	request.Notices = slices.Concat(request.Notices, in.Notices)
	request.Findings = slices.Concat(request.Findings, in.findings)
	request.Version = cmp.Or(request.Version, version, in.AppVersion)
	return request, in, nil
}

// recall returns the user's settings, with those that they left open taken from what the app remembers,
// and then from the sources' defaults.
func (j *deployJob) recall(opened *engine.Opened) (engine.Settings, error) {
	chosen := j.Request.Settings
	hasChart := j.Sources.Chart.Ref != ""
	app, err := existing(opened)
	if app != nil {
		remembered := app.Settings
		if !hasChart {
			remembered.ReleaseName = ""
		}
		chosen = chosen.Over(remembered)
	}
	if hasChart {
		chosen.ReleaseName = cmp.Or(chosen.ReleaseName, j.Request.App, "release-name")
	}
	if j.Sources.Rendered() {
		chosen.LabelPods = cmp.Or(chosen.LabelPods, settings.Off)
	}
	return chosen, err
}

// existing returns nil for an app that has no record yet, and where there is no cluster.
func existing(opened *engine.Opened) (*engine.App, error) {
	if opened == nil {
		return nil, nil
	}
	app, err := opened.App()
	if errors.As(err, new(*engine.NotFoundError)) {
		return nil, nil
	}
	return app, err
}

// start holds a complete request against what the app was deployed with, and returns its run.
func (j *deployJob) start(ctx context.Context, opened *engine.Opened, request engine.Deploy, in input) (*Run, error) {
	app, err := existing(opened)
	if err != nil {
		return nil, err
	}
	var review pluginReview
	if app != nil {
		stored, _ := app.Rules() // a deploy replaces damaged ones
		if err := j.env.Secrets.AddValueRules(stored); err != nil {
			return nil, err
		}
		if !j.Plugins.Waived && len(app.Hooks) > 0 {
			policy := warning.Policy{Ignored: request.IgnoreWarnings}
			last := newestPlugins(opened)
			for name, keys := range app.StepKeys { // for an app with no revision
				last = append(slices.Clip(last), engine.Plugin{Name: name, Ref: "...", Digest: "...", StepKeys: keys})
			}
			review = reviewPlugins(app.Hooks, last, request.Plugins, policy)
		}
	}
	if review.unchecked != nil {
		return nil, review.unchecked
	}
	request.Findings = slices.Concat(request.Findings, review.findings)
	request.Plugins = slices.Concat(request.Plugins, review.missing)

	run := &Run{Kind: KindDeploy, Rules: in.rules, Notes: in.Notes}
	run.refuse = func(plan *engine.Plan) error {
		if j.GuessedRename && inheritsData(request, plan) {
			return fmt.Errorf("it has the chart and namespace of '%s', which has left the file and may have data or passwords\n"+
				"If it is that app renamed, give it 'prev-app: %[1]s'; to install it anew, give it 'release-name: %s'",
				request.PreviousApp, request.App)
		}
		if review.missing != nil && plan.Changed() {
			refusal := missingPlugins(review.missing, nil)
			if !j.DiffOnly || request.Strict {
				return refusal
			}
			j.env.Warn(warning.PluginChanged.New("this deploy would be refused: %v", refusal))
		}
		if err := j.Allowed.refusal(request, plan); err != nil {
			return err
		}
		return j.Unpicked.refusal(ctx, j.env, request.App, plan)
	}
	if j.RollbackOnFailure {
		run.undo = rebuilder{j.env, j.reader.plugins, j.Plugins.Waived, request.Settings}.undo(request.Selection)
	}
	run.intent, err = opened.Deploy(ctx, request)
	return run, err
}

// inheritsData reports whether a renamed app may come by data or passwords. Its manifests count too, for the hooks
// that the plan does not run.
func inheritsData(request engine.Deploy, plan *engine.Plan) bool {
	mayHold := func(id pipeline.ID) bool { return kinds.MayHoldData(id) || id.Is("apps", "StatefulSet") }
	return plan.ChartBefore.HasGenerated ||
		slices.ContainsFunc(plan.Changes, func(change *pipeline.Change) bool { return mayHold(change.ID) }) ||
		slices.ContainsFunc(request.Objects, func(obj *pipeline.Object) bool { return mayHold(obj.ID()) })
}

// Prepared is a deploy whose sources are read and whose Request is complete, for a command that only looks at it.
type Prepared struct {
	Deploy
	Rules *builtin.Rules

	env    Env
	job    *deployJob
	app    *engine.Opened
	in     input
	loaded chains
}

// Prepare reads the sources, loads the plugins and builds the pipeline. Close the result.
func (d Deploy) Prepare(ctx context.Context, env Env) (*Prepared, error) {
	return d.prepare(ctx, env, nil)
}

func (d Deploy) prepare(ctx context.Context, env Env, crds []*pipeline.Object) (*Prepared, error) {
	p := &Prepared{Deploy: d, env: env}
	t, err := d.task(ctx, env, &p.loaded)
	if err == nil {
		if env.Client != nil {
			p.app = env.Client.Open(ctx, t.awaitLock, t.target)[0]
		}
		p.job = t.job.(*deployJob)
		p.Request, p.in, err = p.job.complete(ctx, p.app, crds)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	p.Rules = p.in.rules
	return p, nil
}

// Close ends the plugins' processes.
func (p *Prepared) Close() { p.loaded.close() }

// Plan asks the engine what the deploy would do, and writes nothing.
func (p *Prepared) Plan(ctx context.Context) (*Run, error) {
	run, err := p.job.start(ctx, p.app, p.Request, p.in)
	if err != nil {
		return nil, err
	}
	run.Target = p.Request.Target
	return run, planAll(ctx, p.env, []task{{target: run.Target}}, []*Run{run})
}

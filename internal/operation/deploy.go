package operation

import (
	"cmp"
	"context"
	"slices"

	"davit.dev/davit/builtin"
	"davit.dev/davit/engine"
	"davit.dev/davit/internal/operation/chain"
)

// Deploy makes an app match its sources.
type Deploy struct {
	Execution
	Sources Sources
	Plugins Plugins
	Stages  builtin.Options
	// Request has the user's choices. What comes of the sources and plugins is filled in.
	Request engine.Deploy
	Allowed AllowedNamespaces
	// RollbackOnFailure goes back to the last successful revision if the deploy fails.
	RollbackOnFailure bool
}

// Run plans the deploy and carries it out. It returns no run if there was no plan.
func (d Deploy) Run(ctx context.Context, env Env, user User) (*Run, error) {
	prepared, err := d.Prepare(ctx, env)
	if err != nil {
		return nil, err
	}
	defer prepared.Close()
	run, err := prepared.Plan(ctx)
	if err != nil {
		return nil, err
	}
	return run, d.execute(ctx, env, user, run)
}

// Review plans the deploy and shows it. Unless DiffOnly is set, it returns the plan as the text of a file.
func (d Deploy) Review(ctx context.Context, env Env, user User) (run *Run, file []byte, err error) {
	prepared, err := d.Prepare(ctx, env)
	if err != nil {
		return nil, nil, err
	}
	defer prepared.Close()
	if run, err = prepared.Plan(ctx); err != nil {
		return nil, nil, err
	}
	if err = review(ctx, env, user, run); err == nil && !d.DiffOnly {
		file, err = env.Client.SavePlan(ctx, run.Plan)
	}
	return run, file, err
}

// Prepared is a deploy whose sources are read and whose Request is complete.
type Prepared struct {
	Deploy
	Rules *builtin.Rules

	env     Env
	plugins *chain.Chain
}

// Prepare loads the plugins, reads the sources and builds the pipeline. Close the result.
func (d Deploy) Prepare(ctx context.Context, env Env) (*Prepared, error) {
	plugins, err := d.Plugins.Load(ctx, env.Log)
	if err != nil {
		return nil, err
	}
	prepared, err := d.prepare(ctx, env, plugins)
	if err != nil {
		plugins.Close()
	}
	return prepared, err
}

// Close ends the plugins' processes.
func (p *Prepared) Close() { p.plugins.Close() }

func (d Deploy) prepare(ctx context.Context, env Env, plugins *chain.Chain) (*Prepared, error) {
	in, err := d.Sources.read(ctx, env)
	if err != nil {
		return nil, err
	}
	version, annotation := in.rules.AppVersion()
	d.Stages.AppVersionAnnotation = cmp.Or(d.Stages.AppVersionAnnotation, annotation)
	if d.DiffOnly {
		// A diff runs no preflight check, but should not pass a name that the deploy would refuse.
		if d.Stages.Preflight != nil {
			if _, err := in.rules.Pipeline(d.Stages); err != nil {
				return nil, err
			}
		}
		d.Stages.Preflight = []string{}
	}
	stages, err := in.rules.Pipeline(d.Stages)
	if err != nil {
		return nil, err
	}
	request := &d.Request
	request.Objects = in.manifests
	request.Findings = slices.Concat(request.Findings, in.warnings)
	request.Version = cmp.Or(request.Version, version)
	request.Pipeline = stages.Then(plugins.Pipeline)
	request.Rules, request.Plugins, request.Settings = in.rules.Documents(), enginePlugins(plugins), settingsOf(d.Stages)
	return &Prepared{Deploy: d, Rules: in.rules, env: env, plugins: plugins}, nil
}

// Plan asks the engine what the deploy would do, and writes nothing.
func (p *Prepared) Plan(ctx context.Context) (*Run, error) {
	request := p.Request
	plan, err := p.env.Client.Plan(ctx, request)
	if err != nil {
		return nil, err
	}
	p.env.Secrets.Learn(plan.Changes...)
	run := &Run{Kind: KindDeploy, Target: request.Target, Rules: p.Rules, Plan: plan}
	run.refuse = func(plan *engine.Plan) error { return p.Allowed.refusal(request, plan) }
	if p.RollbackOnFailure {
		run.undo = rebuilder{p.env, p.plugins, p.Plugins.Waived, p.Stages}.undo(request.Target, request.Selection)
	}
	return run, nil
}

package operation

import (
	"context"
	"slices"

	"davit.dev/davit/builtin"
	"davit.dev/davit/cmd/internal/operation/chain"
	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

// rebuilder makes the pipeline of a stored deploy again, from its rules and
// settings and the plugins that this command was given.
type rebuilder struct {
	env     Env
	plugins *chain.Chain
	waived  bool
	options builtin.Options
}

// newRebuilder loads the plugins, which the caller closes.
func newRebuilder(ctx context.Context, env Env, plugins Plugins, options builtin.Options) (rebuilder, error) {
	loaded, err := plugins.load(ctx, env, 0)
	return rebuilder{env, loaded, plugins.Waived, options}, err
}

// rebuild returns the pipeline of a stored deploy, for a command that runs the given plugin hooks.
func (r rebuilder) rebuild(opened *engine.Opened, stored engine.Setup, hooks []string) (pipeline.Pipeline, error) {
	known := func() []engine.Plugin { return newestPlugins(opened) }
	if err := r.requirePlugins(stored.Plugins, hooks, known); err != nil {
		return pipeline.Pipeline{}, err
	}
	rules, _, _, err := builtin.Load(stored.Rules) // the deploy has shown the warnings
	if err != nil {
		return pipeline.Pipeline{}, err
	}
	app, err := existing(opened)
	if err != nil {
		return pipeline.Pipeline{}, err
	}
	var newer []*pipeline.Object // The live side of a diff may have values that only these hide.
	if app != nil {
		newer, _ = app.Rules() // if they are damaged, the stored ones must do
	}
	if err := r.env.Secrets.AddRules(slices.Concat(stored.Rules, newer)...); err != nil {
		return pipeline.Pipeline{}, err
	}
	stages, err := rules.Pipeline(r.options.Replaying(stored.Settings))
	return stages.Then(r.plugins.Pipeline), err
}

// ofLastDeploy is rebuild for a command that needs only what the app's record has.
func (r rebuilder) ofLastDeploy(opened *engine.Opened, hooks []string) (pipeline.Pipeline, error) {
	app, err := opened.App()
	if err != nil {
		return pipeline.Pipeline{}, err
	}
	rules, err := app.Rules()
	if err != nil {
		return pipeline.Pipeline{}, err
	}
	return r.rebuild(opened, engine.Setup{Rules: rules, Settings: app.Settings, Plugins: pluginsWith(app.Hooks, hooks...)}, hooks)
}

// newestPlugins returns those of an app's newest revision, which knows more of them than its record.
func newestPlugins(app *engine.Opened) []engine.Plugin {
	if newest := app.Newest(); newest != nil {
		return newest.Plugins
	}
	return nil
}

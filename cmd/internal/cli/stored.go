package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"davit.dev/davit/builtin"
	"davit.dev/davit/cmd/internal/plugincmd"
	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

// rebuilding says how a command gets the pipeline of a stored deploy.
type rebuilding struct {
	chain   *plugincmd.Chain
	waived  bool
	hooks   []string
	options builtin.Options
	mask    bool
	// keepsRebasers also asks for the rebase plugins of the app's last deploy:
	// what they keep is in the cluster now, whatever an older revision knew.
	keepsRebasers bool
}

func (s *session) rebuild(r rebuilding) engine.Rebuild {
	return func(app *engine.App, stored engine.Setup) (pipeline.Pipeline, error) {
		used := stored.Plugins
		if r.keepsRebasers {
			used = slices.Concat(used, pluginsWith(app.Hooks, "rebase"))
		}
		if err := s.requirePlugins(used, r.hooks, r.chain, r.waived); err != nil {
			return pipeline.Pipeline{}, err
		}
		rules, _, _, err := builtin.Load(stored.Rules) // the deploy has shown the warnings
		if err != nil {
			return pipeline.Pipeline{}, err
		}
		// The live side of a diff may have values that only newer rules hide.
		newer, _ := app.Rules() // if they are damaged, the stored ones must do
		if err := s.useMasksOf(slices.Concat(stored.Rules, newer), r.mask); err != nil {
			return pipeline.Pipeline{}, err
		}
		stages, err := rules.Pipeline(withSettings(r.options, stored.Settings))
		return stages.Then(r.chain.Pipeline), err
	}
}

// useMasksOf hides what any of the Config documents hides. Their other rules, which may contradict each other, are left out.
func (s *session) useMasksOf(documents []*pipeline.Object, mask bool) error {
	masks := mapped(documents, func(document *pipeline.Object) *pipeline.Object {
		tree := maps.Clone(document.Tree())
		maps.DeleteFunc(tree, func(key string, _ any) bool {
			return !slices.Contains([]string{"apiversion", "kind", "diffmaskrules"}, strings.ToLower(key))
		})
		return pipeline.NewObject(tree, document.Source())
	})
	rules, _, _, err := builtin.Load(masks)
	if err == nil {
		s.useMasks(rules, mask)
	}
	return err
}

// followUp connects for a command about a stored deploy, and loads its plugins.
func (s *session) followUp(ctx context.Context, app *appFlags, plugins *storedPluginFlags) (*engine.Client, engine.Target, *plugincmd.Chain, error) {
	chain, err := s.loadPlugins(ctx, &plugins.Flags)
	if err != nil {
		return nil, engine.Target{}, nil, err
	}
	client, target, err := s.connectTo(ctx, app)
	return client, target, chain, err
}

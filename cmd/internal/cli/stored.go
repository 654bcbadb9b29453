package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/builtin"
	"davit.dev/davit/cmd/internal/plugincmd"
	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

// The settings that a revision or plan file stores. Their names are those of the
// flags, and part of both formats.
const (
	settingVersionAnnotation   = "app-version-annotation"
	settingUpdateStrategy      = "apply-default-update-strategy"
	settingDefaultScoping      = "default-label-scoping-rules"
	settingPruneFirst          = "prune-first"
	settingWaitCustomResources = "wait-custom-resources"
)

// settingsOf returns the options that hold for a stored deploy too, less those at their defaults.
func settingsOf(options builtin.Options) map[string]string {
	settings := map[string]string{
		settingVersionAnnotation: options.AppVersionAnnotation,
		settingUpdateStrategy:    string(options.DefaultUpdateStrategy),
	}
	if options.SkipDefaultLabelScoping {
		settings[settingDefaultScoping] = "false"
	}
	if options.PruneFirst {
		settings[settingPruneFirst] = "true"
	}
	if options.SkipCustomResourceWaits {
		settings[settingWaitCustomResources] = "false"
	}
	maps.DeleteFunc(settings, func(_, value string) bool { return value == "" })
	return settings
}

// withSettings returns this run's options with a stored deploy's. What shapes
// objects comes from the stored ones alone.
func withSettings(options builtin.Options, settings map[string]string) builtin.Options {
	options.AppVersionAnnotation = settings[settingVersionAnnotation]
	options.SkipDefaultLabelScoping = settings[settingDefaultScoping] == "false"
	options.DefaultUpdateStrategy = cmp.Or(options.DefaultUpdateStrategy, pipeline.Strategy(settings[settingUpdateStrategy]))
	options.PruneFirst = options.PruneFirst || settings[settingPruneFirst] == "true"
	options.SkipCustomResourceWaits = options.SkipCustomResourceWaits || settings[settingWaitCustomResources] == "false"
	return options
}

// The hooks that each command runs on a stored deploy.
var (
	rollbackHooks = []string{"refs", "rebase", "check", "order", "ready"}
	driftHooks    = []string{"refs", "rebase"}
	applyHooks    = []string{"rebase", "ready"}
	deleteHooks   = []string{"check", "order"}
)

// storedPluginFlags name the plugins for a command that follows up on a deploy.
type storedPluginFlags struct {
	plugincmd.Flags
	waived bool
}

func (f *storedPluginFlags) register(cmd *cobra.Command) {
	addFlags(cmd, "Plugin", f.Register)
	addWithoutPluginsFlag(cmd, &f.waived)
}

func addWithoutPluginsFlag(cmd *cobra.Command, waived *bool) {
	addFlags(cmd, "Plugin", func(set *pflag.FlagSet) {
		set.BoolVar(waived, "without-plugins", false, "Go on without plugins that the app was deployed with, although their hooks would run")
	})
}

func addDeleteContentsFlag(cmd *cobra.Command, allowed *bool) {
	addFlags(cmd, dangerousFlagGroup, func(set *pflag.FlagSet) {
		set.BoolVar(allowed, "dangerous-allow-deleting-contents", false, "Delete a Namespace or CRD although it holds objects that the app does not own, or still wants")
	})
}

// borrowFlags gives cmd those of a group of flags that keep selects. The others get their defaults.
func borrowFlags(cmd *cobra.Command, register func(*cobra.Command), keep func(name string) bool) {
	lender := &cobra.Command{}
	register(lender)
	cmd.Flags().SortFlags = false
	lender.Flags().VisitAll(func(flag *pflag.Flag) {
		if keep(flag.Name) {
			cmd.Flags().AddFlag(flag)
		}
	})
}

func only(names ...string) func(string) bool {
	return func(name string) bool { return slices.Contains(names, name) }
}

func allBut(names ...string) func(string) bool {
	return func(name string) bool { return !slices.Contains(names, name) }
}

func enginePlugins(chain *plugincmd.Chain) []engine.Plugin {
	var used []engine.Plugin
	for _, plugin := range chain.Plugins {
		used = append(used, engine.Plugin{Name: plugin.Name, Digest: plugin.Digest, Hooks: plugin.Hooks})
	}
	return used
}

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

// pluginsWith returns the plugins of an app's last deploy, each with those of its hooks that are wanted.
func pluginsWith(hooks map[string][]string, wanted ...string) []engine.Plugin {
	var used []engine.Plugin
	for _, name := range slices.Sorted(maps.Keys(hooks)) {
		used = append(used, engine.Plugin{Name: name, Hooks: common(hooks[name], wanted)})
	}
	return used
}

func common(some, others []string) []string {
	return slices.DeleteFunc(slices.Clone(some), func(each string) bool { return !slices.Contains(others, each) })
}

// requirePlugins refuses to go on without a plugin that a deploy used for one of hooks.
func (s *session) requirePlugins(used []engine.Plugin, hooks []string, chain *plugincmd.Chain, waived bool) error {
	missing := map[string][]string{}
	for _, plugin := range used {
		needed := common(plugin.Hooks, hooks)
		var offered, digests []string
		for _, given := range chain.Plugins {
			if given.Name == plugin.Name {
				offered, digests = append(offered, given.Hooks...), append(digests, given.Digest)
			}
		}
		for _, hook := range needed {
			if !slices.Contains(offered, hook) && !slices.Contains(missing[plugin.Name], hook) {
				missing[plugin.Name] = append(missing[plugin.Name], hook)
			}
		}
		if len(needed) > 0 && len(digests) > 0 && plugin.Digest != "" && !slices.Contains(digests, plugin.Digest) {
			s.ui.Warn(fmt.Sprintf("plugin %s is %s, and the deploy used %s", plugin.Name, digests[0], plugin.Digest))
		}
	}
	if len(missing) == 0 || waived {
		return nil
	}
	var names []string
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		names = append(names, fmt.Sprintf("plugin %s (%s)", name, strings.Join(missing[name], ", ")))
	}
	return fmt.Errorf("the deploy used %s, which would run now too\nGive the same --plugin and --plugin-config, or --pipeline; or go on with --without-plugins",
		strings.Join(names, " and "))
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

package operation

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"davit.dev/davit/cmd/internal/operation/chain"
	"davit.dev/davit/engine"
	"davit.dev/davit/internal/marks/warning"
)

// The hooks that each command runs on a stored deploy.
var (
	rollbackHooks = []string{"refs", "rebase", "diff", "check", "order", "gate", "ready"}
	driftHooks    = []string{"refs", "rebase", "diff"}
	applyHooks    = []string{"rebase", "diff", "gate", "ready"}
	deleteHooks   = []string{"check", "order", "gate"}
	testHooks     = deleteHooks
	statusHooks   = []string{"ready"}
)

// Plugins name the plugins of one command.
type Plugins struct {
	chain.Request
	// Waived goes on without a plugin that the app was deployed with.
	Waived bool
}

// load returns the chain, which the caller closes. objects is as in [chain.Request.Load].
func (p Plugins) load(ctx context.Context, env Env, objects int) (*chain.Chain, error) {
	loaded, err := p.Load(ctx, env.Log, objects)
	if err != nil {
		return nil, err
	}
	for _, plugin := range loaded.Plugins {
		env.Secrets.LearnValues(plugin.Secrets...)
		env.Secrets.LearnForeign(plugin.Foreign...)
	}
	return loaded, nil
}

func enginePlugins(plugins *chain.Chain) []engine.Plugin {
	var used []engine.Plugin
	for _, plugin := range plugins.Plugins {
		stored := engine.Plugin{
			Name: plugin.Name, Digest: plugin.Digest, Hooks: plugin.Hooks, Ref: plugin.Ref,
			ConfigHash: plugin.HashConfig(""), StepKeys: plugin.StepKeys,
		}
		for _, grant := range plugin.Grants {
			stored.Grants = append(stored.Grants, string(grant))
		}
		used = append(used, stored)
	}
	return used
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

// requirePlugins refuses to go on without a plugin that a deploy used for one of hooks, or with other
// config than that deploy or the app's last one had. known is called for the last one's plugins.
func (r rebuilder) requirePlugins(used []engine.Plugin, hooks []string, known func() []engine.Plugin) error {
	var missing []engine.Plugin
	for _, plugin := range used {
		if plugin.Hooks = common(plugin.Hooks, hooks); len(plugin.Hooks) == 0 {
			continue
		}
		i := slices.IndexFunc(r.plugins.Plugins, func(given chain.Plugin) bool { return given.Name == plugin.Name })
		if i < 0 {
			missing = append(missing, plugin)
			continue
		}
		given := r.plugins.Plugins[i]
		if last, ok := named(slices.Concat(known(), used), plugin.Name); ok && last.Digest != given.Digest && !r.waived {
			if gone := goneChecks(last, given.StepKeys); gone != "" {
				return fmt.Errorf("%w; or go on with --without-plugins", uncheckedPlugin(last, gone))
			}
		}
		if plugin.Digest != "" && given.Digest != plugin.Digest {
			r.env.Warn(warning.PluginChanged.New("plugin %s is %s, and the deploy used %s", plugin.Name, given.Digest, plugin.Digest))
		}
		if plugin.Hooks = slices.DeleteFunc(plugin.Hooks, func(hook string) bool { return slices.Contains(given.Hooks, hook) }); len(plugin.Hooks) > 0 {
			missing = append(missing, plugin)
		} else if !r.waived && !hasConfigOf(given, slices.Concat(used, known())) {
			return fmt.Errorf("plugin %s has other config than the deploy had, and may erase what that kept\nGive the same --plugin-config, or --pipeline; or go on with --without-plugins", plugin.Name)
		}
	}
	if len(missing) == 0 || r.waived {
		return nil
	}
	return missingPlugins(missing, known())
}

// hasConfigOf is true too if no config was stored.
func hasConfigOf(given chain.Plugin, stored []engine.Plugin) bool {
	stored = slices.DeleteFunc(stored, func(plugin engine.Plugin) bool { return plugin.Name != given.Name || plugin.ConfigHash == "" })
	return len(stored) == 0 || slices.ContainsFunc(stored, func(plugin engine.Plugin) bool { return given.HashConfig(plugin.ConfigHash) == plugin.ConfigHash })
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellWord quotes text for a command that the user may paste.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

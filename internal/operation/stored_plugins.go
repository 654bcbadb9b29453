package operation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"davit.dev/davit/engine"
	"davit.dev/davit/internal/operation/chain"
)

// The hooks that each command runs on a stored deploy.
var (
	rollbackHooks = []string{"refs", "rebase", "check", "order", "ready"}
	driftHooks    = []string{"refs", "rebase"}
	applyHooks    = []string{"rebase", "ready"}
	deleteHooks   = []string{"check", "order"}
)

// Plugins name the plugins of one command.
type Plugins struct {
	chain.Request
	// Waived goes on without a plugin that the app was deployed with.
	Waived bool
}

func enginePlugins(plugins *chain.Chain) []engine.Plugin {
	var used []engine.Plugin
	for _, plugin := range plugins.Plugins {
		used = append(used, engine.Plugin{Name: plugin.Name, Digest: plugin.Digest, Hooks: plugin.Hooks})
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

// requirePlugins refuses to go on without a plugin that a deploy used for one of hooks.
func (r rebuilder) requirePlugins(used []engine.Plugin, hooks []string) error {
	missing := map[string][]string{}
	for _, plugin := range used {
		needed := common(plugin.Hooks, hooks)
		var offered, digests []string
		for _, given := range r.plugins.Plugins {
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
			r.env.Warn(warning("plugin-changed", "plugin %s is %s, and the deploy used %s", plugin.Name, digests[0], plugin.Digest))
		}
	}
	if len(missing) == 0 || r.waived {
		return nil
	}
	var names []string
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		names = append(names, fmt.Sprintf("plugin %s (%s)", name, strings.Join(missing[name], ", ")))
	}
	return fmt.Errorf("the deploy used %s, which would run now too\nGive the same --plugin and --plugin-config, or --pipeline; or go on with --without-plugins",
		strings.Join(names, " and "))
}

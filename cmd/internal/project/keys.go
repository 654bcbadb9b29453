package project

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

// GroupAnnotation is the annotation of a flag that has its heading in the help. Some groups matter to a project.
const GroupAnnotation = "group"

// The groups of flags that a project treats alike.
const (
	ChartGroup   = "Chart"
	ClusterGroup = "Cluster"
	GlobalGroup  = "Global"
	PluginGroup  = "Plugin"
	ProjectGroup = "Project"
)

var (
	// ownKeys are an app's keys that are no flags.
	ownKeys = []string{"needs", "envs", "plugins"}
	// mapKeys are flags that take KEY=VALUE, and are written as a map.
	mapKeys = []string{"labels", "map-ns"}

	// consentFlags let a run go ahead, lose or show something. Whoever starts it must give them.
	consentFlags = []string{
		"yes", "allow-data-loss", "regenerate", "reset-values", "diff-mask", "ownership-override-allowed-apps", "moved-hooks",
		"app-metadata-file-output", // it overwrites a file
		"load-restrictor",          // it lets a kustomization read any file, unmasked
	}
	credentialFlags = []string{"username", "password", "password-stdin"}
	// runFlags are about the one report and the one exit status of a run.
	runFlags = []string{"output", "tty", "diff-run", "diff-exit-status", "diff-ui-alpha", "apply-exit-status"}
)

// InGroup reports whether a flag stands under a heading of the help.
func InGroup(flag *pflag.Flag, group string) bool {
	return slices.Contains(flag.Annotations[GroupAnnotation], group)
}

// refusal says why a key cannot be in a project file, or is empty. flag is nil if there is none of that name.
func refusal(name string, flag *pflag.Flag) string {
	switch {
	case strings.HasPrefix(name, "dangerous-") || slices.Contains(consentFlags, name):
		return "a pull request can edit this file, so give --" + name + " on the command line"
	case slices.Contains(credentialFlags, name):
		return CredentialsAdvice
	case name == "app":
		return "an app's name is its key under 'apps'"
	case flag == nil || name == "context":
		return ""
	case InGroup(flag, ClusterGroup):
		return "of the connection, a project file names only the 'context'; give --" + name + " on the command line"
	case InGroup(flag, GlobalGroup) || InGroup(flag, ProjectGroup) || slices.Contains(runFlags, name):
		return "it holds for the whole run, so give --" + name + " on the command line"
	}
	return ""
}

// CredentialsAdvice says where a project's apps get theirs.
const CredentialsAdvice = "credentials go by host, from 'helm repo add', 'helm registry login' or .netrc"

// keyFlags returns the flags of deploy that are keys too.
func keyFlags(deploy *pflag.FlagSet) (flags []*pflag.Flag) {
	deploy.VisitAll(func(flag *pflag.Flag) {
		if refusal(flag.Name, flag) == "" {
			flags = append(flags, flag)
		}
	})
	return flags
}

// appKeys returns the entries of an app or of the defaults, less those that are unknown or refused.
func (d *document) appKeys(node *yaml.Node, what string, deploy *pflag.FlagSet) []entry {
	return slices.DeleteFunc(d.entries(node, what), func(e entry) bool {
		flag := deploy.Lookup(e.key)
		if why := refusal(e.key, flag); why != "" {
			d.failf(e.line, "the key %q is refused: %s", e.key, why)
			return true
		}
		if flag != nil || slices.Contains(ownKeys, e.key) {
			return false
		}
		d.failf(e.line, "unknown key %q in %s%s", e.key, what, suggestKey(e.key, deploy))
		return true
	})
}

// otherNames has our keys by what helmfile and Helm call them, where the nearest spelling would mislead.
var otherNames = map[string]string{
	"version": "chart-version", "timeout": "wait-timeout", "atomic": "rollback-on-failure",
	"installed": "envs", "secrets": "values", "name": "release-name", "dependsOn": "needs",
}

func suggestKey(word string, deploy *pflag.FlagSet) string {
	if ours := otherNames[word]; ours != "" {
		return ": did you mean \"" + ours + "\"?"
	}
	known := slices.Clone(ownKeys)
	for _, flag := range keyFlags(deploy) {
		known = append(known, flag.Name)
	}
	return suggest(word, known, "the keys are the flags of 'deploy --help-all', and "+strings.Join(ownKeys, ", "))
}

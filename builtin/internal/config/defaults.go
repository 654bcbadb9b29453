package config

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/redact"
	"davit.dev/davit/pipeline"
)

// Default returns the rules that every deploy starts from. They are Go values, so
// no run pays for parsing them.
func Default() *Config {
	deployments := ofKinds("apps/Deployment", "extensions/Deployment")
	secrets := ofKinds("Secret")
	groups, changeRules := defaultOrder()
	return &Config{
		AdditionalLabels:    map[string]string{},
		RebaseRules:         defaultRebaseRules(),
		OwnershipLabelRules: defaultOwnershipRules(),
		LabelScopingRules:   defaultScopingRules(),
		TemplateRules:       defaultTemplateRules(),
		DiffMaskRules: []PathRule{
			{builtin("default mask rule", secrets), path(redact.Data)},
			{builtin("default mask rule", secrets), path(redact.StringData)},
		},
		LastAppliedExclusions: []PathRule{{builtin("default exclusion rule", deployments), annotation(revisionAnnotation)}},
		ExistingExclusions:    []PathRule{{builtin("default exclusion rule", everything()), path("status")}},
		ChangeGroupBindings:   groups,
		ChangeRuleBindings:    changeRules,
	}
}

const defaultsHeader = `# The rules that every deploy starts from. Those in your own Config are added to them.
# Three more are built in, since no rule can express them:
# - A ServiceAccount keeps the token and dockercfg Secrets that the cluster listed in it.
# - What controllers, autoscalers and the server itself set is kept where a manifest is silent.
# - Every reference that a built-in kind makes to a versioned ConfigMap or Secret is rewritten.
---
`

// DefaultYAML returns the default rules as a Config document.
func DefaultYAML() ([]byte, error) {
	data, err := json.Marshal(Default())
	if err != nil {
		return nil, fmt.Errorf("print the default rules: %w", err)
	}
	tree, err := pipeline.DecodeJSON(data)
	if err != nil {
		return nil, fmt.Errorf("print the default rules: %w", err)
	}
	return slices.Concat([]byte(defaultsHeader), []byte("apiVersion: "+APIVersion+"\nkind: "+Kind+"\n"), manifest.YAML(tree)), nil
}

func builtin(name string, matchers pipeline.Matchers) Rule {
	return Rule{pipeline.Origin{Kind: pipeline.FromBuiltin, Name: name}, matchers}
}

// path is short for the tables of rules.
func path(text string) pipeline.Pattern { return kinds.Pattern(text) }

func annotation(key string) pipeline.Pattern {
	return append(path("metadata.annotations"), pipeline.PatternPart{Key: key})
}

func everything() pipeline.Matchers { return pipeline.Matchers{{All: &struct{}{}}} }

// ofKinds matches each "group/Kind", or "Kind" of the core group, in every version.
func ofKinds(names ...string) pipeline.Matchers {
	matchers := make(pipeline.Matchers, len(names))
	for i, name := range names {
		group := pipeline.GroupOf(name)
		matchers[i].APIGroupKind = &pipeline.GroupMatcher{APIGroup: group, Kind: strings.TrimPrefix(name, group+"/")}
	}
	return matchers
}

// versions matches one kind in just these API versions.
func versions(kind string, apiVersions ...string) pipeline.Matchers {
	matchers := make(pipeline.Matchers, len(apiVersions))
	for i, apiVersion := range apiVersions {
		matchers[i].APIVersionKind = &pipeline.VersionMatcher{APIVersion: apiVersion, Kind: kind}
	}
	return matchers
}

// annotated matches what has any one of the annotations.
func annotated(keys ...string) pipeline.Matchers {
	matchers := make(pipeline.Matchers, len(keys))
	for i, key := range keys {
		matchers[i].HasAnnotation = &pipeline.KeysMatcher{Keys: []string{key}}
	}
	return matchers
}

func one(matchers pipeline.Matchers) pipeline.Matcher {
	if len(matchers) == 1 {
		return matchers[0]
	}
	return pipeline.Matcher{Any: &pipeline.MatcherList{Matchers: matchers}}
}

func both(first, second pipeline.Matchers) pipeline.Matchers {
	return pipeline.Matchers{{And: &pipeline.MatcherList{Matchers: pipeline.Matchers{one(first), one(second)}}}}
}

func not(matchers pipeline.Matchers) pipeline.Matchers {
	return pipeline.Matchers{{Not: &pipeline.NotMatcher{Matcher: one(matchers)}}}
}

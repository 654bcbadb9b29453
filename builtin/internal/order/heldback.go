package order

import (
	"maps"
	"slices"

	"davit.dev/davit/builtin/internal/config"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// HeldBack returns a test of whether change rules of the user's own make the
// upsert of an object wait. It needs no plan, so it does not know for what.
func HeldBack(rules *config.Config) func(*pipeline.Env, *pipeline.Object) bool {
	return func(env *pipeline.Env, obj *pipeline.Object) bool {
		if slices.ContainsFunc(userRules(rules, obj), func(rule config.ChangeRule) bool { return !rule.Deletes && !rule.Before }) {
			return true
		}
		groups := annotationValues(obj, marks.ChangeGroup)
		for _, binding := range rules.ChangeGroupBindings {
			if binding.Matches(obj) {
				groups = append(groups, binding.Group)
			}
		}
		for i, pattern := range groups {
			groups[i], _ = config.FillPlaceholders(pattern, obj)
		}
		return len(groups) > 0 && slices.ContainsFunc(slices.AppendSeq(slices.Clone(env.Manifests), maps.Values(env.Live)), func(other *pipeline.Object) bool {
			return slices.ContainsFunc(userRules(rules, other), func(rule config.ChangeRule) bool {
				group, _ := config.FillPlaceholders(rule.Group, other)
				return rule.Before && !rule.GroupDeletes && slices.Contains(groups, group)
			})
		})
	}
}

// userRules skips a rule that does not parse: the orderer reports it.
func userRules(rules *config.Config, obj *pipeline.Object) []config.ChangeRule {
	texts := annotationValues(obj, marks.ChangeRule)
	for _, binding := range rules.ChangeRuleBindings {
		if !binding.IsDefault() && binding.Matches(obj) {
			texts = append(texts, binding.Rules...)
		}
	}
	var parsed []config.ChangeRule
	for _, text := range texts {
		if rule, err := config.ParseChangeRule(text); err == nil {
			parsed = append(parsed, rule)
		}
	}
	return parsed
}

func annotationValues(obj *pipeline.Object, base string) (values []string) {
	for value := range annotations(obj, base) {
		values = append(values, value)
	}
	return values
}

package order

import (
	"context"
	"errors"
	"slices"
	"strings"

	"davit.dev/davit/builtin/internal/config"
	"davit.dev/davit/builtin/internal/marks"
	"davit.dev/davit/pipeline"
)

// annotationOrigin, followed by the key, names a rule that is an annotation.
const annotationOrigin = "annotation "

// changeRules orders by change groups and rules, from annotations and bindings.
// Each rule of each object is one edge, to a group.
type changeRules struct {
	pipeline.Origin
	config *config.Config
}

// boundRule is one rule of a binding, parsed once for all objects.
type boundRule struct {
	config.ChangeRule
	text string
}

type ruleBuilder struct {
	env      *pipeline.Env
	ordering pipeline.Ordering
	errs     []error
}

func (c changeRules) Order(_ context.Context, env *pipeline.Env, plan *pipeline.Plan) (pipeline.Ordering, error) {
	bound := make([][]boundRule, len(c.config.ChangeRuleBindings))
	for i, binding := range c.config.ChangeRuleBindings {
		for _, text := range binding.Rules {
			rule, err := config.ParseChangeRule(text)
			if err != nil {
				return pipeline.Ordering{}, pipeline.Finding{Severity: pipeline.Error, At: binding.Origin, Message: err.Error()}
			}
			bound[i] = append(bound[i], boundRule{rule, text})
		}
	}
	b := ruleBuilder{env: env, ordering: pipeline.Ordering{Groups: map[string][]pipeline.ID{}}}
	for _, change := range plan.Changes {
		obj := change.Object()
		if change.Op == pipeline.Noop || obj == nil {
			continue
		}
		b.addAnnotations(change)
		for _, binding := range c.config.ChangeGroupBindings {
			if binding.Matches(obj) {
				b.join(change, binding.Group, binding.Origin)
			}
		}
		for i, binding := range c.config.ChangeRuleBindings {
			if !binding.Matches(obj) {
				continue
			}
			for _, rule := range bound[i] {
				b.addRule(change, rule, pipeline.Edge{Origin: binding.Origin, Optional: binding.IgnoreIfCyclical, Priority: bindingPriority + i})
			}
		}
	}
	return b.ordering, errors.Join(b.errs...)
}

func (b *ruleBuilder) addAnnotations(change *pipeline.Change) {
	obj := change.Object()
	var keys []string
	for key := range obj.Map("metadata", "annotations") {
		if marks.HasKey(key, marks.ChangeGroup) || marks.HasKey(key, marks.ChangeRule) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	for _, key := range keys {
		text, _ := obj.Annotation(key)
		// The object's own line: finding each annotation's would parse its file again.
		origin := pipeline.Origin{Kind: pipeline.FromRule, Name: annotationOrigin + key, File: obj.Source().File, Line: obj.Source().Line}
		if marks.HasKey(key, marks.ChangeGroup) {
			b.join(change, text, origin)
		} else if rule, err := config.ParseChangeRule(text); err != nil {
			b.complain(change, origin, err)
		} else {
			b.addRule(change, boundRule{rule, text}, pipeline.Edge{Origin: origin})
		}
	}
}

func (b *ruleBuilder) join(change *pipeline.Change, pattern string, origin pipeline.Origin) {
	if name, ok := b.groupName(change, pattern, origin); ok {
		group := groupOf(name, change.Op == pipeline.Delete)
		b.ordering.Groups[group] = append(b.ordering.Groups[group], change.ID)
	}
}

// addRule completes and adds edge, if the rule is about what the change does.
func (b *ruleBuilder) addRule(change *pipeline.Change, rule boundRule, edge pipeline.Edge) {
	if rule.Deletes != (change.Op == pipeline.Delete) {
		return
	}
	name, ok := b.groupName(change, rule.Group, edge.Origin)
	if !ok {
		return
	}
	edge.Why = rule.text
	if name != rule.Group {
		edge.Why = strings.Replace(rule.text, rule.Group, name, 1)
	}
	edge.First, edge.Then = pipeline.Node{Group: groupOf(name, rule.GroupDeletes)}, pipeline.Node{ID: change.ID}
	if rule.Before {
		edge.First, edge.Then = edge.Then, edge.First
	}
	b.ordering.Edges = append(b.ordering.Edges, edge)
}

// groupOf names the members of a change group that are upserted, or deleted.
func groupOf(name string, deletes bool) string {
	if deletes {
		return "deleting " + name
	}
	return "upserting " + name
}

func (b *ruleBuilder) groupName(change *pipeline.Change, pattern string, origin pipeline.Origin) (string, bool) {
	if origin.Kind == pipeline.FromBuiltin {
		name, empty := config.FillPlaceholders(pattern, change.Object())
		return name, empty == ""
	}
	name, err := config.GroupName(pattern, change.Object())
	if err != nil {
		b.complain(change, origin, err)
	}
	return name, err == nil
}

// complain fails the plan, but only warns of an object in the cluster: there is no
// file to mend, and it must remain possible to delete it.
func (b *ruleBuilder) complain(change *pipeline.Change, origin pipeline.Origin, err error) {
	finding := pipeline.Finding{Severity: pipeline.Error, ID: change.ID, At: origin, Message: err.Error()}
	if key, isAnnotation := strings.CutPrefix(origin.Name, annotationOrigin); isAnnotation {
		finding = change.Object().Finding(pipeline.Error, marks.Annotation(key), key+": "+err.Error())
	}
	if change.Op != pipeline.Delete {
		b.errs = append(b.errs, finding)
		return
	}
	finding.Severity = pipeline.Warning
	finding.Message += "; it is ignored"
	b.env.Report(finding)
}

package order

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"davit.dev/davit/builtin/internal/config"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/marks/warning"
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

type ruleBuilder struct {
	env      *pipeline.Env
	ordering pipeline.Ordering
	errs     []error
}

func (c changeRules) Order(_ context.Context, env *pipeline.Env, plan *pipeline.Plan) (pipeline.Ordering, error) {
	// The rules of a binding are parsed once for all objects.
	bound := make([][]config.ChangeRule, len(c.config.ChangeRuleBindings))
	for i, binding := range c.config.ChangeRuleBindings {
		for _, text := range binding.Rules {
			rule, err := config.ParseChangeRule(text)
			if err != nil {
				return pipeline.Ordering{}, pipeline.Finding{Severity: pipeline.Error, At: binding.Origin, Message: err.Error()}
			}
			bound[i] = append(bound[i], rule)
		}
	}
	b := ruleBuilder{env: env, ordering: pipeline.Ordering{Groups: map[string][]pipeline.ID{}}}
	changes := slices.DeleteFunc(slices.Clone(plan.Changes), func(change *pipeline.Change) bool {
		return change.Op == pipeline.Noop || change.Object() == nil
	})
	// Groups come first, since most default rules name one that is empty, and need no edge.
	for _, change := range changes {
		for text, origin := range annotations(change.Object(), marks.ChangeGroup) {
			b.join(change, text, origin)
		}
		for _, binding := range c.config.ChangeGroupBindings {
			if binding.Matches(change.Object()) {
				b.join(change, binding.Group, binding.Origin)
			}
		}
	}
	for _, change := range changes {
		b.addAnnotatedRules(change)
		for i, binding := range c.config.ChangeRuleBindings {
			if !binding.Matches(change.Object()) {
				continue
			}
			for _, rule := range bound[i] {
				b.addRule(change, rule, pipeline.Edge{Origin: binding.Origin, Optional: binding.IgnoreIfCyclical, Priority: bindingPriority + i})
			}
		}
	}
	return b.ordering, errors.Join(b.errs...)
}

// annotations yields the values of the annotation base, alone or with a suffix.
func annotations(obj *pipeline.Object, base string) iter.Seq2[string, pipeline.Origin] {
	return func(yield func(string, pipeline.Origin) bool) {
		var keys []string
		for key := range obj.Map("metadata", "annotations") {
			if marks.HasKey(key, base) {
				keys = append(keys, key)
			}
		}
		slices.Sort(keys)
		for _, key := range keys {
			text, _ := obj.Annotation(key)
			// The object's own line: finding each annotation's would parse its file again.
			if !yield(text, pipeline.Origin{Kind: pipeline.FromRule, Name: annotationOrigin + key, File: obj.Source().File, Line: obj.Source().Line}) {
				return
			}
		}
	}
}

func (b *ruleBuilder) addAnnotatedRules(change *pipeline.Change) {
	for text, origin := range annotations(change.Object(), marks.ChangeRule) {
		if rule, err := config.ParseChangeRule(text); err != nil {
			b.complain(change, origin, err)
		} else {
			b.addRule(change, rule, pipeline.Edge{Origin: origin})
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
func (b *ruleBuilder) addRule(change *pipeline.Change, rule config.ChangeRule, edge pipeline.Edge) {
	if rule.Deletes != (change.Op == pipeline.Delete) {
		return
	}
	name, ok := b.groupName(change, rule.Group, edge.Origin)
	group := groupOf(name, rule.GroupDeletes)
	if !ok || len(b.ordering.Groups[group]) == 0 {
		return
	}
	edge.Why = rule.Text
	if name != rule.Group {
		edge.Why = strings.Replace(rule.Text, rule.Group, name, 1)
	}
	edge.First, edge.Then = pipeline.Node{Group: group}, pipeline.Node{ID: change.ID}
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
	finding.Severity, finding.Code = pipeline.Warning, string(warning.IneffectiveRule)
	finding.Message += "; it is ignored"
	b.env.Report(finding)
}

package handback

import (
	"context"
	"maps"
	"slices"

	"davit.dev/davit/builtin/internal/config"
	"davit.dev/davit/builtin/internal/labels"
	"davit.dev/davit/builtin/internal/version"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

var (
	byKappLabels   = pipeline.Origin{Kind: pipeline.FromBuiltin, Name: "kapp's labels"}
	byKappVersions = pipeline.Origin{Kind: pipeline.FromBuiltin, Name: "kapp's versioning"}
	byHandBack     = pipeline.Origin{Kind: pipeline.FromBuiltin, Name: "hand-back"}
)

// kappPipeline prepares manifests as kapp does for an app that has not changed.
func kappPipeline(rules *config.Config, skipDefaultScoping bool) pipeline.Pipeline {
	return pipeline.Pipeline{
		Prepare: []pipeline.Transformer{labeller{byKappLabels, rules, skipDefaultScoping}, stoppedClock{byHandBack}},
		Version: versioner{byKappVersions, rules},
		Diff:    noDiff{byHandBack},
	}
}

type labeller struct {
	pipeline.Origin
	rules              *config.Config
	skipDefaultScoping bool
}

// Transform adds labels wherever the rules say. kapp does not look at the live
// object for that.
func (k labeller) Transform(_ context.Context, env *pipeline.Env, objects []*pipeline.Object) ([]*pipeline.Object, error) {
	for i, obj := range objects {
		scope := map[string]any{env.App.LabelKey: env.App.LabelValue}
		ownership := maps.Clone(scope)
		ownership[marks.Association] = marks.AssociationOf(obj.ID())
		for key, value := range k.rules.AdditionalLabels {
			ownership[key] = value
		}
		for _, rule := range k.rules.OwnershipLabelRules {
			if rule.Matches(obj) {
				obj = addLabels(obj, labels.Places(rule.Path, obj), ownership)
			}
		}
		for _, rule := range k.rules.LabelScopingRules {
			if rule.Matches(obj) && (!rule.MarkedDefault || !k.skipDefaultScoping) {
				places := slices.DeleteFunc(rule.Path.Find(obj.Tree()), func(place pipeline.Path) bool { return obj.Map(place...) == nil })
				obj = addLabels(obj, places, scope)
			}
		}
		objects[i] = obj
	}
	return objects, nil
}

func addLabels(obj *pipeline.Object, places []pipeline.Path, labels map[string]any) *pipeline.Object {
	for _, place := range places {
		for key, value := range labels {
			obj = obj.With(place.Child(key), value)
		}
	}
	return obj
}

// noDiff decides nothing: only the manifests of its pipeline are of interest.
type noDiff struct{ pipeline.Origin }

func (noDiff) Diff(_ context.Context, _ *pipeline.Env, changes []*pipeline.Change) error {
	for _, change := range changes {
		change.Op, change.Wait = pipeline.Noop, pipeline.WaitNone
	}
	return nil
}

// stoppedClock gives manifests the nonce and renewal time of their live objects.
// Those change at a deploy by either tool, so they are no difference between the two.
type stoppedClock struct{ pipeline.Origin }

func (stoppedClock) Transform(_ context.Context, env *pipeline.Env, objects []*pipeline.Object) ([]*pipeline.Object, error) {
	index := version.NewIndex(env)
	for i, obj := range objects {
		live := index.Current(obj)
		for trigger, key := range map[string]string{marks.Nonce: marks.Nonce, marks.RenewDuration: marks.LastRenewed} {
			if live == nil || !obj.HasAnnotation(trigger) {
				continue
			}
			if value, ok := live.Annotation(key); ok {
				obj = obj.With(marks.Annotation(key), value)
			} else {
				obj = obj.Without(marks.Annotation(key))
			}
		}
		objects[i] = obj
	}
	return objects, nil
}

package handback

import (
	"context"
	"fmt"
	"slices"

	"davit.dev/davit/builtin/internal/config"
	"davit.dev/davit/builtin/internal/kappmarks"
	"davit.dev/davit/builtin/internal/rebase"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// A marker computes kapp's annotations under the rules of one app.
type marker struct {
	rules    *config.Config
	rebasers []pipeline.Rebaser
}

func newMarker(rules *config.Config) marker {
	return marker{rules, slices.Concat(rebase.KappDefaults(rules), rebase.User(rules))}
}

// annotations returns what kapp would have left on live after applying manifest.
func (m marker) annotations(ctx context.Context, manifest, live *pipeline.Object) (map[string]string, error) {
	manifest, live = m.compared(manifest, live)
	rebased, err := m.rebased(ctx, manifest, live)
	if err != nil {
		return nil, err
	}
	original, err := kappmarks.Original(manifest.Tree())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", live.ID(), err)
	}
	hash, err := kappmarks.Hash(live.Tree(), rebased.Tree())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", live.ID(), err)
	}
	return map[string]string{marks.Original: original, marks.OriginalHash: hash}, nil
}

// compared returns the two objects without what kapp leaves out of its hash.
func (m marker) compared(manifest, live *pipeline.Object) (_, _ *pipeline.Object) {
	return exclude(unmarked(manifest), m.rules.ExistingExclusions),
		exclude(exclude(unmarked(live), m.rules.ExistingExclusions), m.rules.LastAppliedExclusions)
}

// rebased runs the rules that kapp has too, and nothing that only davit keeps.
func (m marker) rebased(ctx context.Context, manifest, live *pipeline.Object) (*pipeline.Object, error) {
	desired := manifest
	for _, stage := range m.rebasers {
		result, err := stage.Rebase(ctx, &pipeline.Env{}, []pipeline.Pair{{Manifest: manifest, Desired: desired, Live: live}})
		if err != nil {
			return nil, err
		}
		desired = result[0]
	}
	return desired, nil
}

func unmarked(obj *pipeline.Object) *pipeline.Object {
	return obj.WithTree(kappmarks.Unmarked(obj.Tree()))
}

// exclude ignores the rules' matchers, because kapp does.
func exclude(obj *pipeline.Object, rules []config.PathRule) *pipeline.Object {
	for _, rule := range rules {
		for _, path := range slices.Backward(rule.Path.Find(obj.Tree())) {
			obj = obj.Without(path)
		}
	}
	return obj
}

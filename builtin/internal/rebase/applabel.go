package rebase

import (
	"context"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/pipeline"
)

// appLabel warns when the user's rules, taken together, leave an object without the
// label that tracks it. It does not put the label back: under kapp such rules are a
// way to leave someone else's object alone, which would then get pruned.
type appLabel struct{ pipeline.Origin }

func (appLabel) Rebase(_ context.Context, env *pipeline.Env, pairs []pipeline.Pair) ([]*pipeline.Object, error) {
	unchanged := make([]*pipeline.Object, len(pairs))
	for i, pair := range pairs {
		obj := pair.Desired
		unchanged[i] = obj
		if env.App.Labels(pair.Manifest) && !env.App.Labels(obj) && !obj.HasAnnotation(marks.Noop) {
			env.Report(warning.IneffectiveRule.At(obj, pipeline.Path{"metadata", "labels", env.App.LabelKey},
				"this leaves it without the app's label, so it is no part of the app and will not be pruned or deleted: let the rule name only the labels that it is for"))
		}
	}
	return unchanged, nil
}

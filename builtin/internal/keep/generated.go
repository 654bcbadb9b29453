package keep

import (
	"context"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// generated keeps the live value of each key that builtin:generate fills. In a deploy the plugin
// does so itself, but a revision holds the value of its day, which may have been rotated since.
type generated struct{ pipeline.Origin }

func (generated) Rebase(_ context.Context, env *pipeline.Env, pairs []pipeline.Pair) ([]*pipeline.Object, error) {
	rebased := make([]*pipeline.Object, len(pairs))
	for i, pair := range pairs {
		rebased[i] = pair.Desired
		if env.Operation != "rollback" && env.Operation != "drift" || !pair.Desired.ID().Is("", "Secret") {
			continue
		}
		for _, key := range marks.GeneratedKeys(pair.Desired.Text("metadata", "annotations", marks.Generate)) {
			if value := pair.Live.Text("data", key); value != "" && pair.Desired.Text("data", key) != "" {
				rebased[i] = rebased[i].With(pipeline.Path{"data", key}, value)
			}
		}
	}
	return rebased, nil
}

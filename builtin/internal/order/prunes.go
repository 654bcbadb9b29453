package order

import (
	"context"

	"davit.dev/davit/pipeline"
)

// prunes keeps what works until what replaces it is ready.
type prunes struct {
	pipeline.Origin
	first bool
}

func (p prunes) Order(_ context.Context, _ *pipeline.Env, plan *pipeline.Plan) (pipeline.Ordering, error) {
	const upserts, deletes = "all upserts", "all prunes"
	groups := map[string][]pipeline.ID{}
	for _, change := range plan.Changes {
		switch {
		case change.Op == pipeline.Delete:
			groups[deletes] = append(groups[deletes], change.ID)
		// When a failed deploy is run again, what never became ready is unchanged.
		case change.Op.IsUpsert(), change.Wait == pipeline.WaitReconcile && !p.first:
			groups[upserts] = append(groups[upserts], change.ID)
		}
	}
	if len(groups) < 2 {
		return pipeline.Ordering{}, nil
	}
	edge := pipeline.Edge{
		First: pipeline.Node{Group: upserts}, Then: pipeline.Node{Group: deletes},
		Why: "prunes come after the upserts are ready", Optional: true, Priority: prunePriority,
	}
	if p.first {
		edge.First, edge.Then, edge.Why = edge.Then, edge.First, "--prune-first"
	}
	return pipeline.Ordering{Groups: groups, Edges: []pipeline.Edge{edge}, AwaitsUnchanged: true}, nil
}

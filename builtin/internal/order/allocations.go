package order

import (
	"context"
	"slices"

	"davit.dev/davit/builtin/internal/allocated"
	"davit.dev/davit/pipeline"
)

// allocations lets a Service give up a node port or cluster IP before another one
// asks for it.
type allocations struct{ pipeline.Origin }

func (allocations) Order(_ context.Context, _ *pipeline.Env, plan *pipeline.Plan) (pipeline.Ordering, error) {
	var ordering pipeline.Ordering
	releasers := map[allocated.Value]pipeline.ID{}
	for _, change := range plan.Changes {
		if change.Op != pipeline.Delete && change.Op != pipeline.Update {
			continue
		}
		for _, held := range allocated.In(change.Live) {
			if !allocated.Holds(change.Desired, held.Value) {
				releasers[held.Value] = change.ID
			}
		}
	}
	for _, change := range plan.Changes {
		if !change.Op.IsUpsert() {
			continue
		}
		var awaited []allocated.Value // a Service may name one twice
		for _, wanted := range allocated.In(change.Desired) {
			if holder, ok := releasers[wanted.Value]; ok && !slices.Contains(awaited, wanted.Value) {
				ordering.Edges = append(ordering.Edges, optional(holder, change.ID, allocationPriority, "it holds "+wanted.Value.String()))
				awaited = append(awaited, wanted.Value)
			}
		}
	}
	return ordering, nil
}

package order

import (
	"context"
	"fmt"
	"slices"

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

// allocations lets a Service give up a node port or cluster IP before another one
// asks for it.
type allocations struct{ pipeline.Origin }

func (allocations) Order(_ context.Context, _ *pipeline.Env, plan *pipeline.Plan) (pipeline.Ordering, error) {
	var ordering pipeline.Ordering
	releasers := map[string]pipeline.ID{}
	for _, change := range plan.Changes {
		if change.ID.Is("", "Service") && (change.Op == pipeline.Delete || change.Op == pipeline.Update) {
			kept := allocated(change.Desired)
			for _, held := range allocated(change.Live) {
				if !slices.Contains(kept, held) {
					releasers[held] = change.ID
				}
			}
		}
	}
	for _, change := range plan.Changes {
		if !change.ID.Is("", "Service") || !change.Op.IsUpsert() {
			continue
		}
		for _, wanted := range allocated(change.Desired) {
			if holder, ok := releasers[wanted]; ok {
				ordering.Edges = append(ordering.Edges, optional(holder, change.ID, allocationPriority, "it holds "+wanted))
			}
		}
	}
	return ordering, nil
}

// allocated lists what only one Service in a cluster can have.
func allocated(service *pipeline.Object) []string {
	var held []string
	paths := []pipeline.Path{{"spec", "healthCheckNodePort"}}
	for i := range service.List("spec", "ports") {
		paths = append(paths, pipeline.Path{"spec", "ports", i, "nodePort"})
	}
	for _, path := range paths {
		if port, _ := service.Int(path...); port != 0 {
			held = append(held, fmt.Sprint("node port ", port))
		}
	}
	for _, item := range append([]any{service.Text("spec", "clusterIP")}, service.List("spec", "clusterIPs")...) {
		if address, _ := item.(string); address != "" && address != "None" {
			held = append(held, "cluster IP "+address)
		}
	}
	slices.Sort(held)
	return slices.Compact(held)
}

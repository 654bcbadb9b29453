package order

import (
	"context"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// teardown deletes custom resources while the operator that must let go of them still runs, and workloads while they still have their rights.
type teardown struct{ pipeline.Origin }

func (teardown) Order(_ context.Context, _ *pipeline.Env, plan *pipeline.Plan) (pipeline.Ordering, error) {
	const custom, workloads, rights = "deleting custom resources", "deleting workloads", "deleting accounts and RBAC"
	groups := map[string][]pipeline.ID{}
	for _, change := range plan.Changes {
		switch id := change.ID; {
		case !change.Deletes() || change.Live.HasAnnotation(marks.DisableChangeRules):
		case id.IsCustom():
			groups[custom] = append(groups[custom], id)
		case kinds.IsWorkload(id):
			groups[workloads] = append(groups[workloads], id)
		case id.Group == kinds.RBACGroup || id.Is("", "ServiceAccount"):
			groups[rights] = append(groups[rights], id)
		}
	}
	edge := func(first, then, why string) pipeline.Edge {
		return pipeline.Edge{First: pipeline.Node{Group: first}, Then: pipeline.Node{Group: then}, Why: why, Optional: true, Priority: referencePriority}
	}
	const operated = "its operator may have to remove a finalizer"
	return pipeline.Ordering{Groups: groups, Edges: []pipeline.Edge{
		edge(custom, workloads, operated), edge(custom, rights, operated), edge(workloads, rights, "its pods may need their rights to shut down"),
	}}, nil
}

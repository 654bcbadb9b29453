package order

import (
	"context"

	"davit.dev/davit/pipeline"
)

// aggregates deletes an aggregated ClusterRole before the roles that it may be made of.
// When one of those goes, the controller writes the aggregate with a server-side apply,
// which creates it again, without the app's label, if it has just been deleted.
type aggregates struct{ pipeline.Origin }

func (aggregates) Order(_ context.Context, _ *pipeline.Env, plan *pipeline.Plan) (pipeline.Ordering, error) {
	const wholes, parts = "aggregated ClusterRoles", "other ClusterRoles"
	groups := map[string][]pipeline.ID{}
	for _, change := range plan.Changes {
		if change.Op != pipeline.Delete || !change.ID.Is("rbac.authorization.k8s.io", "ClusterRole") {
			continue
		}
		group := parts
		if change.Live.Map("aggregationRule") != nil {
			group = wholes
		}
		groups[group] = append(groups[group], change.ID)
	}
	return pipeline.Ordering{Groups: groups, Edges: []pipeline.Edge{{
		First: pipeline.Node{Group: wholes}, Then: pipeline.Node{Group: parts},
		Why: "else the cluster may create the aggregated role again", Optional: true, Priority: referencePriority,
	}}}, nil
}

package order

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// prunes keeps what works until what replaces it is ready.
func prunes(plan *pipeline.Plan, first bool) pipeline.Ordering {
	const upserts, deletes = "all upserts", "all prunes"
	groups := map[string][]pipeline.ID{}
	for _, change := range plan.Changes {
		switch {
		case change.Op == pipeline.Delete:
			groups[deletes] = append(groups[deletes], change.ID)
		// When a failed deploy is run again, what never became ready is unchanged.
		case change.Op.IsUpsert(), change.Wait == pipeline.WaitReconcile && !first:
			groups[upserts] = append(groups[upserts], change.ID)
		}
	}
	if len(groups) < 2 {
		return pipeline.Ordering{}
	}
	edge := optionalGroups(upserts, deletes, prunePriority, "prunes come after the upserts are ready")
	if first {
		edge = optionalGroups(deletes, upserts, prunePriority, "--prune-first")
	}
	return pipeline.Ordering{Groups: groups, Edges: []pipeline.Edge{edge}, AwaitsUnchanged: true}
}

// teardown deletes custom resources while the operator that must let go of them still runs, and workloads while they still have their rights.
func teardown(plan *pipeline.Plan) pipeline.Ordering {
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
	const operated = "its operator may have to remove a finalizer"
	return pipeline.Ordering{Groups: groups, Edges: []pipeline.Edge{
		optionalGroups(custom, workloads, referencePriority, operated),
		optionalGroups(custom, rights, referencePriority, operated),
		optionalGroups(workloads, rights, referencePriority, "its pods may need their rights to shut down"),
	}}
}

// aggregates deletes an aggregated ClusterRole before the roles that it may be made of.
// When one of those goes, the controller writes the aggregate with a server-side apply,
// which creates it again, without the app's label, if it has just been deleted.
func aggregates(plan *pipeline.Plan) pipeline.Ordering {
	const wholes, parts = "aggregated ClusterRoles", "other ClusterRoles"
	groups := map[string][]pipeline.ID{}
	for _, change := range plan.Changes {
		if change.Op != pipeline.Delete || !change.ID.Is(kinds.RBACGroup, "ClusterRole") {
			continue
		}
		group := parts
		if change.Live.Map("aggregationRule") != nil {
			group = wholes
		}
		groups[group] = append(groups[group], change.ID)
	}
	edge := optionalGroups(wholes, parts, referencePriority, "else the cluster may create the aggregated role again")
	return pipeline.Ordering{Groups: groups, Edges: []pipeline.Edge{edge}}
}

// retiredVersions prunes a custom resource before its CRD stops serving the
// version that it was read in. Afterwards a delete would find nothing there, and
// the object would stay.
func retiredVersions(plan *pipeline.Plan) pipeline.Ordering {
	definitions := map[schema.GroupKind]*pipeline.Object{}
	for _, change := range plan.Changes {
		if change.Op == pipeline.Update && kinds.IsCRD(change.ID) {
			definitions[kinds.DefinedBy(change.Desired)] = change.Desired
		}
	}
	var ordering pipeline.Ordering
	for _, change := range plan.Changes {
		crd := definitions[kinds.Of(change.ID)]
		if crd != nil && change.Op == pipeline.Delete && !serves(crd, change.Live.APIVersion()) {
			ordering.Edges = append(ordering.Edges, optional(change.ID, crd.ID(), allocationPriority, "it stops serving "+change.Live.APIVersion()))
		}
	}
	return ordering
}

func serves(crd *pipeline.Object, apiVersion string) bool {
	for i := range crd.List("spec", "versions") {
		served, _ := crd.Get("spec", "versions", i, "served")
		if served == true && apiVersion == crd.Text("spec", "group")+"/"+crd.Text("spec", "versions", i, "name") {
			return true
		}
	}
	return false
}

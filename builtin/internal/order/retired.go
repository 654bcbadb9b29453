package order

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/pipeline"
)

// retiredVersions prunes a custom resource before its CRD stops serving the
// version that it was read in. Afterwards a delete would find nothing there, and
// the object would stay.
type retiredVersions struct{ pipeline.Origin }

func (retiredVersions) Order(_ context.Context, _ *pipeline.Env, plan *pipeline.Plan) (pipeline.Ordering, error) {
	definitions := map[schema.GroupKind]*pipeline.Object{}
	for _, change := range plan.Changes {
		if change.Op == pipeline.Update && kinds.IsCRD(change.ID) {
			definitions[kinds.DefinedBy(change.Desired)] = change.Desired
		}
	}
	var ordering pipeline.Ordering
	for _, change := range plan.Changes {
		crd := definitions[schema.GroupKind{Group: change.ID.Group, Kind: change.ID.Kind}]
		if crd != nil && change.Op == pipeline.Delete && !serves(crd, change.Live.APIVersion()) {
			ordering.Edges = append(ordering.Edges, optional(change.ID, crd.ID(), allocationPriority, "it stops serving "+change.Live.APIVersion()))
		}
	}
	return ordering, nil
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

package plan

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/engine/internal/cluster"
	"davit.dev/davit/engine/internal/guard"
	"davit.dev/davit/engine/internal/state/revision"
	"davit.dev/davit/pipeline"
)

// Reads is all that a step can learn besides its arguments.
type Reads struct {
	Cluster Cluster
	Past    Past
}

// Cluster is the cluster as the steps read it. A *cluster.View is one, and documents the methods.
type Cluster interface {
	pipeline.Cluster
	guard.Cluster
	Resolve(ctx context.Context, manifests, expected []*pipeline.Object, to cluster.Placement) ([]*pipeline.Object, error)
	Snapshot(context.Context, cluster.SnapshotScope) (*cluster.Snapshot, error)
	LookUp(context.Context, cluster.Lookup) (found, skipped []*pipeline.Object, err error)
	Deletable(*pipeline.Object) bool
	FailedStores() []schema.GroupVersion
}

// Past is what an app's revisions say. A *state.Past is one, and documents the methods.
type Past interface {
	Newest() (header *revision.Header, current bool)
	Content(context.Context) (*revision.Content, error)
	LastDeployed(context.Context, pipeline.ID) (manifests []*pipeline.Object, certain bool)
	EverDeployed(context.Context, pipeline.ID) *pipeline.Object
	Err() error
}

// env returns what stages know, and the collector of what they report.
func (r Reads) env(intent Intent, live map[pipeline.ID]*pipeline.Object) (*pipeline.Env, *collector) {
	found := &collector{}
	return &pipeline.Env{
		App: intent.identity(), Operation: intent.Operation.Name, Partial: intent.partial(), Namespace: intent.namespace(),
		Cluster: r.Cluster, Live: live, LastDeployed: r.Past.LastDeployed, Now: intent.Now,
		OnFinding: func(finding pipeline.Finding) { found.add(finding) },
	}, found
}

func idsOf(lists ...[]*pipeline.Object) map[pipeline.ID]bool {
	objects := slices.Concat(lists...)
	ids := make(map[pipeline.ID]bool, len(objects))
	for _, obj := range objects {
		ids[obj.ID()] = true
	}
	return ids
}

// filter returns the items that pass, in a slice of their own.
func filter[T any](items []T, passes func(T) bool) (passed []T) {
	for _, item := range items {
		if passes(item) {
			passed = append(passed, item)
		}
	}
	return passed
}

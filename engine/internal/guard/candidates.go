package guard

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// fallout is what the cluster may delete because of some changes.
type fallout struct {
	candidates
	causes []*pipeline.Change
	// cascade tells which of the candidates do go. It may be nil if there are none.
	cascade *Cascade
}

// candidates are objects that may go because of changes to others.
type candidates struct {
	// objects may have only their metadata.
	objects []*pipeline.Object
	// unseen has a loss for each change behind which the user may not look: that is not taken to be empty.
	unseen []Loss
}

// moment is when the guards look.
type moment int

const (
	whenPlanned moment = iota
	beforeDelete
)

// falloutOf looks into the Namespaces and CRDs that some of a plan's changes delete, and for the dependents of all.
func falloutOf(ctx context.Context, cluster Cluster, in Input, changes []*pipeline.Change, at moment) (fallout, error) {
	found := fallout{causes: filter(changes, takesOthers)}
	if len(found.causes) == 0 {
		return found, nil
	}
	owners := map[string][]*pipeline.Change{} // by the namespace to search
	for _, change := range found.causes {
		// With the data guard off, only a protected object matters. What a controller makes need not have the app's label.
		hasController := change.ID.IsCustom() || change.ID.Is("apps", "StatefulSet")
		if marks.IsTerminating(change.Live) || !in.Limits.guardsData() && !hasController {
			continue
		}
		owners[change.ID.Namespace] = append(owners[change.ID.Namespace], change)
		if !kinds.HoldsObjects(change.ID) {
			continue
		}
		held, unlisted, err := cluster.ContentsOf(ctx, change.Live, in.mayBeDown)
		if err != nil {
			return found, err
		}
		found.objects = append(found.objects, held...)
		if len(unlisted) > 0 && in.Limits.DeleteContents { // else the plan is refused for them already
			reason := "data may be among the kinds that cannot be listed: " + Some(unlisted)
			found.unseen = append(found.unseen, Loss{ID: change.ID, Reason: reason})
		}
		if kinds.IsCRD(change.ID) { // The one search of the cluster serves its objects too.
			for _, obj := range held {
				owners[""] = append(owners[""], &pipeline.Change{ID: obj.ID(), Op: pipeline.Delete, Live: obj})
			}
		}
	}
	searches, err := forEach(ctx, slices.Sorted(maps.Keys(owners)), func(ctx context.Context, namespace string) ([]candidates, error) {
		here, err := dependentsOf(ctx, cluster, in, namespace, owners[namespace], at)
		return []candidates{here}, err
	})
	if err != nil {
		return found, err
	}
	for _, here := range searches {
		found.objects = append(found.objects, here.objects...)
		found.unseen = append(found.unseen, here.unseen...)
	}
	if at == beforeDelete && !found.mayTakeAny() { // A cascade costs as much as the app is large, and each delete asks.
		found.objects = nil
		return found, nil
	}
	found.cascade = newCascade(cluster, in, found.causes)
	err = found.cascade.learn(ctx, found.objects)
	if at == whenPlanned {
		found.objects = slices.Concat(in.Objects, found.objects)
	}
	return found, err
}

// dependentsOf lists what may hold data and belong to some owners, in one namespace or in the whole cluster.
//
// Each custom kind takes a request. So all of them are listed for a custom resource, whose operator may make
// any, but for a built-in object only when its delete is planned, and not for the hooks that every deploy runs.
func dependentsOf(ctx context.Context, cluster Cluster, in Input, namespace string, owners []*pipeline.Change, at moment) (candidates, error) {
	groups := map[string]bool{}
	var operated, planned bool
	for _, owner := range owners {
		groups[owner.ID.Group] = true
		operated = operated || owner.ID.IsCustom()
		planned = planned || at == whenPlanned && owner.Hook == ""
	}
	isLikely := func(id pipeline.ID) bool {
		return kinds.IsNamespace(id) || kinds.MayHoldData(id) && (!id.IsCustom() || groups[id.Group] || kinds.IsSnapshot(id))
	}
	everyKind := in.Limits.guardsData() && (operated || planned)
	objects, gaps, err := cluster.Metadata(ctx, namespace, func(kind schema.GroupKind) bool {
		id := pipeline.ID{Group: kind.Group, Kind: kind.Kind}
		return isLikely(id) || everyKind && (id.IsCustom() || kinds.IsCRD(id))
	})
	found := candidates{objects: objects}
	hidden := map[string]bool{}
	for _, gap := range gaps {
		switch kind := (pipeline.ID{Group: gap.Kind.Group, Kind: gap.Kind.Kind}); {
		case apierrors.IsServiceUnavailable(gap.Err) && in.mayBeDown(kind.Group):
		case !isLikely(kind) && !operated: // A stranger's broken CRD must not stop every prune.
		case !in.Limits.guardsData() && !kinds.IsVolumeClaim(kind):
		case !apierrors.IsForbidden(gap.Err):
			err = fmt.Errorf("list the %s objects that may go with %s: %w", gap.Kind, owners[0].ID, gap.Err)
			if in.Limits.guardsData() {
				err = fmt.Errorf("%w; try again, or erase whatever goes with it by --allow-data-loss %s", err, AllData)
			}
			return found, err
		case kinds.IsVolumeClaim(kind) || kinds.IsSecret(kind):
			hidden[kind.Kind] = true
		}
	}
	// A user who may not look can still prune what is not known to make claims or Secrets.
	for _, owner := range owners {
		if deletesClaims(owner) && hidden["PersistentVolumeClaim"] || owner.ID.IsCustom() && len(hidden) > 0 {
			what := strings.Join(slices.Sorted(maps.Keys(hidden)), " and ")
			reason := "you may not list the " + what + " objects that could go with it; with that right, davit could tell"
			found.unseen = append(found.unseen, Loss{ID: owner.ID, Reason: reason})
		}
	}
	return found, err
}

// mayTakeAny is false if a candidate could go only with an owner, and none has one.
func (f fallout) mayTakeAny() bool {
	return slices.ContainsFunc(f.causes, func(c *pipeline.Change) bool { return kinds.HoldsObjects(c.ID) || deletesClaims(c) }) ||
		slices.ContainsFunc(f.objects, func(obj *pipeline.Object) bool { return len(kinds.Owners(obj)) > 0 })
}

// operatedAbove returns a custom resource among the causes that could be a distant owner of obj, or zero.
func (f fallout) operatedAbove(obj *pipeline.Object) pipeline.ID {
	for _, cause := range f.causes {
		if id := cause.ID; id.IsCustom() && (id.Namespace == "" || id.Namespace == obj.ID().Namespace) {
			return id
		}
	}
	return pipeline.ID{}
}

package guard

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

const deletesData = "deletes-data"

// guardsData reports whether any loss of data would stop the plan.
func (l Limits) guardsData() bool {
	return slices.Contains(l.Refuse, deletesData) || !slices.Contains(l.AllowDataLoss, AllData)
}

// checkData judges what some of a plan's changes erase. Under --refuse deletes-data, nothing allows a loss.
func checkData(ctx context.Context, cluster Cluster, in Input, changes []*pipeline.Change, found fallout) (Verdict, error) {
	along, err := lossesAlong(ctx, cluster, in, found)
	if !in.Limits.guardsData() {
		return Verdict{Notices: allowedAlong(along, err)}, nil
	}
	if err != nil {
		return Verdict{}, err
	}
	losses := append(ownLosses(ctx, in, changes), along...)
	slices.SortStableFunc(losses, func(a, b Loss) int { return a.ID.Compare(b.ID) })
	var verdict Verdict
	for _, loss := range slices.CompactFunc(losses, func(a, b Loss) bool { return a.ID == b.ID }) {
		if slices.Contains(in.Limits.Refuse, deletesData) {
			verdict.Findings = append(verdict.Findings, refusal(loss.ID,
				"this would delete data (%s): to allow that, leave %s out of --refuse", loss.Detail(), deletesData)...)
		} else if !in.Limits.allows(loss) {
			verdict.Losses = append(verdict.Losses, loss)
		}
	}
	return verdict, nil
}

// allowedAlong tells of losses that stop nothing. Nor does a failure to find them.
func allowedAlong(losses []Loss, err error) (notices []string) {
	if err != nil {
		return []string{fmt.Sprintf("Data may go with these objects: %v", err)}
	}
	for _, loss := range losses {
		notices = append(notices, fmt.Sprintf("This erases data in %s: %s.", loss.ID, loss.Detail()))
	}
	slices.Sort(notices)
	return notices
}

// ownLosses returns what changes erase in their own objects.
func ownLosses(ctx context.Context, in Input, changes []*pipeline.Change) (losses []Loss) {
	for _, change := range changes {
		if change.Live == nil || !change.Writes() || marks.IsTerminating(change.Live) {
			continue
		}
		judged := *change
		judged.Replaces = Replaces(change)
		if kinds.DataErasedBy(&judged) == "" {
			continue
		}
		judged.Live = in.withoutCopies(ctx, change.Live)
		if reason := kinds.DataErasedBy(&judged); reason != "" {
			losses = append(losses, Loss{ID: change.ID, Reason: reason})
		}
	}
	return losses
}

// withoutCopies takes out of a Secret the values that are not lost with it, whoever wrote them:
// those that its last manifest has too, and those that another Secret of the plan has, as its next version does.
func (in Input) withoutCopies(ctx context.Context, live *pipeline.Object) *pipeline.Object {
	if !kinds.IsSecret(live.ID()) {
		return live
	}
	copies := []*pipeline.Object{in.lastManifest(ctx, live)}
	for _, change := range in.Changes {
		if kinds.IsSecret(change.ID) && change.ID != live.ID() && change.Manifest != nil && change.Hook == "" {
			if change.Writes() {
				copies = append(copies, change.Desired)
			} else {
				copies = append(copies, change.Live)
			}
		}
	}
	for _, value := range kinds.WrittenValues(live) {
		hasIt := func(other *pipeline.Object) bool {
			return kinds.SecretValue(other, value.Key) == kinds.SecretValue(live, value.Key)
		}
		if slices.ContainsFunc(copies, hasIt) {
			live = live.Without(pipeline.Path{"data", value.Key})
		}
	}
	return live
}

// lossesAlong returns the data that the cluster deletes because of changes to other objects.
func lossesAlong(ctx context.Context, cluster Cluster, in Input, found fallout) ([]Loss, error) {
	if len(found.objects) == 0 {
		return found.unseen, nil
	}
	candidates := map[pipeline.ID]*pipeline.Object{}
	for _, obj := range found.objects {
		if kinds.MayHoldData(obj.ID()) && !in.App.IsState(obj) {
			candidates[obj.ID()] = obj
		}
	}
	for _, change := range filter(in.Changes, ends) { // Those have been judged on their own.
		delete(candidates, change.ID)
	}
	objects := slices.Collect(maps.Values(candidates))
	losses, err := forEach(ctx, objects, func(ctx context.Context, obj *pipeline.Object) ([]Loss, error) {
		f, err := found.cascade.fateOf(ctx, obj, nil)
		cause, doubt := f.cause, ""
		if f.hiddenOwner != (pipeline.ID{}) {
			cause = found.operatedAbove(obj)
			doubt = " (unless its owner " + f.hiddenOwner.String() + " stays, which you may not read)"
		}
		if err != nil || cause == (pipeline.ID{}) {
			return nil, err
		}
		live, err := cluster.Get(ctx, obj.APIVersion(), obj.ID()) // A search gives only metadata.
		switch {
		case apierrors.IsForbidden(err):
			return []Loss{{obj.ID(), cause, "you may not read whether it holds data" + doubt}}, nil
		case err != nil:
			return nil, fmt.Errorf("read %s, which would go with %s: %w", obj.ID(), cause, err)
		case live == nil || kinds.DataIn(live) == "":
			return nil, nil
		}
		if reason := kinds.DataIn(in.withoutCopies(ctx, live)); reason != "" {
			return []Loss{{obj.ID(), cause, reason + doubt}}, nil
		}
		return nil, nil
	})
	return append(losses, found.unseen...), err
}

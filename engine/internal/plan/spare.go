package plan

import (
	"cmp"
	"context"
	"slices"

	"davit.dev/davit/engine/internal/cluster"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// A sparer gives the reason why a live object that a plan would delete must stay, or "".
type sparer func(ctx context.Context, p *Plan, view *cluster.View, live *pipeline.Object) string

var (
	// orphaners make an object leave the app, and stay in the cluster.
	orphaners = []sparer{markedToKeep, controlledByAnother, awaitedByGroup}
	// postponers take a delete out of the plan.
	postponers = []sparer{movedAway}
)

func firstReason(ctx context.Context, p *Plan, view *cluster.View, live *pipeline.Object, sparers []sparer) string {
	for _, rule := range sparers {
		if reason := rule(ctx, p, view, live); reason != "" {
			return reason
		}
	}
	return ""
}

// spare keeps the plan from deleting what is not surplus after all.
func spare(ctx context.Context, p *Plan) error {
	if _, reviewed := p.Op.(*Stored); reviewed {
		return nil
	}
	uses := newUses(p, p.View, false)
	p.Changes = slices.DeleteFunc(slices.Clone(p.Changes), func(change *pipeline.Change) bool {
		if !change.Deletes() {
			return false
		}
		if reason := firstReason(ctx, p, p.View, change.Live, orphaners); reason != "" {
			change.Strategy, change.Reason = pipeline.Orphan, reason
			return false
		}
		reason := cmp.Or(firstReason(ctx, p, p.View, change.Live, postponers), uses.reason(ctx, change.Live))
		if reason != "" {
			p.Left = append(p.Left, Leftover{change.Live, reason})
		}
		return reason != ""
	})
	return nil
}

// lastManifest returns what the files last said about a live object, even if that was never written to it.
func lastManifest(ctx context.Context, p *Plan, live *pipeline.Object) *pipeline.Object {
	if manifests, _ := p.Past.LastDeployed(ctx, marks.ManifestID(live)); len(manifests) > 0 {
		return manifests[0]
	}
	return nil
}

func markedToKeep(ctx context.Context, p *Plan, _ *cluster.View, live *pipeline.Object) string {
	key := marks.KeptBy(live)
	if _, _, isVersion := marks.VersionOf(live); key == "" && (!isVersion || p.Removes()) {
		key = marks.KeptBy(lastManifest(ctx, p, live))
	}
	if key == "" {
		return ""
	}
	return "it has the annotation " + key
}

func controlledByAnother(_ context.Context, p *Plan, _ *cluster.View, live *pipeline.Object) string {
	if p.Removes() || p.App.Selects(live) && !p.App.Owns(live) {
		return ""
	}
	for i, owner := range kinds.Owners(live) {
		written := slices.ContainsFunc(live.Managers(), func(m pipeline.Manager) bool {
			return m.Name == marks.FieldManager && m.Owns(pipeline.Path{"metadata", "ownerReferences", i})
		})
		goes := func(c *pipeline.Change) bool { return c.Deletes() && marks.UID(c.Live) == owner.UID }
		if owner.Controller && !written && !slices.ContainsFunc(p.Changes, goes) {
			return owner.ID.String() + " has come to control it"
		}
	}
	return ""
}

// movedAway recognises the pods and claims of a workload that is now another app's. They keep the old label, which cannot change.
func movedAway(ctx context.Context, p *Plan, view *cluster.View, live *pipeline.Object) string {
	if p.App.Owns(live) || !p.App.Selects(live) {
		return ""
	}
	var makers []*pipeline.Object
	if kinds.IsVolumeClaim(live.ID()) {
		sets, _ := view.List(ctx, "apps/v1", "StatefulSet", live.ID().Namespace, "")
		makers = slices.DeleteFunc(sets, func(set *pipeline.Object) bool { return !kinds.MadeClaim(set, live.ID()) })
	}
	for obj := live; len(kinds.Owners(obj)) > 0 && len(makers) < 4; {
		owner := kinds.Owners(obj)[0]
		if obj, _ = view.Get(ctx, owner.APIVersion, owner.ID); marks.UID(obj) != owner.UID {
			break
		}
		makers = append(makers, obj)
	}
	for _, maker := range makers {
		if kinds.IsWorkload(maker.ID()) && !p.App.Selects(maker) {
			return "it belongs to " + maker.ID().String() + ", which has left the app"
		}
	}
	return ""
}

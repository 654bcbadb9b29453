package plan

import (
	"context"
	"slices"

	"davit.dev/davit/engine/internal/guard"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/pipeline"
)

// handOver takes out the deletes of objects that another app now has a manifest for.
func handOver(b Basis, claimed claims) (kept []*pipeline.Change, left []guard.Leftover) {
	for _, change := range b.Compared.Changes {
		if taker := claimed.taker(b.App, change.ID); change.Op == pipeline.Delete && taker != nil {
			left = append(left, guard.Leftover{Object: change.Live, Reason: "it moves to app '" + taker.App + "'"})
		} else {
			kept = append(kept, change)
		}
	}
	return kept, left
}

// onlyMoves reports whether an app that is installed or deleted is in truth another one under a new name.
// Its install and delete hooks would then run against data that lives on.
func onlyMoves(ctx context.Context, past Past, b Basis, claimed claims) bool {
	var own, moving []*pipeline.Object
	switch {
	case b.Installs():
		for _, change := range b.Compared.Changes {
			if change.Manifest != nil {
				own = append(own, change.Manifest)
			}
			if change.Adopts && hasAppLabel(b.App, change.Live) {
				moving = append(moving, change.Live)
			}
		}
	case b.removes() && len(b.Desired.Hooks) > 0:
		// The revision still tells what the app had if an earlier run, which was cut off, has moved it all.
		last, err := past.Content(ctx)
		if err != nil {
			return false // Its hooks came from there, so it has been read.
		}
		own = filter(last.Objects, func(obj *pipeline.Object) bool { return !b.Request.isHook(obj) })
		moving = filter(own, func(obj *pipeline.Object) bool { return claimed.taker(b.App, obj.ID()) != nil })
	}
	// Apps that have nothing else in common may share a Namespace or a CRD.
	telling := func(obj *pipeline.Object) bool { return !kinds.HoldsObjects(obj.ID()) }
	// A delete hook may take away what any one workload runs on, while an install hook may be for the others.
	isWorkload := func(obj *pipeline.Object) bool { return kinds.IsWorkload(obj.ID()) }
	running := len(filter(moving, isWorkload))
	runsOn := running > 0 && (b.removes() || running == len(filter(own, isWorkload)))
	return runsOn || slices.ContainsFunc(moving, storesData) || 2*len(filter(moving, telling)) > len(filter(own, telling))
}

// movedNotice names the hooks that do not run because the app only moves.
func movedNotice(b Basis, moves bool) []string {
	switch {
	case !moves || !runsHooks(b.Intent):
	case b.removes():
		return []string{"Its delete hooks do not run, since its objects live on in another app."}
	case hasHookFor(b.Desired.Hooks, "-"+opInstall):
		return []string{"This counts as an upgrade, and runs no install hook, since its objects come from another app. " +
			"For an install, deploy it once without those."}
	}
	return nil
}

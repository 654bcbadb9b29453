package plan

import (
	"context"
	"slices"

	"davit.dev/davit/engine/internal/guard"
	"davit.dev/davit/internal/abridge"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/marks/warning"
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

// move is what an app that is installed or deleted has in common with other apps. Its install and delete
// hooks must not run if it is in truth another app under a new name, since its data then lives on.
type move struct {
	// own are its objects, and moving those of them that change hands.
	own, moving []*pipeline.Object
}

func moveOf(ctx context.Context, past Past, b Basis, claimed claims) (m move) {
	// Apps that have nothing else in common may share a Namespace or a CRD.
	telling := func(obj *pipeline.Object) bool { return obj != nil && !kinds.HoldsObjects(obj.ID()) }
	switch {
	case b.Installs():
		for _, change := range b.Compared.Changes {
			if !telling(change.Manifest) {
				continue
			}
			m.own = append(m.own, change.Manifest)
			if change.Adopts && hasAppLabel(b.App, change.Live) {
				m.moving = append(m.moving, change.Live)
			}
		}
	case b.removes() && len(b.Desired.Hooks) > 0:
		// The revision still tells what the app had if an earlier run, which was cut off, has moved it all.
		last, err := past.Content(ctx)
		if err != nil {
			return m // Its hooks came from there, so it has been read.
		}
		m.own = filter(last.Objects, func(obj *pipeline.Object) bool { return telling(obj) && !b.Request.isHook(obj) })
		m.moving = filter(m.own, func(obj *pipeline.Object) bool { return claimed.taker(b.App, obj.ID()) != nil })
	}
	return m
}

func isWorkload(obj *pipeline.Object) bool { return kinds.IsWorkload(obj.ID()) }

// whole reports whether all that makes the app moves: its workloads, or else its data and custom resources,
// or else most of what it has.
func (m move) whole() bool {
	holdsState := func(obj *pipeline.Object) bool { return storesData(obj) || obj.ID().IsCustom() }
	for _, makesTheApp := range []func(*pipeline.Object) bool{isWorkload, holdsState} {
		if core := filter(m.own, makesTheApp); len(core) > 0 {
			moving := idsOf(m.moving)
			return !slices.ContainsFunc(core, func(obj *pipeline.Object) bool { return !moving[obj.ID()] })
		}
	}
	return m.most()
}

func (m move) most() bool { return 2*len(m.moving) > len(m.own) }

// weighty returns the moving objects that a hook may be there to set up or to take away.
func (m move) weighty() []*pipeline.Object {
	found := filter(m.moving, func(obj *pipeline.Object) bool { return isWorkload(obj) || storesData(obj) })
	if len(found) == 0 && m.most() {
		return m.moving
	}
	return found
}

// onlyMoves reports whether the app's install or delete hooks are left out. Where only a part of it moves, to run them
// may be as wrong as not to, so the user has to say.
func (m move) onlyMoves(b Basis) (bool, []pipeline.Finding) {
	if m.whole() {
		return true, nil
	}
	weighty, hooks := m.weighty(), hooksAtStake(b)
	if len(weighty) == 0 || len(hooks) == 0 {
		return false, nil
	}
	if !runsHooks(b.Intent) {
		return true, nil
	}
	format := "its hooks (%s) depend on whether it is new, but it takes %s from another app: " +
		"first deploy it with only the objects that move, or pass --hooks skip"
	if b.removes() {
		format = "its delete hooks (%s) may undo %s, which lives on in another app: pass --hooks skip"
	}
	finding := warning.PartlyMoved.New(format, abridge.Join(hooks, 3), abridge.Join(weighty, 3))
	return false, []pipeline.Finding{warning.Stop(finding, "runs the "+b.Operation.Name+" hooks, also on what has moved")}
}

// hooksAtStake returns the hooks that run, or do not, by whether the app only moves.
func hooksAtStake(b Basis) []*pipeline.Object {
	return filter(b.Desired.Hooks, func(hook *pipeline.Object) bool {
		events := marks.HookOf(hook).Events
		return slices.ContainsFunc([]string{"pre-", "post-"}, func(phase string) bool {
			runsIfMoved := !b.removes() && slices.Contains(events, phase+opUpgrade)
			return slices.Contains(events, phase+b.Operation.Name) != runsIfMoved
		})
	})
}

// movedNotice names the hooks that do not run because the app only moves.
func movedNotice(b Basis, moves bool) []string {
	switch {
	case !moves || !runsHooks(b.Intent) || len(hooksAtStake(b)) == 0:
		return nil
	case b.removes():
		return []string{"Its delete hooks do not run, since its objects live on in another app."}
	}
	return []string{"This counts as an upgrade, and runs no install hook, since its objects come from another app."}
}

package plan

import (
	"context"
	"slices"

	"davit.dev/davit/engine/internal/cluster"
	"davit.dev/davit/engine/internal/state/record"
	"davit.dev/davit/internal/abridge"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/settings"
	"davit.dev/davit/pipeline"
)

// The values of [Selection.MovedHooks].
const (
	MovedHooksRun  = "run"
	MovedHooksSkip = "skip"
)

// move is what an app that is installed or deleted has in common with other apps. Its install and delete
// hooks must not run if it is in truth another app under a new name, since its data then lives on.
type move struct {
	// own are its objects, and moving the live ones of them that change hands, or have.
	own, moving []*pipeline.Object
	// unfinished is set if they come from an app whose own install has not succeeded.
	unfinished bool
}

// onlyMoves reports whether an app's install or delete hooks are left out. Where to run them may be as wrong
// as not to, the user has to say.
func onlyMoves(ctx context.Context, reads Reads, b Basis, claimed claims) (only bool, refusals []pipeline.Finding, err error) {
	var m move
	hooks := hooksAtStake(b)
	switch {
	case len(hooks) == 0:
	case b.Installs():
		m, err = arriving(ctx, reads.Cluster, b)
	case runsHooks(b.Intent):
		m, err = leaving(ctx, reads, b, claimed)
	}
	switch whole := m.whole(); {
	case err != nil, !whole && !m.most() && !slices.ContainsFunc(m.moving, runsOrStores):
		return false, nil, err
	case whole && !m.unfinished:
		return true, nil, nil
	case b.Request.MovedHooks != "" || b.Request.Settings.Hooks == settings.HooksSkip:
		return b.Request.MovedHooks != MovedHooksRun, nil, nil
	}
	named := slices.Concat(filter(m.moving, runsOrStores), filter(m.moving, func(obj *pipeline.Object) bool { return !runsOrStores(obj) }))
	format := "it takes %s from another app, and so may or may not be new to its hooks (%s): " +
		"pass --moved-hooks skip to count it as upgraded, or --moved-hooks run to run its install hooks, also on what it takes"
	if b.removes() {
		format = "it leaves %s to another app, which its delete hooks (%s) may undo: " +
			"pass --moved-hooks skip to leave them out, or --moved-hooks run to run them, also on what lives on"
	}
	return false, []pipeline.Finding{errorFinding(format, abridge.Join(named, 3), abridge.Join(hooks, 3))}, nil
}

// hooksAtStake returns the hooks that run, or do not, by whether the app only moves.
func hooksAtStake(b Basis) []*pipeline.Object {
	if !b.Installs() && !b.removes() {
		return nil
	}
	return filter(b.Desired.Hooks, func(hook *pipeline.Object) bool {
		events := marks.HookOf(hook).Events
		return slices.ContainsFunc([]string{"pre-", "post-"}, func(phase string) bool {
			runsIfMoved := b.Installs() && slices.Contains(events, phase+opUpgrade)
			return slices.Contains(events, phase+b.Operation.Name) != runsIfMoved
		})
	})
}

// arriving returns the move of an app that is installed. It is about all of the app, whatever a filter leaves for later.
func arriving(ctx context.Context, view Cluster, b Basis) (m move, err error) {
	m.own = filter(b.Desired.all(), b.Request.tellsOfTheApp)
	changes := slices.Concat(b.Compared.Changes, b.Compared.Filtered, b.Compared.Held)
	own, compared := idsOf(m.own), plannedManifests(changes)
	var live []*pipeline.Object
	for _, change := range changes {
		if change.Manifest != nil && own[marks.ManifestID(change.Manifest)] {
			live = append(live, change.Live)
		}
	}
	others, _, err := view.LookUp(ctx, cluster.Lookup{Manifests: filter(m.own, func(obj *pipeline.Object) bool { return !compared[obj.ID()] })})
	if err != nil {
		return m, err
	}
	m.moving = filter(append(live, others...), b.isAnotherApps)
	owners, err := ownersOf(ctx, view, b.identity(), m.moving)
	m.unfinished = slices.ContainsFunc(owners, func(owner *record.Record) bool { return owner != nil && !owner.Installed() })
	return m, err
}

// leaving returns the move of an app that is deleted. Its revision tells of what an earlier run has moved or deleted.
func leaving(ctx context.Context, reads Reads, b Basis, claimed claims) (m move, err error) {
	m.own = filter(b.Observed.Objects, func(obj *pipeline.Object) bool { return b.App.Owns(obj) && b.Request.tellsOfTheApp(obj) })
	m.moving = filter(m.own, func(obj *pipeline.Object) bool { return claimed.taker(b.App, obj.ID()) != nil })
	last, err := reads.Past.Content(ctx)
	if err != nil {
		return m, err
	}
	var gone []*pipeline.Object
	for _, obj := range filter(last.Objects, b.Request.tellsOfTheApp) {
		for _, version := range last.Versions[obj.ID().Key()] {
			obj = obj.With(pipeline.Path{"metadata", "name"}, version.Name)
		}
		if b.Observed.Live[obj.ID()] == nil {
			gone = append(gone, obj)
		}
	}
	found, _, err := reads.Cluster.LookUp(ctx, cluster.Lookup{Manifests: gone})
	return move{own: append(m.own, gone...), moving: append(m.moving, filter(found, b.isAnotherApps)...)}, err
}

func (i Intent) isAnotherApps(live *pipeline.Object) bool {
	return hasAppLabel(i.App, live) && !i.App.Selects(live)
}

// tellsOfTheApp leaves out what apps that have nothing else in common may share, and most hooks, which come and go.
func (r Request) tellsOfTheApp(obj *pipeline.Object) bool {
	return !kinds.HoldsObjects(obj.ID()) && !onlyNames(obj) && (!r.isHook(obj) || runsOrStores(obj))
}

func keepsRunning(obj *pipeline.Object) bool {
	return kinds.IsWorkload(obj.ID()) && !runsOnce(obj.ID())
}

// runsOrStores tells what a hook may be there to set up, or to take away.
func runsOrStores(obj *pipeline.Object) bool { return keepsRunning(obj) || storesData(obj) }

// whole reports whether all that makes the app moves: its workloads, or else its data and custom resources,
// or else most of what it has.
func (m move) whole() bool {
	moving := manifestIDs(m.moving)
	holdsState := func(obj *pipeline.Object) bool { return storesData(obj) || obj.ID().IsCustom() }
	for _, makesTheApp := range []func(*pipeline.Object) bool{keepsRunning, holdsState} {
		if core := filter(m.own, makesTheApp); len(core) > 0 {
			return !slices.ContainsFunc(core, func(obj *pipeline.Object) bool { return !moving[marks.ManifestID(obj)] })
		}
	}
	return m.most()
}

func (m move) most() bool { return 2*len(manifestIDs(m.moving)) > len(manifestIDs(m.own)) }

// manifestIDs counts the versions of an object as one.
func manifestIDs(objects []*pipeline.Object) map[pipeline.ID]bool {
	ids := map[pipeline.ID]bool{}
	for _, obj := range objects {
		ids[marks.ManifestID(obj)] = true
	}
	return ids
}

// movedNotice tells of the hooks that do not run because the app only moves.
func movedNotice(b Basis, moves bool) []string {
	switch {
	case !moves:
		return nil
	case b.removes():
		return []string{"Its delete hooks do not run, since its objects live on in another app."}
	}
	return []string{"This counts as an upgrade, and runs no install hook, since its objects come from another app."}
}

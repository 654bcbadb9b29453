package plan

import (
	"context"
	"slices"

	"davit.dev/davit/engine/internal/guard"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/pipeline"
)

// Rows are all that a plan writes and waits for, in their order.
type Rows struct {
	*pipeline.Plan
	// Left lists the objects that stay although they are surplus.
	Left []guard.Leftover
	// Edited are the manifests and hooks in which the plan differs from the newest revision. They are only
	// worked out if no object changes.
	Edited []*pipeline.Object
	// OnlyMoves is set if the app is installed or deleted only because it gets another name.
	OnlyMoves bool
	Notices   []string
	Findings  []pipeline.Finding

	// offered is kept for the apply, when a hook may take the name of what another app gives up.
	offered offers
}

// Basis is what the steps up to the comparison have returned for one app.
type Basis struct {
	Intent
	Desired  Desired
	Observed Observed
	Compared Compared
}

// guardInput returns the app as the guards see it, with the given rows.
func (b Basis) guardInput(past Past, changes []*pipeline.Change, others guard.Others) guard.Input {
	in := guard.Input{
		App: b.App, Limits: b.Request.limits(), Others: others,
		Changes: changes, Filtered: slices.Concat(b.Compared.Filtered, b.Compared.Held),
		Manifests: b.Desired.Manifests, Refs: b.Compared.Refs, Unread: b.Request.Unread, Fresh: b.Request.State.Fresh,
		Objects: b.Observed.Objects, Live: b.Observed.Live, LastDeployed: past.LastDeployed,
		Removal: b.removes(), Partial: b.Compared.Partial, PlainHooks: b.Request.plainHooks(),
	}
	if old := b.Request.Predecessor; old != nil {
		in.Release = old.Name
		in.ReleaseNamespace = old.Namespace
	}
	return in
}

// makeRows takes out of the compared changes the deletes of what must stay, adds the rows that are no manifest's,
// and has the stages check and order them all.
func makeRows(ctx context.Context, reads Reads, b Basis, offered offers, claimed claims) (rows Rows, err error) {
	if b.Operation.Reviewed != nil {
		return reviewedRows(ctx, reads, b, offered)
	}
	rows.offered = offered
	changes, moved := handOver(b, claimed)
	others := guard.Others{Named: claimed.namedBesides(b.App, b.Observed.Live)}
	changes, spared := guard.Spare(ctx, reads.Cluster, b.guardInput(reads.Past, keepHookData(b, changes), others))
	rows.Left = append(moved, spared...)
	if b.Operation.Records == RecordNothing {
		rows.Plan = b.Compared.With(changes)
		return rows, nil
	}
	if !b.Operation.Forgets {
		waits, staying := followDeletes(ctx, reads, b, changes, rows.Left)
		changes = append(changes, waits...)
		rows.Left = append(rows.Left, staying...)
	}
	var stale []*pipeline.Object
	if b.Operation.Records == RecordChange && !changesObjects(changes) { // else it cannot matter
		rows.Edited = editedManifests(ctx, reads.Past, b, changes)
		if stale, err = staleHooks(ctx, reads, b); err != nil {
			return rows, err
		}
	}
	var unsure []pipeline.Finding
	if rows.OnlyMoves, unsure, err = onlyMoves(ctx, reads, b, claimed); err != nil {
		return rows, err
	}
	events := dueEvents(b, changes, slices.Concat(rows.Edited, stale), rows.OnlyMoves)
	hooks, err := planHooks(ctx, reads, b, changes, events, offered)
	if err != nil {
		return rows, err
	}
	all := slices.Concat(hooks.Before, changes, hooks.After, retirements(b.Request.Predecessor))
	notePolicies(all)
	plan, reviewed, err := review(ctx, reads, b, all)
	if err != nil {
		return rows, err
	}
	plan, unready := withoutOldUnready(b.App.Record, plan)
	rows.Plan = plan
	rows.Notices = slices.Concat(takeoverNotice(b.Request.Predecessor), movedNotice(b, rows.OnlyMoves))
	rows.Findings = slices.Concat(unsure, hooks.Findings, reviewed, unready, claimed.clashes(b.Intent, all),
		unseenByRemoval(reads.Cluster, b), unrestored(b, changes))
	return rows, nil
}

// keepHookData orphans the hooks that store data, which Helm leaves too. If the app has any data, the Secrets among
// the hooks stay as well, since it may outlive the app and be locked by one.
func keepHookData(b Basis, changes []*pipeline.Change) []*pipeline.Change {
	hasData := func(change *pipeline.Change) bool {
		return change.Deletes() && (storesData(change.Live) || kinds.HasClaims(change.Live))
	}
	if !slices.ContainsFunc(changes, hasData) {
		return changes
	}
	changes = slices.Clone(changes)
	for i, change := range changes {
		if change.Deletes() && b.Request.isHook(change.Live) && (storesData(change.Live) || kinds.IsSecret(change.ID)) {
			changes[i] = new(*change)
			changes[i].Strategy = pipeline.Orphan
			changes[i].Reason = "a hook that stores data, or may hold its password, outlives the app"
		}
	}
	return changes
}

// storesData leaves a Namespace or CRD to the guard that looks at what it holds.
func storesData(live *pipeline.Object) bool {
	return !kinds.HoldsObjects(live.ID()) && kinds.StoresData(live)
}

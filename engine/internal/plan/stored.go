package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"davit.dev/davit/engine/internal/cluster"
	"davit.dev/davit/engine/internal/guard"
	"davit.dev/davit/engine/internal/state"
	"davit.dev/davit/engine/internal/state/planfile"
	"davit.dev/davit/engine/internal/state/record"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// Save returns the plans of a set as a plan file has them.
func Save(plans []*Plan) ([]*planfile.App, error) {
	apps := make([]*planfile.App, len(plans))
	for i, p := range plans {
		if err := p.Err(); err != nil {
			return nil, err
		}
		b := p.Basis
		r := b.Request
		app := &planfile.App{
			Time: b.Now.UTC(), App: p.App, Needs: b.Needs, Removes: b.removes(), LastChange: b.App.Record.ChangeID(),
			Rules: r.Rules, Settings: r.Settings, Plugins: r.Plugins, State: r.State, Predecessor: r.Predecessor,
			Notices: r.Notices, Manifests: append([]*pipeline.Object{}, b.Desired.all()...),
			Request: planfile.Request{
				Namespace: r.Namespace, PreviousApp: r.PreviousApp, Suffixed: r.Suffixed,
				IgnoreFailingAPIs: r.IgnoreFailingAPIs, OnlyKnownNamespaces: r.OnlyKnownNamespaces,
				Labels: r.Labels, Partial: p.Partial, AllKinds: r.AllKinds, SkipLookup: r.SkipLookup,
				TakeOver: r.TakeOver, TakeOverApps: r.TakeOverApps, DeleteContents: r.DeleteContents,
				RevisionAllSecrets: r.RevisionAllSecrets, CreateNamespace: r.CreateNamespace, IgnoreWarnings: r.IgnoreWarnings,
				MovedHooks: r.MovedHooks,
			},
		}
		if b.App.Record != nil {
			app.RecordUID = b.App.Record.UID
		}
		for _, left := range p.Left {
			app.Left = append(app.Left, planfile.Leftover{ID: left.Object.ID(), Reason: left.Reason})
		}
		app.SetPlan(p.Plan)
		apps[i] = app
	}
	return apps, nil
}

// TargetOf names the app of a stored plan.
func TargetOf(stored *planfile.App) state.Target {
	r := stored.Request
	return state.Target{
		App: stored.App.Name, RecordNamespace: stored.App.Namespace, Namespace: r.Namespace, PreviousApp: r.PreviousApp,
		Suffixed: r.Suffixed, IgnoreFailingAPIs: r.IgnoreFailingAPIs, OnlyKnownNamespaces: r.OnlyKnownNamespaces,
	}
}

// Reviewed returns the intent to apply a stored plan, or a [*StalePlanError] if the app's record has moved since.
// Of the pipeline only the Ready and Gate stages run, and Rebase and Diff where an object must be planned again.
func Reviewed(ctx context.Context, app *cluster.Opened, stored *planfile.App, selection Selection, stages pipeline.Pipeline) (Intent, error) {
	if moved := appMoved(app.App, stored); moved != "" {
		return Intent{}, &StalePlanError{[]string{moved}}
	}
	r := stored.Request
	request := Request{
		Selection: selection, Pipeline: stages, Objects: stored.Manifests, Rendered: true, AllowEmpty: true,
		Rules: stored.Rules, Settings: stored.Settings, Plugins: stored.Plugins, Version: stored.App.Version,
		State: stored.State, Predecessor: stored.Predecessor, Notices: stored.Notices,
		Labels: r.Labels, RevisionAllSecrets: r.RevisionAllSecrets, AllKinds: r.AllKinds, SkipLookup: r.SkipLookup,
		CreateNamespace: r.CreateNamespace, TakeOver: r.TakeOver, TakeOverApps: r.TakeOverApps,
	}
	request.DeleteContents = r.DeleteContents
	request.IgnoreWarnings = slices.Concat(selection.IgnoreWarnings, r.IgnoreWarnings)
	request.MovedHooks = r.MovedHooks

	var intent Intent
	var err error
	if stored.Removes {
		intent, err = removal(app, request)
	} else {
		intent, err = deploy(ctx, app, request, stored.App.LabelValue)
	}
	planned := map[pipeline.ID]bool{}
	for _, change := range stored.Changes {
		planned[change.ID] = true
		planned[marks.ManifestID(change.Object())] = true
		for _, obj := range []*pipeline.Object{change.Manifest, change.Live} {
			if obj != nil {
				app.Store.Kube.LearnSecret(obj.Tree())
			}
		}
	}
	intent.Operation.Reviewed = stored
	intent.Operation.Spares = func(obj *pipeline.Object) bool { return !planned[obj.ID()] }
	intent.Needs = stored.Needs
	intent.Now = stored.Time
	return intent, err
}

// appMoved says what has happened to an app's record since its plan was stored, if anything.
func appMoved(app *state.App, stored *planfile.App) string {
	r := app.Record
	switch {
	case r == nil && stored.RecordUID == "":
		return ""
	case r == nil:
		return app.String() + " has been deleted or renamed"
	case r.Spec.LabelValue != stored.App.LabelValue && stored.RecordUID != "":
		return app.String() + " has been deleted and created again"
	case r.Spec.LabelValue == stored.App.LabelValue && (r.ChangeID() == stored.LastChange || isIdleSince(r, stored.LastChange)):
		return ""
	case r.ChangeID() == "":
		return app.String() + " has been created"
	}
	by := "kapp"
	if note, ours := r.Deploy(); ours {
		by = note.By
	}
	return fmt.Sprintf("%s has been changed by %s, at %s", app, by, r.Spec.LastChange.StartedAt.UTC().Format(time.RFC3339))
}

func isIdleSince(r *record.Record, change string) bool {
	note, current := r.Deploy()
	return current && note.IdleSince != nil && *note.IdleSince == change
}

// refreshReviewed stands in for compare: it takes the stored changes as they apply to the live objects.
func refreshReviewed(ctx context.Context, reads Reads, intent Intent, desired Desired, observed Observed) (Compared, error) {
	env, _ := reads.env(intent, observed.Live) // The review has seen the findings.
	stages := intent.Request.Pipeline
	// Planning an object again needs all the manifests, which only Compare gives a plan.
	input := pipeline.Input{Objects: desired.Manifests, Selected: func(*pipeline.Object) bool { return false }}
	empty, err := pipeline.Pipeline{Prepare: stages.Prepare, Diff: stages.Diff}.Compare(ctx, env, input)
	if err != nil {
		return Compared{}, err
	}
	old := intent.Request.Predecessor
	records, err := HelmRecords(ctx, reads.Cluster, old)
	if err != nil {
		return Compared{}, err
	}
	var stale []string
	if slices.ContainsFunc(records, func(id pipeline.ID) bool { return !slices.Contains(old.Records, id) }) {
		stale = append(stale, "Helm has changed the release '"+old.Name+"'")
	}
	var changes []*pipeline.Change
	for _, stored := range intent.Operation.Reviewed.Changes {
		change, moved, err := refresh(ctx, env, intent, &stored.Change)
		if err != nil {
			return Compared{}, err
		}
		if moved != "" {
			stale = append(stale, stored.ID.String()+": "+moved)
		}
		changes = append(changes, change)
	}
	if len(stale) > 0 {
		slices.Sort(stale)
		return Compared{}, cmp.Or[error](context.Cause(ctx), &StalePlanError{stale})
	}
	return narrow(intent, empty.With(changes)), nil
}

// StillHolds checks a stored plan against the cluster once more, now that the app's lock keeps other deploys out.
func (p *Plan) StillHolds(ctx context.Context) error {
	b := p.Basis
	if b.Operation.Reviewed == nil {
		return nil
	}
	reads := Reads{b.Opened.View.Anew(), b.Opened.Past}
	observed, err := observe(ctx, reads, b.Intent, b.Desired, observation{})
	if err == nil {
		_, err = refreshReviewed(ctx, reads, b.Intent, b.Desired, observed)
	}
	return err
}

// refresh returns a reviewed change as it applies now, or says how its object has moved.
func refresh(ctx context.Context, env *pipeline.Env, intent Intent, reviewed *pipeline.Change) (*pipeline.Change, string, error) {
	live, was := env.Live[reviewed.ID], reviewed.Live
	switch {
	case reviewed.Retires, reviewed.Hook != "" && (was == nil || MadeAnew(was)):
		return reviewed, "", nil // These take whatever has their name.
	case was != nil && (live == nil || live.APIVersion() != was.APIVersion()):
		var err error
		if live, err = env.Cluster.Get(ctx, was.APIVersion(), reviewed.ID); err != nil {
			return nil, "", err
		}
	case was == nil && reviewed.Strategy != "" && !intent.App.Selects(cmp.Or(live, reviewed.Desired)):
		live = nil // The review has accepted that someone else may create it first.
	}
	change, moved := planfile.Refresh(reviewed, live)
	if moved == "" || reviewed.Op != pipeline.Noop {
		return change, moved, nil
	}
	if reviewed.Manifest != nil && !staysUnchanged(ctx, *env, intent.Request.Pipeline, reviewed.Manifest, live) {
		return nil, moved, nil
	}
	change = new(*reviewed)
	change.Live = cmp.Or(live, was)
	return change, "", nil
}

// staysUnchanged reports whether an object that someone has written to since the review still needs no change.
func staysUnchanged(ctx context.Context, env pipeline.Env, stages pipeline.Pipeline, manifest, live *pipeline.Object) bool {
	env.Live = map[pipeline.ID]*pipeline.Object{manifest.ID(): live}
	stages = pipeline.Pipeline{Rebase: stages.Rebase, Equate: stages.Equate, Diff: stages.Diff}
	now, err := stages.Compare(ctx, &env, pipeline.Input{Objects: []*pipeline.Object{manifest}})
	return err == nil && now.Changes[0].Op == pipeline.Noop
}

// reviewedRows stands in for makeRows: a stored plan has its rows and their order.
func reviewedRows(ctx context.Context, reads Reads, b Basis, offered offers) (Rows, error) {
	stored, changes := b.Operation.Reviewed, b.Compared.Changes
	rows := Rows{Plan: b.Compared.With(changes), Notices: takeoverNotice(b.Request.Predecessor), offered: offered}
	rows.Graph = stored.Graph(changes)
	for _, left := range stored.Left {
		if live := b.Observed.Live[left.ID]; live != nil {
			rows.Left = append(rows.Left, guard.Leftover{Object: live, Reason: left.Reason})
		}
	}
	if !b.removes() {
		var err error
		if rows.OnlyMoves, _, err = onlyMoves(ctx, reads, b, nil); err != nil { // The review has settled any doubt.
			return rows, err
		}
		rows.Edited = editedManifests(ctx, reads.Past, b, changes)
	}
	if !stored.LacksClosingRows {
		return rows, nil
	}
	var events []string
	if slices.ContainsFunc(changes, (*pipeline.Change).Writes) && runsHooks(b.Intent) && !b.Compared.Partial {
		events = []string{pipeline.HookSyncFail}
	}
	hooks, err := planHooks(ctx, reads, b, changes, events, offered)
	if err != nil {
		return rows, err
	}
	closing := slices.Concat(hooks.After, retirements(b.Request.Predecessor))
	rows.Changes = slices.Concat(changes, closing)
	rows.Findings = hooks.Findings
	for _, row := range filter(closing, (*pipeline.Change).Pending) { // each after all before it
		step := pipeline.Step{Change: row}
		for i := range rows.Graph {
			step.After = append(step.After, pipeline.Dependency{Step: i})
		}
		rows.Graph = append(rows.Graph, step)
	}
	return rows, nil
}

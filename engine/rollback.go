package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"davit.dev/davit/engine/internal/record"
	"davit.dev/davit/engine/internal/revision"
	"davit.dev/davit/pipeline"
)

// Rollback asks for an app to become one of its revisions again.
type Rollback struct {
	Target
	// Selection may have no filters.
	Selection
	Pipeline Rebuild
	// Plugins are those that Pipeline will use.
	Plugins []Plugin
	// To is the revision. Zero selects the last successful one before the newest.
	To int
	// After, if set, is the [Result.Revision] of a deploy that has just failed. The
	// rollback is refused if the app has changed since. And as nobody reviews it, it
	// deletes no claim, volume, Namespace or CustomResourceDefinition, and nothing that was adopted.
	After int
	// AllowEmpty, TakeOver and Strict are as in [Deploy].
	AllowEmpty, TakeOver, Strict bool
}

// restoration marks a deploy of a stored revision. Its filter spares only what
// the revision does not describe, so it is not partial.
type restoration struct {
	number    int
	withheld  []pipeline.ID
	automatic bool
	// adopted has the objects that were there before a later revision took them in.
	adopted map[pipeline.ID]bool
}

// PlanRollback plans an ordinary deploy of a revision, and writes nothing.
func (c *Client) PlanRollback(ctx context.Context, r Rollback) (*Plan, error) {
	if r.Pipeline == nil || r.Filter != nil || r.ChangeFilter != nil {
		return nil, errors.New("a rollback needs a Pipeline, and takes no filter")
	}
	app, store, err := c.awaitRevisions(ctx, r.Target, r.AwaitLock)
	if err != nil {
		return nil, err
	}
	header, err := r.pick(store.History, changeID(app.Record))
	if err != nil {
		return nil, fmt.Errorf("%s cannot be rolled back: %w", app, err)
	}
	d, err := deployOf(ctx, app, store, header, r.Pipeline)
	if err != nil {
		return nil, err
	}
	spareSecrets := d.Filter
	d.Selection, d.Filter = r.Selection, spareSecrets
	d.AllowEmpty, d.TakeOver, d.Strict = d.AllowEmpty || r.AllowEmpty, r.TakeOver, r.Strict
	d.Plugins = pluginsOf(revision.MergePlugins(storedPlugins(r.Plugins), header.Plugins))
	if d.restores.adopted, err = store.AdoptedSince(ctx, header.Number); err != nil {
		return nil, err
	}
	if r.After != 0 {
		protectData(&d)
	}
	if err := c.keepIrreversible(ctx, &d); err != nil {
		return nil, err
	}

	var plan func(context.Context, *record.Record) (*Plan, error)
	plan = func(ctx context.Context, held *record.Record) (*Plan, error) {
		p, err := c.planDeploy(ctx, d, held)
		if err != nil {
			return nil, err
		}
		// "The one before" has another meaning once someone else has deployed.
		if p.App.LabelValue != app.Record.Spec.LabelValue || r.To == 0 && changeID(p.record) != changeID(app.Record) {
			return nil, fmt.Errorf("%s was not rolled back, as someone else has just changed it: look at its history again", app)
		}
		p.reportSpared(!header.Succeeded)
		p.again = plan
		return p, nil
	}
	return plan(ctx, nil)
}

func (r Rollback) pick(history revision.History, lastChange string) (revision.Header, error) {
	if r.To != 0 {
		header, err := history.Find(r.To)
		if err == nil {
			err = header.CheckWhole()
		}
		return header, err
	}
	if r.After != 0 && len(history) > 0 && history[len(history)-1].Number != r.After {
		return revision.Header{}, fmt.Errorf("someone else has deployed it since revision %d", r.After)
	}
	header, err := history.Previous(lastChange)
	if err != nil && slices.ContainsFunc(history, func(h revision.Header) bool { return h.Whole && h.Succeeded && h.Change != lastChange }) {
		err = fmt.Errorf("%w; choose a revision from its history with rollback --to", err)
	}
	return header, err
}

// deployOf returns the deploy of a revision.
func deployOf(ctx context.Context, app *located, store *revision.Store, header revision.Header, rebuild Rebuild) (Deploy, error) {
	content, err := store.Read(ctx, header)
	if err != nil {
		return Deploy{}, err
	}
	setup := setupOf(header, content)
	stages, err := rebuild(newApp(app), setup)
	if err != nil {
		return Deploy{}, err
	}
	spared := content.Spares(app.RecordNamespace)
	d := Deploy{
		Target: app.Target, Selection: Selection{Filter: func(obj *pipeline.Object) bool { return !spared(obj) }},
		Objects: content.Objects, Rendered: true, Pipeline: stages, Rules: setup.Rules, Settings: setup.Settings, Plugins: setup.Plugins,
		AllowEmpty: len(content.Withheld) > 0, RevisionAllSecrets: content.AllSecrets,
		restores: &restoration{number: header.Number, withheld: content.Withheld},
	}
	if !header.Inferred {
		d.Version = header.AppVersion
	}
	return d, nil
}

// reportSpared warns of each way in which a rollback will differ from its revision.
func (p *Plan) reportSpared(revisionFailed bool) {
	restores := p.deploy.restores
	if revisionFailed {
		p.report(pipeline.Warning, fmt.Sprintf("revision %d failed when it was deployed", restores.number))
	}
	warn := func(id pipeline.ID, message string) {
		p.env.Report(pipeline.Finding{Severity: pipeline.Warning, ID: id, Message: message})
	}
	present := map[pipeline.ID]bool{}
	for _, obj := range p.found.objects {
		switch id := obj.ID(); {
		case p.selected(obj) || !p.app.owns(obj):
		case id.Is("", "Secret"):
			present[id], present[revision.ManifestID(obj)] = true, true
			warn(revision.ManifestID(obj), "left as it is: the revision does not hold the Secrets of other namespaces (see --revision-all-secrets)")
		case restores.adopted[id]:
			warn(id, "kept as it is now: it existed before the app adopted it")
		default:
			warn(id, "kept, although the revision lacks it: "+neverDeletes)
		}
	}
	for _, change := range p.Changes {
		if restores.adopted[change.ID] && reallyDeletes(change) {
			warn(change.ID, "it existed before the app adopted it, and the rollback deletes it")
		}
	}
	for _, id := range restores.withheld {
		if !present[id] {
			warn(id, "cannot be restored: the app no longer has it, and the revision does not hold the Secrets of other namespaces")
		}
	}
	if restores.automatic {
		p.reportUnrestored(warn)
	}
	p.Findings = p.findings.sorted()
}

// Restores returns the number of the revision that the plan rolls back to, or zero.
func (p *Plan) Restores() int {
	if p.deploy == nil || p.deploy.restores == nil {
		return 0
	}
	return p.deploy.restores.number
}

package plan

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"davit.dev/davit/engine/internal/state/record"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/pipeline"
)

// Deploy makes an app match its manifests.
type Deploy struct {
	Request
	// GeneratedFrom is what the newest revision had generated when Objects were rendered.
	GeneratedFrom json.RawMessage
}

func (d *Deploy) request() Request { return d.Request }

func (d *Deploy) start(ctx context.Context, p *Plan) error {
	p.Partial = d.Patch || d.Filter != nil
	if d.Generated != nil {
		if last, err := p.Past.Content(ctx); err != nil || !bytes.Equal(last.Generated, d.GeneratedFrom) {
			return cmp.Or(err, fmt.Errorf("someone else has deployed %s since the chart was rendered, with other generated values: deploy again", p.App))
		}
	}
	return startDeploy(p, "")
}

func (d *Deploy) compare(ctx context.Context, p *Plan) error { return compareManifests(ctx, p) }

func (d *Deploy) finish(ctx context.Context, p *Plan) error {
	if warnOfHelm(p) {
		p.Env.Operation = "upgrade"
	}
	return finishDeploy(ctx, p)
}

// startDeploy gives a new app its record, with that id or a fresh one.
func startDeploy(p *Plan, id string) error {
	app := p.App
	if app.Selector == nil && app.Record == nil {
		app.Record = record.New(app.RecordNamespace, app.App, false)
		app.Record.Spec.LabelValue = cmp.Or(id, app.Record.Spec.LabelValue)
	}
	if app.Identity().LabelKey == "" {
		return fmt.Errorf("app %q cannot be deployed: its objects need one label, so write label:KEY=VALUE", app.App)
	}
	p.Env.Operation = "install"
	if release := p.Request.Release; app.Record.Installed() || release != nil && len(release.Manifests) > 0 {
		p.Env.Operation = "upgrade"
	}
	return nil
}

// compareManifests runs the stages from Prepare to Diff, and applies the selection.
func compareManifests(ctx context.Context, p *Plan) error {
	r := &p.Request
	if p.App.Record == nil && p.Env.Operation == "install" && slices.ContainsFunc(p.Found.Objects, p.App.Owns) {
		p.Env.Operation = "upgrade"
	}
	p.Env.Earlier = append(p.Env.Earlier, expectedOfHooks(p)...)
	compared, err := r.Stages.Compare(ctx, p.Env, pipeline.Input{Objects: p.Manifests, Selected: r.Filter, Prunable: prunable(p)})
	if err != nil {
		return err
	}
	p.Plan = compared
	var overwritten []overwrite // again, now that versioned objects have their names
	for _, change := range p.Changes {
		if change.Manifest != nil {
			overwritten = append(overwritten, overwrite{change.Desired, change.Live})
		}
		if change.Op == pipeline.Delete {
			change.Reason = cmp.Or(p.Dropped[marks.ManifestID(change.Live)], change.Reason)
		}
		if change.Op == pipeline.Create && kinds.IsNamespace(change.ID) && slices.Contains(p.NewNamespaces, change.ID.Name) {
			change.Strategy = pipeline.FallbackOnUpdate
		}
	}
	if len(overwritten) == 0 && !r.AllowEmpty && !r.Patch && (len(p.Hooks) == 0 || len(p.Changes) > 0) {
		return errEmpty
	}
	narrow(p)
	return checkOwnership(ctx, p, overwritten)
}

// prunable returns the objects that the deploy may delete. What a hook left stays until the app goes.
func prunable(p *Plan) []*pipeline.Object {
	r := &p.Request
	if r.Patch {
		return nil
	}
	// A filter may pass a live object and not its manifest, which must not make it look dropped.
	named := idsOf(p.Hooks)
	for _, manifest := range p.Manifests {
		named[manifest.ID()] = marks.KeepsItsName(manifest)
	}
	surplus := slices.DeleteFunc(slices.Clone(p.Found.Objects), func(obj *pipeline.Object) bool {
		return named[obj.ID()] || isHook(p, obj) || !p.App.Owns(obj) && (!r.DeleteTransient || !p.deletable(obj))
	})
	return slices.DeleteFunc(append(surplus, p.unlabelled...), func(obj *pipeline.Object) bool { return named[obj.ID()] || !r.selects(obj) })
}

// narrow applies the selection to the changes.
func narrow(p *Plan) {
	p.Changes = slices.DeleteFunc(p.Changes, func(change *pipeline.Change) bool {
		if p.Request.NoWait && change.Hook == "" {
			change.Wait = pipeline.WaitNone
		}
		drop := p.Request.ChangeFilter != nil && change.Pending() && !p.Request.ChangeFilter(change)
		if drop {
			p.filtered = append(p.filtered, change)
		}
		return drop
	})
	p.Partial = p.Partial || len(p.filtered) > 0
	p.Env.Partial = p.Partial
}

func finishDeploy(ctx context.Context, p *Plan) error {
	awaitTransient(ctx, p)
	var edited []*pipeline.Object
	if !changesObjects(p) { // else it cannot matter
		edited = editedManifests(ctx, p)
	}
	var events []string
	if hooksAreDue(p, edited) {
		events = []string{"pre-" + p.Env.Operation, marks.EventSync, "post-" + p.Env.Operation}
	}
	if err := review(ctx, p, events...); err != nil {
		return err
	}
	excuseUnready(p)
	completeEntry(ctx, p, len(edited) > 0)
	return nil
}

// excuseUnready stops waiting for custom resources that the plan does not touch and that were not ready
// before it: one may be switched off for good. That is no excuse if the last deploy failed on it, or if
// a rule or plugin asks for the wait.
func excuseUnready(p *Plan) {
	var note record.Deploy
	failed := false
	if r := p.App.Record; r.ChangeID() != "" && !r.Spec.LastChange.Succeeded() {
		var current bool
		if note, current = r.Deploy(); !current || note.Unready == nil {
			return
		}
		failed = true
	}
	awaited := map[int]bool{}
	for _, step := range p.Graph {
		for _, dependency := range step.After {
			awaited[dependency.Step] = awaited[dependency.Step] || dependency.Origin.Kind == pipeline.FromPlugin
		}
	}
	for i, step := range p.Graph {
		c := step.Change
		if c == nil || c.Op != pipeline.Noop || c.Wait != pipeline.WaitReconcile || !c.ID.IsCustom() || c.Readiness.By.Kind != pipeline.FromBuiltin ||
			awaited[i] || failed && slices.Contains(note.Unready, c.ID.Key()) {
			continue
		}
		c.Wait, p.Graph[i].Change = pipeline.WaitNone, nil
		p.Env.Report(warning.NotReady.About(c.ID, "it is not ready (%s), and is not awaited since this deploy does not change it", p.Store.Kube.Scrub(c.Readiness.Message)))
	}
}

package engine

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine/internal/record"
	"davit.dev/davit/pipeline"
)

// Delete asks for an app to be removed: its objects, then its history, then its
// record. If a filter leaves anything out, the record stays.
type Delete struct {
	Target
	Selection
	// Pipeline returns the stages that order the deletes. It gets the app, so as
	// to use the rules that it was deployed with.
	Pipeline func(*App) (pipeline.Pipeline, error)
}

// PlanDelete works out what deleting an app would do, searching every kind. It
// writes nothing to the cluster. An app without a record is a [*NotFoundError].
func (c *Client) PlanDelete(ctx context.Context, d Delete) (*Plan, error) {
	return c.planDelete(ctx, d, nil)
}

func (c *Client) planDelete(ctx context.Context, d Delete, held *record.Record) (*Plan, error) {
	if d.Pipeline == nil {
		return nil, errors.New("a delete needs a Pipeline")
	}
	app, v, err := c.survey(ctx, d.Target, held, d.AwaitLock)
	if err != nil {
		return nil, err
	}
	if err := app.mustExist(); err != nil {
		return nil, err
	}
	stages, err := d.Pipeline(newApp(app))
	if err != nil {
		return nil, err
	}
	p := c.newPlan(app, v, stages)
	p.deleteContents = d.DeleteContents
	if err := c.checkRevisionFormat(ctx, p.record); err != nil {
		return nil, err
	}
	p.again = func(ctx context.Context, held *record.Record) (*Plan, error) { return c.planDelete(ctx, d, held) }
	if p.found, err = v.takeSnapshot(ctx, app, snapshotScope{allKinds: true}); err != nil {
		return nil, err
	}
	if p.Plan, err = stages.Compare(ctx, p.env, pipeline.Input{Prunable: p.doomed(d.Selection)}); err != nil {
		return nil, err
	}
	p.narrow(d.Selection)
	if d.WaitTransient && !d.NoWait {
		p.awaitTransient(ctx, d.Filter)
	}
	p.listLeftovers(ctx)
	p.reportUnseen()
	if home := p.homeDeletion(); home != nil && p.partial {
		p.env.Report(pipeline.Finding{Severity: pipeline.Error, ID: home.ID,
			Message: "this Namespace holds the record of what the filter leaves: filter it out too, or delete the whole app"})
	}
	if err := p.review(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

// doomed returns the objects to delete, and makes all that were found the stages' snapshot.
func (p *Plan) doomed(selection Selection) []*pipeline.Object {
	p.env.Live = make(map[pipeline.ID]*pipeline.Object, len(p.found.objects))
	var doomed []*pipeline.Object
	for _, obj := range p.found.objects {
		p.env.Live[obj.ID()] = obj
		switch {
		case selection.Filter != nil && !selection.Filter(obj):
			p.partial = true
		case p.app.owns(obj), p.deletable(obj) && (selection.DeleteTransient || obj.HasAnnotation(ownedForDeletionAnnotation)):
			doomed = append(doomed, obj)
		}
	}
	return doomed
}

func (p *Plan) deletable(obj *pipeline.Object) bool {
	resource, _ := p.view.kinds.catalog().Exact(gvkOf(obj))
	return resource.Deletable
}

// reportUnseen refuses to drop the record of objects that could not be seen.
func (p *Plan) reportUnseen() {
	for _, spot := range p.found.blind {
		if spot.certain && !p.partial && (apierrors.IsForbidden(spot.err) || !p.app.IgnoreFailingAPIs) {
			p.report(pipeline.Error, spot.String()+", where the app has objects: delete it as a user who can, or delete a part of it with a filter")
		} else {
			p.report(pipeline.Warning, spot.String()+": if the app has objects there, they stay")
		}
	}
	for _, spot := range p.found.unserved {
		p.report(pipeline.Warning, spot.String()+": unless its CRD is gone, the app's objects of that kind stay")
	}
	if p.app.recordsKinds() {
		return
	}
	if p.found.refused > 0 {
		p.report(pipeline.Warning, fmt.Sprintf("%d lists were forbidden, and nothing records which kinds the app uses: objects that you cannot list stay", p.found.refused))
	}
	for _, gv := range p.view.kinds.failedStores() {
		p.report(pipeline.Warning, fmt.Sprintf("API %s does not answer, and nothing records which kinds the app uses: if it has objects there, they stay", gv))
	}
}

func reallyDeletes(change *pipeline.Change) bool {
	return change.Op == pipeline.Delete && change.Strategy != pipeline.Orphan
}

// homeDeletion returns the change that deletes the namespace of the app's own record, or nil.
func (p *Plan) homeDeletion() *pipeline.Change {
	for _, change := range p.Changes {
		if p.record != nil && reallyDeletes(change) && isNamespace(change.ID) && change.ID.Name == p.record.Namespace {
			return change
		}
	}
	return nil
}

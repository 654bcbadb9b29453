package plan

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine/internal/state"
	"davit.dev/davit/engine/internal/state/revision"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/pipeline"
)

// Delete removes an app: its objects, then its history, then its record.
type Delete struct {
	Target state.Target
	Selection
	Stages func(*state.App) (pipeline.Pipeline, error)
}

func (d *Delete) request() Request {
	return Request{Target: d.Target, Selection: d.Selection, Rendered: true, AllowEmpty: true, AllKinds: true}
}

func (d *Delete) start(ctx context.Context, p *Plan) (err error) {
	p.Env.Operation = "delete"
	if err := p.App.MustExist(); err != nil {
		return err
	}
	if _, err := p.Past.Revisions(); errors.As(err, new(*revision.FormatError)) {
		return err
	}
	p.Request.Stages, err = d.Stages(p.App)
	return err
}

func (d *Delete) compare(ctx context.Context, p *Plan) (err error) {
	var toDelete []*pipeline.Object
	for _, obj := range p.Found.Objects {
		switch {
		case !d.selects(obj):
			p.Partial = true
		case p.App.Owns(obj), p.deletable(obj) && (d.DeleteTransient || obj.HasAnnotation(marks.OwnedForDeletion)):
			toDelete = append(toDelete, obj)
		}
	}
	if p.Plan, err = p.Request.Stages.Compare(ctx, p.Env, pipeline.Input{Prunable: toDelete}); err != nil {
		return err
	}
	narrow(p)
	return nil
}

func (d *Delete) finish(ctx context.Context, p *Plan) error {
	awaitTransient(ctx, p)
	listLeftovers(ctx, p)
	reportUnseen(p)
	if p.Partial || d.Hooks == HooksSkip || d.Hooks == HooksPlain {
		return review(ctx, p)
	}
	if err := loadHooks(ctx, p); err != nil {
		p.Env.Report(warning.HookIgnored.New("if the app has delete hooks, they do not run: %v", err))
	}
	return review(ctx, p, "pre-delete", "post-delete")
}

// Forget takes objects out of an app, and deletes none.
type Forget struct{ Delete }

func (f *Forget) compare(ctx context.Context, p *Plan) error {
	if err := f.Delete.compare(ctx, p); err != nil {
		return err
	}
	for _, change := range p.Changes {
		change.Strategy, change.Wait, change.Reason = pipeline.Orphan, pipeline.WaitNone, "the app forgets it"
	}
	return nil
}

func (f *Forget) finish(ctx context.Context, p *Plan) error {
	reportUnseen(p)
	return review(ctx, p)
}

// reportUnseen refuses to drop the record of objects that could not be seen.
func reportUnseen(p *Plan) {
	warn := func(format string, args ...any) { p.Env.Report(warning.CannotList.New(format, args...)) }
	for _, spot := range p.Found.Blind {
		if spot.Certain && !p.Partial && (apierrors.IsForbidden(spot.Err) || !p.App.IgnoreFailingAPIs) {
			p.refuse(pipeline.ID{}, "%s, where the app has objects: delete it as a user who can, or delete a part of it with a filter", spot)
		} else {
			warn("%s: if the app has objects there, they stay", spot)
		}
	}
	for _, spot := range p.Found.Unserved {
		warn("%s: unless its CRD is gone, the app's objects of that kind stay", spot)
	}
	if p.App.RecordsKinds() {
		return
	}
	if p.Found.Refused > 0 {
		warn("%d lists were forbidden, and nothing records which kinds the app uses: objects that you cannot list stay", p.Found.Refused)
	}
	for _, gv := range p.View.Kinds.FailedStores() {
		warn("API %s does not answer, and nothing records which kinds the app uses: if it has objects there, they stay", gv)
	}
}

package plan

import (
	"context"
	"fmt"

	"davit.dev/davit/engine/internal/state"
	"davit.dev/davit/engine/internal/state/revision"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// Test runs the test hooks of an app's newest revision.
type Test struct {
	Target state.Target
	Selection
	Stages func(*state.App) (pipeline.Pipeline, error)
}

func (t *Test) request() Request {
	return Request{Target: t.Target, Selection: t.Selection, Rendered: true, AllowEmpty: true, Patch: true}
}

func (t *Test) start(ctx context.Context, p *Plan) (err error) {
	p.Env.Operation = "test"
	if err := p.App.MustHaveRecord(); err != nil {
		return err
	}
	if _, err := p.Past.Revisions(); err != nil {
		return err
	}
	if newest, _ := p.Past.Newest(); newest == nil {
		return fmt.Errorf("%s cannot be tested: %w", p.App, revision.ErrNone)
	}
	p.Request.Stages, err = t.Stages(p.App)
	return err
}

func (t *Test) compare(ctx context.Context, p *Plan) error {
	p.Plan = &pipeline.Plan{}
	return loadHooks(ctx, p)
}

func (t *Test) finish(ctx context.Context, p *Plan) error {
	p.Request.Stages.Check, p.Entry = nil, Entry{}
	return review(ctx, p, marks.EventTest)
}

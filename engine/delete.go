package engine

import (
	"context"
	"errors"

	"davit.dev/davit/engine/internal/plan"
	"davit.dev/davit/engine/internal/state"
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

var errNoPipeline = errors.New("a delete needs a Pipeline")

// PlanDelete works out what deleting an app would do, searching every kind. It
// writes nothing to the cluster. An app without a record is a [*NotFoundError].
func (c *Client) PlanDelete(ctx context.Context, d Delete) (*Plan, error) {
	if d.Pipeline == nil {
		return nil, errNoPipeline
	}
	return c.makePlan(ctx, d.Target, d.operation(), nil)
}

// PlanForget is PlanDelete, except that the objects only lose the app's marks, and stay in the cluster.
func (c *Client) PlanForget(ctx context.Context, d Delete) (*Plan, error) {
	if d.Pipeline == nil {
		return nil, errNoPipeline
	}
	return c.makePlan(ctx, d.Target, &plan.Forget{Delete: *d.operation()}, nil)
}

// PlanTest plans a run of the test hooks in an app's newest revision. stages is as [Delete.Pipeline].
func (c *Client) PlanTest(ctx context.Context, t Target, selection Selection, stages func(*App) (pipeline.Pipeline, error)) (*Plan, error) {
	if stages == nil {
		return nil, errors.New("a test needs a pipeline")
	}
	return c.makePlan(ctx, t, (*plan.Test)(Delete{t, selection, stages}.operation()), nil)
}

func (d Delete) operation() *plan.Delete {
	return &plan.Delete{Target: d.internal(), Selection: plan.Selection(d.Selection), Stages: func(app *state.App) (pipeline.Pipeline, error) { return d.Pipeline(newApp(app)) }}
}

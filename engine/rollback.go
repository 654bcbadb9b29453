package engine

import (
	"context"
	"errors"

	"davit.dev/davit/engine/internal/plan"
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
	// Rules, if set, returns the rules to roll back by, given those of the revision and of the last deploy.
	Rules func(stored, last []*pipeline.Object) []*pipeline.Object
	// To is the revision. Zero selects the last successful one before the newest.
	To int
	// After, if set, is the [Result.Revision] of a deploy that has just failed. The
	// rollback is refused if the app has changed since. And as nobody reviews it, it
	// deletes no claim, volume, Namespace or CustomResourceDefinition, and nothing that was adopted.
	After int
	// AllowEmpty, TakeOver and Strict are as in [Deploy].
	AllowEmpty, TakeOver, Strict bool
}

// PlanRollback plans an ordinary deploy of a revision, and writes nothing.
func (c *Client) PlanRollback(ctx context.Context, r Rollback) (*Plan, error) {
	if r.Pipeline == nil || r.Filter != nil || r.ChangeFilter != nil {
		return nil, errors.New("a rollback needs a Pipeline, and takes no filter")
	}
	return c.makePlan(ctx, r.Target, &plan.Rollback{
		Target: r.internal(), Selection: plan.Selection(r.Selection), Stages: r.Pipeline.internal(), Plugins: storedPlugins(r.Plugins), Rules: r.Rules,
		To: r.To, After: r.After, AllowEmpty: r.AllowEmpty, TakeOver: r.TakeOver, Strict: r.Strict,
	}, nil)
}

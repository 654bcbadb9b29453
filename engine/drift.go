package engine

import (
	"context"
	"errors"
	"time"

	"davit.dev/davit/engine/internal/plan"
	"davit.dev/davit/pipeline"
)

// Drift is how an app's objects differ from its last deploy.
type Drift struct {
	App      pipeline.App
	Revision Revision
	// Changes would undo the drift: a create for a missing object, an update for a
	// changed one, and a delete for one that the app owns and the revision lacks.
	Changes  []*pipeline.Change
	Findings []pipeline.Finding
	// Kept lists what other managers have written and a deploy would keep. It is no drift.
	Kept []KeptField
}

// KeptField is a field that another manager owns.
type KeptField struct {
	ID      pipeline.ID
	Path    pipeline.Path
	Manager string
}

// Drift compares an app with its newest revision, and writes nothing. It fails
// if that does not describe the app's last change. awaitLock is as in [Selection].
func (c *Client) Drift(ctx context.Context, t Target, rebuild Rebuild, awaitLock time.Duration) (*Drift, error) {
	if rebuild == nil {
		return nil, errors.New("looking for drift needs a Rebuild")
	}
	op := &plan.Drift{Target: t.internal(), Stages: rebuild.internal(), AwaitLock: awaitLock}
	p, err := c.makePlan(ctx, t, op, nil)
	if err != nil {
		return nil, err
	}
	return &Drift{
		App: p.App, Revision: newRevision(op.Header, p.plan.App), Changes: p.Changes, Findings: p.Findings,
		Kept: convert(op.Kept, func(k plan.KeptField) KeptField { return KeptField(k) }),
	}, nil
}

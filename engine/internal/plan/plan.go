package plan

import (
	"context"
	"slices"

	"davit.dev/davit/engine/internal/guard"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/pipeline"
)

// Plan is what an operation will do to one app. Nothing changes it once it is made.
type Plan struct {
	// Plan has the rows, and their order.
	*pipeline.Plan
	App pipeline.App
	// Findings are the warnings and errors of planning. Errors keep the plan from being applied.
	Findings []pipeline.Finding
	// Losses is the data that the plan erases without leave. It is applied only if a person accepts them.
	Losses []guard.Loss
	// Left lists the objects that stay although they have the app's label and no manifest.
	Left []guard.Leftover
	// Notices tell what the apply does besides its changes, such as taking over a Helm release.
	Notices []string
	// Dropped says, for each object that a transform dropped, which one did and where the object was read.
	Dropped map[pipeline.ID]string
	// Partial is set if the user leaves out some of the app. After such a delete the app is still there.
	Partial bool
	// ChartBefore is the chart of the last deploy, and Chart that of this one. Either may be zero.
	ChartBefore, Chart pipeline.Chart

	// Basis and Entry are for the apply. They are zero in a Plan that a caller has put together.
	Basis Basis
	Entry Entry

	guards  guard.Input
	offered offers
}

// conclude has the guards judge an app's rows, and returns its plan.
func conclude(ctx context.Context, reads Reads, b Basis, name RecordName, rows Rows, others guard.Others) (*Plan, error) {
	input := b.guardInput(reads.Past, rows.Changes, others)
	var verdict guard.Verdict
	if b.Operation.Records != RecordNothing {
		var err error
		if verdict, err = guard.Check(ctx, reads.Cluster, input); err != nil {
			return nil, err
		}
	}
	entry, unrecorded := makeEntry(ctx, reads, b, name, rows)
	if err := reads.Past.Err(); err != nil { // What was worked out without those revisions is wrong.
		return nil, err
	}
	p := &Plan{
		Plan: rows.Plan, App: b.identity(), Losses: verdict.Losses, Left: rows.Left, Dropped: b.Desired.Dropped,
		Partial: b.Compared.Partial, Chart: b.Request.State.Chart, Basis: b, Entry: entry, guards: input, offered: rows.offered,
		Notices: slices.Concat(b.Request.Notices, b.Observed.notices(), rows.Notices, verdict.Notices),
		Findings: judged(b.policy(), b.Request.Findings, b.Desired.Findings, b.Observed.Findings, b.Compared.Findings,
			rows.Findings, verdict.Findings, unrecorded),
	}
	if newest, _ := reads.Past.Newest(); newest != nil {
		p.ChartBefore = newest.Chart
	}
	return p, nil
}

// Err returns a [*RefusedError] if the plan's findings keep it from being applied.
func (p *Plan) Err() error { return refusal(p.policy(), p.Findings) }

func (p *Plan) policy() warning.Policy {
	if p.Basis.App == nil {
		return warning.Policy{}
	}
	return p.Basis.policy()
}

// Pending returns the changes that have something to apply or to wait for.
func (p *Plan) Pending() []*pipeline.Change { return filter(p.Changes, (*pipeline.Change).Pending) }

// Summary counts the pending changes.
func (p *Plan) Summary() Summary { return Summarize(p.Changes) }

// Changed reports whether applying the plan of a deploy adds to the app's history. It may, although no object changes.
func (p *Plan) Changed() bool {
	return p.Entry.Differs || slices.ContainsFunc(p.Changes, (*pipeline.Change).Writes)
}

// Writes reports whether applying the plan writes anything, if only to the record.
func (p *Plan) Writes() bool {
	return p.Basis.Operation.Records == RecordRemoval || p.Changed() || p.Entry.EditsRecord
}

// Restores returns the number of the revision that the plan rolls back to, or zero.
func (p *Plan) Restores() int {
	if restored := p.Basis.Operation.Restores; restored != nil {
		return restored.Header.Number
	}
	return 0
}

// RecordSpec returns the JSON in the app's record as the plan found it, or as a new app's starts out.
// It is nil for a label app.
func (p *Plan) RecordSpec() []byte {
	if p.Basis.App == nil || p.Basis.App.Record == nil {
		return nil
	}
	return p.Basis.App.Record.Spec.JSON()
}

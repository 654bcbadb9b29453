package cli

import (
	"context"
	"errors"
	"sync/atomic"

	"davit.dev/davit/cmd/internal/report"
	"davit.dev/davit/engine"
)

// flow takes a plan to its end: it shows it, asks, applies it and reports.
type flow struct {
	*session
	client *engine.Client
	// kind names the result under -o json.
	kind    string
	diff    *diffFlags
	apply   *applyFlags
	options engine.ApplyOptions

	// deleting asks even if no object changes, since the app's record goes.
	deleting bool
	// refusal, if set, may object to a plan once it has been shown.
	refusal func(*engine.Plan) error
	// logs, if set, shows pods' logs during the apply.
	logs *deployLogs
	// agreed does not ask, since the plan has been reviewed.
	agreed bool
	// recovery, if set, undoes an apply that fails.
	recovery recovery
}

// run returns no result if nothing was applied. Its error may be an exitStatus.
func (f *flow) run(ctx context.Context, plan *engine.Plan) (*engine.Result, error) {
	err := f.review(plan)
	if f.diff.only() || f.output != "json" {
		f.printPlan(plan, err)
	}
	if err != nil {
		return nil, err
	}
	if f.diff.only() {
		return nil, f.exitStatus(plan)
	}
	if err := f.confirm(ctx, plan); err != nil {
		return nil, err
	}
	result, err := f.execute(ctx, plan)
	if err != nil {
		return result, err
	}
	return result, f.exitStatus(result.Plan)
}

// review shows a plan, and returns what stands in its way.
func (f *flow) review(plan *engine.Plan) error {
	if err := f.show(plan); err != nil {
		return err
	}
	if f.refusal != nil {
		if err := f.refusal(plan); err != nil {
			return err
		}
	}
	return plan.Err()
}

func (f *flow) confirm(ctx context.Context, plan *engine.Plan) error {
	if f.agreed || len(plan.Pending()) == 0 && !f.deleting {
		return nil
	}
	return f.ui.Confirm(ctx)
}

// runDocument is a run under -o json.
type runDocument struct {
	*report.ResultDocument
	// Revision is the one that the run stored, and Restores the one that it went back to.
	Revision int          `json:"revision,omitempty"`
	Restores int          `json:"restores,omitempty"`
	Rollback *runDocument `json:"rollback,omitempty"`
}

// execute applies a plan that was agreed to, and undoes it if that is asked for.
func (f *flow) execute(ctx context.Context, plan *engine.Plan) (*engine.Result, error) {
	result, document, err := f.carryOut(ctx, plan)
	if err != nil && f.recovers(ctx, result) {
		err = f.recoverFrom(ctx, result, document, err)
	}
	if f.output == "json" {
		if err != nil {
			document.Error = f.scrub(err.Error())
		}
		f.printJSON(document)
	}
	return result, err
}

// carryOut applies a plan, and says how far that got.
func (f *flow) carryOut(ctx context.Context, plan *engine.Plan) (*engine.Result, *runDocument, error) {
	outliveReader()
	progress := f.view.NewProgress(ctx, f.ui, f.client)
	logs := f.logs.open(ctx, f, plan)
	var started atomic.Bool
	handle := func(event engine.Event) {
		progress.Handle(event)
		if event.Type == engine.EventStarted && !started.Swap(true) {
			logs.start(ctx)
		}
	}
	options := f.options
	options.Replanned = func(next *engine.Plan) error {
		f.ui.Linef("App '%s' changed in the meantime, so it was planned again", next.App.Name)
		if err := f.review(next); err != nil {
			return err
		}
		return f.confirm(ctx, next)
	}

	f.applying.Store(&handle)
	result, err := f.client.Apply(ctx, plan, options)
	logs.stop()
	f.applying.Store(nil)
	progress.Close()
	if result.TrimmedChanges > 0 {
		f.ui.Linef("Deleted %d older app changes", result.TrimmedChanges)
	}

	var found []report.Diagnosis
	if err != nil && started.Load() {
		found = f.view.Diagnose(ctx, f.client, result)
		wayBack := f.rollbackCommand(result)
		if f.recovers(ctx, result) {
			wayBack = ""
		}
		if text := f.view.Failure(result, found, wayBack); text != "" {
			f.ui.Notice("\n" + text)
		}
	}
	document := &runDocument{Revision: result.Revision, Restores: result.Plan.Restores()}
	if f.output == "json" {
		document.ResultDocument = f.view.ResultDocument(f.kind, f.reportOf(result.Plan), result, found, err)
	}
	return result, document, err
}

// exitStatus returns what the exit-status flags ask for, if anything.
func (f *flow) exitStatus(plan *engine.Plan) error {
	changes := len(plan.Pending()) > 0
	switch {
	case f.diff.run && f.diff.exitStatus:
		return diffExitStatus(changes)
	case f.apply.exitStatus && !(f.deleting && f.diff.only()):
		return applyExitStatus(changes)
	}
	return nil
}

// failureOf returns err, unless it only carries an exit status.
func failureOf(err error) error {
	if status := (*exitStatus)(nil); errors.As(err, &status) {
		return nil
	}
	return err
}

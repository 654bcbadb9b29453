package operation

import (
	"context"
	"slices"

	"davit.dev/davit/builtin"
	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

// Kind says what a run does. It is also the kind of the run's JSON document.
type Kind string

// The kinds of run.
const (
	KindDeploy   Kind = "Deploy"
	KindApply    Kind = "Apply"
	KindRollback Kind = "Rollback"
	KindDelete   Kind = "Delete"
	KindForget   Kind = "Forget"
	KindTest     Kind = "Test"
)

// Run is one app's plan, and what became of it.
type Run struct {
	Kind   Kind
	Target engine.Target
	Origin
	// Rules are those of a deploy's input.
	Rules *builtin.Rules
	Plan  *engine.Plan
	// Notes are what a chart says once it is deployed.
	Notes string
	// Missing is set if there is no app to delete. Plan is then empty.
	Missing *engine.NotFoundError
	// Replanned marks a Plan that was made anew because the app changed after it was shown.
	Replanned bool
	// Automatic marks the rollback of a run that failed.
	Automatic bool

	// Result is nil unless the plan was applied, or that was tried.
	Result *engine.Result
	// Err is why the plan was refused, or why it failed.
	Err error
	// BlockedBy is the run whose failure kept this one from being started.
	BlockedBy *Run
	// Rollback is the run that undid this one.
	Rollback *Run

	intent  engine.Intent
	options engine.ApplyOptions
	// refuse, if set, may object to a plan that the engine accepts.
	refuse func(*engine.Plan) error
	// undo, if set, is the rollback to make if the run fails.
	undo *rollbackJob
}

// Origin says how an app came to be in a set. It is zero for an app that is alone.
type Origin struct {
	// Group is the name of the app's group, and Folder where its manifests are.
	Group, Folder string
	// Where is the file and line that name the app, for its errors.
	Where string
}

// User is whoever started an operation that writes.
type User interface {
	// Show presents plans that are to be approved together.
	Show(ctx context.Context, runs []*Run) error
	// Asks reports whether Approve puts a question to a person. Under --yes, or with a piped answer, it does not.
	Asks() bool
	// Approve returns an error unless the plans last shown are to be applied.
	Approve(ctx context.Context) error
	// Applying is called before a run's first write, and ended once it has its Result. The client's events
	// name their app. It is called side by side for the runs of a set that do not need each other.
	Applying(ctx context.Context, run *Run) (ended func())
}

// refusal returns what stands in the way of a plan, but for its losses.
func (r *Run) refusal() error {
	if r.refuse != nil {
		if err := r.refuse(r.Plan); err != nil {
			return err
		}
	}
	return r.Plan.Err()
}

// isPrompted reports whether a run of this kind asks before it is applied. A stored plan has been reviewed already.
func (r *Run) isPrompted() bool { return r.Kind != KindApply && r.Kind != KindTest && !r.Automatic }

// needsApproval is true of a delete even if no object changes, since the record goes.
func (r *Run) needsApproval() bool {
	removes := r.Kind == KindDelete || r.Kind == KindForget
	return r.isPrompted() && r.Missing == nil && (removes || len(r.Plan.Pending()) > 0)
}

// WillRollBack reports whether a run has failed and is to be undone. One that was interrupted is not.
func (r *Run) WillRollBack(ctx context.Context) bool {
	if r.Err == nil || r.undo == nil || ctx.Err() != nil {
		return false
	}
	// A plan file that has written nothing can be applied again, which a rollback would end.
	return r.Result.Revision != 0 && r.Kind != KindApply || r.Result.Wrote()
}

// showsTheSame reports whether two plans show the user the same.
func showsTheSame(a, b *engine.Plan) bool {
	return slices.Equal(a.Losses, b.Losses) && slices.EqualFunc(a.Pending(), b.Pending(), func(x, y *pipeline.Change) bool {
		sameWrite := x.ID == y.ID && x.Op == y.Op && x.Strategy == y.Strategy && x.Hook == y.Hook
		sameEffect := x.Replaces == y.Replaces && x.Adopts == y.Adopts && x.Restarts == y.Restarts
		return sameWrite && sameEffect && sameDiff(x, y)
	})
}

// sameDiff ignores the fields that a change leaves as they are, whatever they have become.
func sameDiff(a, b *pipeline.Change) bool {
	of := func(c *pipeline.Change) []pipeline.Difference {
		return pipeline.Differences(c.Before.Map(), c.After.Map())
	}
	return slices.EqualFunc(of(a), of(b), func(x, y pipeline.Difference) bool {
		return slices.Equal(x.Path, y.Path) && x.Added == y.Added && x.Removed == y.Removed &&
			pipeline.Equal(x.Before, y.Before) && pipeline.Equal(x.After, y.After)
	})
}

package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine/internal/apply/schedule"
	"davit.dev/davit/engine/internal/plan"
	"davit.dev/davit/engine/internal/state"
	"davit.dev/davit/engine/internal/state/record"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

const changesKeptAfterFailedDelete = 5

// applyDelete deletes or forgets an app's objects and then, if none is left, its history and record. lock is nil for a label app.
func applyDelete(ctx context.Context, lock *record.Lock, result *Result, opts Options) error {
	p := result.Plan
	if lock != nil {
		if err := lock.Update(ctx, beginDelete(time.Now().UTC(), p)); err != nil {
			return err
		}
	}
	err := run(ctx, result, opts)
	// A post-delete hook that fails does not bring the app back.
	var hookErr error
	if ctx.Err() == nil && !slices.ContainsFunc(result.Outcomes, func(o schedule.Outcome) bool {
		return o.State != schedule.Done && o.Change.Hook != "post-delete" && o.Change != p.HomeDeletion()
	}) {
		hookErr, err = err, deleteHooks(ctx, p, result.Outcomes, func(_ marks.Hook, o schedule.Outcome) bool { return marks.KeptBy(o.Change.Manifest) == "" })
	}
	if err == nil && !p.Partial {
		err = confirmGone(ctx, p)
	}
	if lock == nil {
		return errors.Join(hookErr, err)
	}
	if err == nil && !p.Partial {
		if err = deleteRecord(ctx, lock, result); err == nil {
			return hookErr
		}
	}
	finishedAt, succeeded := time.Now().UTC(), err == nil
	lock.Defer(func(r *record.Record) {
		r.Spec.LastChange.FinishedAt, r.Spec.LastChange.Successful = finishedAt, &succeeded
	})
	if err != nil && ctx.Err() == nil {
		_, result.TrimmedChanges, _ = p.Store.History(lock.Record()).Trim(ctx, changesKeptAfterFailedDelete) // err is the one to report
	}
	if hookErr != nil {
		return errors.Join(hookErr, err)
	}
	return err
}

// beginDelete keeps the namespaces, or a user confined to some could not finish a delete that failed.
func beginDelete(now time.Time, p *plan.Plan) func(*record.Record) {
	return func(r *record.Record) {
		during := state.RecordedFootprint(r)
		addOwned(during, p, nil)
		during.AddAll(wantedFootprint(p))
		note, current := r.Deploy()
		r.Spec.LastChange = record.Change{StartedAt: now, Description: "delete"}
		during.Store(r, &note)
		if current {
			note.Version, note.Inferred = "", false // what remains is no release
			r.SetDeploy(note)
		}
	}
}

// confirmGone lists the label once more, since the record is all that leads to the objects.
func confirmGone(ctx context.Context, p *plan.Plan) error {
	used, mayStay := state.RecordedFootprint(p.App.Record), map[pipeline.ID]bool{}
	for _, change := range p.Changes {
		if change.Op == pipeline.Delete {
			used.Add(change.Live)
		}
		mayStay[change.ID] = mayStay[change.ID] || change.Hook != "" || change == p.HomeDeletion()
	}
	for _, left := range p.Left {
		mayStay[left.Object.ID()] = true
	}
	found, gaps, err := p.View.Labelled(ctx, used, p.App.Labels())
	if err != nil {
		return err
	}
	for _, g := range gaps {
		if !apierrors.IsForbidden(g.Err) && !p.App.IgnoreFailingAPIs {
			return fmt.Errorf("confirm that the app's %s objects are gone: %w", g.Kind, g.Err)
		}
	}
	var left []string
	for _, obj := range found {
		if p.App.Owns(obj) && !mayStay[obj.ID()] {
			left = append(left, "- "+obj.String())
		}
	}
	if len(left) == 0 {
		return nil
	}
	slices.Sort(left)
	return errors.New("Expected all resources to be gone, but found:\n" + strings.Join(left, "\n") + "\nThe app is kept: run delete again")
}

func deleteRecord(ctx context.Context, lock *record.Lock, result *Result) error {
	store := result.Plan.Store
	if err := store.DeleteRevisions(ctx, lock.Record()); err != nil {
		return err
	}
	if _, _, err := store.History(lock.Record()).Trim(ctx, 0); err != nil {
		return err
	}
	if shadowed := result.Plan.App.Shadowed; shadowed != nil {
		if err := record.Remove(ctx, store.Kube, shadowed); err != nil {
			return err
		}
	}
	if result.Plan.HomeDeletion() != nil {
		return nil // the record goes with its namespace, and leads to that until then
	}
	if err := lock.Destroy(ctx); err != nil {
		return err
	}
	result.AppDeleted = true
	return nil
}

// deleteHome deletes the app's own namespace once the lock, which lives in it, is released.
func deleteHome(ctx context.Context, r *record.Record, result *Result, opts Options) error {
	home := result.Plan.HomeDeletion()
	if err := runGraph(ctx, result, pipeline.Graph{{Change: home}}, opts); err != nil {
		return err
	}
	// Unless the Namespace was awaited, its controller may not have got to the record yet.
	err := record.Remove(ctx, result.Plan.Store.Kube, r)
	if apierrors.IsForbidden(err) { // the rights went with the namespace
		err = nil
	}
	result.AppDeleted = err == nil
	return err
}

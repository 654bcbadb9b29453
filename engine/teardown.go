package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine/internal/record"
	"davit.dev/davit/pipeline"
)

const changesKeptAfterFailedDelete = 5

// applyDelete deletes an app's objects and then, if none is left, its history and record.
func (s *session) applyDelete(ctx context.Context, result *Result) error {
	p := result.Plan
	if s.lock != nil {
		if err := s.lock.Update(ctx, beginDelete(time.Now().UTC(), p)); err != nil {
			return err
		}
	}
	err := s.run(ctx, result)
	if err == nil && !p.partial {
		err = p.confirmGone(ctx)
	}
	if s.lock == nil {
		return err
	}
	if err == nil && !p.partial {
		if err = s.deleteRecord(ctx, result); err == nil {
			return nil
		}
	}
	finishedAt, succeeded := time.Now().UTC(), err == nil
	s.lock.Defer(func(r *record.Record) {
		r.Spec.LastChange.FinishedAt, r.Spec.LastChange.Successful = finishedAt, &succeeded
	})
	if err != nil && ctx.Err() == nil {
		_, result.TrimmedChanges, _ = s.history().Trim(ctx, changesKeptAfterFailedDelete) // err is the one to report
	}
	return err
}

// beginDelete keeps the namespaces, or a user confined to some could not finish a delete that failed.
func beginDelete(now time.Time, p *Plan) func(*record.Record) {
	return func(r *record.Record) {
		during := recordedFootprint(r)
		p.addOwned(during, nil)
		note, current := r.Deploy()
		r.Spec.LastChange = record.Change{StartedAt: now, Description: "delete"}
		during.store(r, &note)
		if current {
			note.Version, note.Inferred = "", false // what remains is no release
			r.SetDeploy(note)
		}
	}
}

// confirmGone lists the label once more, since the record is all that leads to the objects.
func (p *Plan) confirmGone(ctx context.Context) error {
	used := recordedFootprint(p.record)
	for _, change := range p.Changes {
		if change.Op == pipeline.Delete {
			used.add(change.Live)
		}
	}
	found, err := p.view.search(ctx, searchScope{
		resources: p.view.resourcesToList(used, snapshotScope{}), labels: p.app.labels(), metadataOnly: true,
	})
	if err != nil {
		return err
	}
	for _, g := range found.gaps {
		if !apierrors.IsForbidden(g.err) && !p.app.IgnoreFailingAPIs {
			return fmt.Errorf("confirm that the app's %s objects are gone: %w", g.kind, g.err)
		}
	}
	home := p.homeDeletion()
	var left []string
	for _, obj := range found.objects {
		if p.app.owns(obj) && (home == nil || obj.ID() != home.ID) {
			left = append(left, "- "+obj.String())
		}
	}
	if len(left) == 0 {
		return nil
	}
	slices.Sort(left)
	return errors.New("Expected all resources to be gone, but found:\n" + strings.Join(left, "\n") +
		"\nThe app is kept: run delete again")
}

func (s *session) deleteRecord(ctx context.Context, result *Result) error {
	if err := s.client.deleteRevisions(ctx, s.lock.Record()); err != nil {
		return err
	}
	if _, _, err := s.history().Trim(ctx, 0); err != nil {
		return err
	}
	if shadowed := result.Plan.app.Shadowed; shadowed != nil {
		if err := record.Remove(ctx, s.client.kube, shadowed); err != nil {
			return err
		}
	}
	if result.Plan.homeDeletion() != nil {
		return nil // the record goes with its namespace, and leads to that until then
	}
	if err := s.lock.Destroy(ctx); err != nil {
		return err
	}
	result.AppDeleted = true
	return nil
}

// deleteHome deletes the app's own namespace once the lock, which lives in it, is released.
func (s *session) deleteHome(ctx context.Context, result *Result) error {
	home := result.Plan.homeDeletion()
	i := slices.IndexFunc(result.Outcomes, func(o Outcome) bool { return o.Change == home })
	if err := s.newRun(result.Plan, pipeline.Graph{{Change: home}}, result.Outcomes[i:i+1]).execute(ctx); err != nil {
		return err
	}
	// Unless the Namespace was awaited, its controller may not have got to the record yet.
	err := record.Remove(ctx, s.client.kube, s.lock.Record())
	if apierrors.IsForbidden(err) {
		err = nil // the rights went with the namespace
	}
	result.AppDeleted = err == nil
	return err
}

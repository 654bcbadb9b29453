package engine

import (
	"context"
	"errors"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine/internal/record"
	"davit.dev/davit/pipeline"
)

// applyDeploy runs a deploy between the two writes of its entry in the record and the history.
func (s *session) applyDeploy(ctx context.Context, result *Result) error {
	p := result.Plan
	if s.lock == nil {
		return s.run(ctx, result)
	}
	if err := s.settleRecord(ctx, p); err != nil {
		return err
	}
	if !p.isChange() {
		s.vacant = false
		return s.run(ctx, result)
	}
	change, err := s.beginDeploy(ctx, p)
	if err != nil {
		return err
	}
	err = s.run(ctx, result)
	s.finishDeploy(ctx, result, change, err == nil)
	return err
}

// settleRecord gives the record the name and labels that the plan wants.
func (s *session) settleRecord(ctx context.Context, p *Plan) error {
	if shadowed := p.app.Shadowed; shadowed != nil {
		if err := record.Remove(ctx, s.client.kube, shadowed); err != nil {
			return err
		}
	}
	if r := s.lock.Record(); p.movesRecord(r) {
		if err := s.client.move(ctx, s.lock, r.Namespace, p.app.App, p.entry.suffixed); err != nil {
			return err
		}
	}
	if len(p.deploy.Labels) > 0 {
		s.lock.Defer(func(r *record.Record) { maps.Copy(r.Labels, p.deploy.Labels) })
	}
	return nil
}

// beginDeploy widens the record to cover all that the deploy may write.
func (s *session) beginDeploy(ctx context.Context, p *Plan) (*record.Entry, error) {
	// An interrupt between the two writes would leave a history object that no record names.
	ctx, cancel := windDown(ctx)
	defer cancel()

	wanted, summary := p.wantedFootprint(), p.Summary()
	change := &record.Entry{Deploy: p.entry.note, Change: record.Change{
		StartedAt:   time.Now().UTC(),
		Description: "update: Op: " + summary.Ops() + " / Wait to: " + summary.Waits(),
		Namespaces:  wanted.namespaceList(),
	}}
	change.Deploy.By, change.Deploy.StartedAt = s.client.who(), change.Change.StartedAt
	if s.opts.KeepChanges > 0 {
		change.Name = record.NewEntryName(p.app.App)
		if err := s.history().Save(ctx, change); err != nil {
			return nil, err
		}
	}
	s.vacant = false

	during := recordedFootprint(s.lock.Record())
	during.addAll(wanted)
	p.addOwned(during, nil)
	return change, s.lock.Update(ctx, func(r *record.Record) {
		writeChange(r, change, during)
		r.SetRules(p.entry.rules)
	})
}

// finishDeploy records the outcome and, after a success, narrows the record to what is left.
func (s *session) finishDeploy(ctx context.Context, result *Result, change *record.Entry, succeeded bool) {
	ctx, cancel := windDown(ctx)
	defer cancel()

	change.Change.FinishedAt, change.Change.Successful = time.Now().UTC(), &succeeded
	var after footprint
	if succeeded {
		after = result.remainingFootprint()
	} else {
		after = result.touchedFootprint()
	}
	s.lock.Defer(func(r *record.Record) { writeChange(r, change, after) })

	var err error
	if change.Name != "" {
		err = s.history().Save(ctx, change)
	}
	if err == nil {
		_, result.TrimmedChanges, err = s.history().Trim(ctx, s.opts.KeepChanges)
	}
	if lost := (*LockLostError)(nil); err != nil && !errors.As(err, &lost) {
		s.client.warn("the app's history is not up to date: " + err.Error())
	}
}

func writeChange(r *record.Record, change *record.Entry, f footprint) {
	r.Spec.LastChangeName, r.Spec.LastChange = change.Name, change.Change
	note := change.Deploy
	f.store(r, &note)
	r.SetDeploy(note)
}

func (s *session) history() record.History {
	return record.History{Client: s.client.kube, Record: s.lock.Record()}
}

// wantedFootprint covers the plan's manifests, and the namespaces of those that a filter left out.
func (p *Plan) wantedFootprint() footprint {
	f := newFootprint()
	for _, change := range p.Changes {
		if change.Manifest != nil {
			f.add(change.Manifest)
		}
	}
	for _, manifest := range p.rendered {
		f.namespaces[placeOf(manifest.ID()).namespace] = true
	}
	return f
}

// addOwned adds the app's live objects to f, but for those that have left it.
func (p *Plan) addOwned(f footprint, left map[pipeline.ID]bool) {
	planned := make(map[pipeline.ID]bool, len(p.Changes))
	for _, change := range p.Changes {
		planned[change.ID] = change.Manifest != nil
	}
	for _, obj := range p.found.objects {
		if !left[obj.ID()] && !planned[obj.ID()] && p.app.owns(obj) {
			f.add(obj)
		}
	}
}

// touchedFootprint covers all that may exist after a failed deploy. It has no place where
// nothing was written, as one that is closed to the user would keep them from deleting the app.
func (r *Result) touchedFootprint() footprint {
	p := r.Plan
	f := p.wantedFootprint()
	clear(f.places)
	f.addAll(recordedFootprint(p.record))
	p.addOwned(f, nil)
	untouched := map[*pipeline.Change]bool{}
	for _, outcome := range r.Outcomes {
		untouched[outcome.Change] = outcome.Change.Live == nil && (outcome.State == NotStarted || apierrors.IsForbidden(outcome.Err) && outcome.State == Rejected)
	}
	for _, change := range p.Changes {
		if change.Manifest != nil && !untouched[change] {
			f.add(change.Manifest)
		}
	}
	return f
}

// remainingFootprint covers all that may exist after a successful deploy: also what it spared, could not see, or did not see go.
func (r *Result) remainingFootprint() footprint {
	left := map[pipeline.ID]bool{}
	for _, outcome := range r.Outcomes {
		left[outcome.Change.ID] = outcome.Change.Op == pipeline.Delete && (outcome.Live == nil || !r.Plan.app.selects(outcome.Live))
	}
	f := r.Plan.wantedFootprint()
	f.addAll(r.Plan.found.hidden)
	r.Plan.addOwned(f, left)
	return f
}

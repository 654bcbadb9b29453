package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"davit.dev/davit/engine/internal/apply/schedule"
	"davit.dev/davit/engine/internal/plan"
	"davit.dev/davit/engine/internal/state"
	"davit.dev/davit/engine/internal/state/record"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/pipeline"
)

// deploy runs a plan between the two writes of its entry in the record and the history.
func (a *applier) deploy(ctx context.Context) error {
	if a.lock.Lock == nil {
		return a.runAndRetire(ctx)
	}
	if err := a.settleRecord(ctx); err != nil {
		return err
	}
	a.lock.vacant = false
	if !a.Plan.Changed() {
		return a.run(ctx)
	}
	windDown, cancel := state.WindDown(ctx) // An interrupt must not leave it unknown whether the change has begun or ended.
	defer cancel()
	entry := a.lock.begun
	if entry == nil {
		var begin func(*record.Record)
		entry, begin = a.newEntry()
		if err := a.lock.Update(windDown, begin); err != nil {
			return err
		}
	}
	created := a.createEntry(windDown, *entry)
	sharesQuota := func(o schedule.Outcome) bool { return o.Change.Live == nil && o.Change.ID.Is("", "ConfigMap") }
	if len(a.Outcomes) >= a.opts.Concurrency || slices.ContainsFunc(a.Outcomes, sharesQuota) {
		created()
	}

	revisions := &revisionWriter{applier: a}
	err := revisions.begin(ctx)
	if err == nil {
		err = a.runAndRetire(ctx)
	}
	finished := a.finishEntry(*entry, err == nil)
	var history sync.WaitGroup
	history.Go(func() { a.saveHistory(windDown, created(), finished) })
	revisions.finish(windDown, err)
	history.Wait()
	return err
}

// runAndRetire also makes sure that Helm has no record left of a release that the plan takes over:
// one that it has added meanwhile would be enough to uninstall the app.
func (a *applier) runAndRetire(ctx context.Context) error {
	old := a.Plan.Basis.Request.Predecessor
	err := a.run(ctx)
	isRetiring := func(o schedule.Outcome) bool { return o.Change.Retires && o.State != schedule.NotStarted }
	if err == nil {
		var left []pipeline.ID
		if left, err = plan.HelmRecords(ctx, a.Plan.Basis.Opened.View.Fresh(), old); len(left) > 0 {
			err = fmt.Errorf("it has added %s meanwhile", left[0])
		}
	}
	if err != nil && slices.ContainsFunc(a.Outcomes, isRetiring) {
		return fmt.Errorf("the app is deployed, but Helm still has the release '%s'; do not uninstall it, and deploy again: %w", old.Name, err)
	}
	return err
}

// settleRecord gives the record the name, labels and settings that the plan wants.
func (a *applier) settleRecord(ctx context.Context) error {
	if a.app.Shadowed != nil {
		if err := record.Remove(ctx, a.store.Kube, a.app.Shadowed); err != nil {
			return err
		}
	}
	if r := a.lock.Record(); a.Plan.Entry.Moves(a.app, r) {
		if err := a.store.Move(ctx, a.lock.Lock, r.Namespace, a.app.App, a.Plan.Entry.Suffixed); err != nil {
			return err
		}
	}
	if !a.Plan.Changed() { // else they go with its entry
		a.lock.Defer(a.noteChoices)
	}
	return nil
}

func (a *applier) noteChoices(r *record.Record) {
	maps.Copy(r.Labels, a.Plan.Basis.Request.Labels)
	r.Remember(a.Plan.Basis.Request.Settings)
}

// newEntry returns the entry of a deploy that starts now, and the edit that puts it into the record.
// The edit widens the record to cover all that the deploy may write.
func (a *applier) newEntry() (*record.Entry, func(*record.Record)) {
	p := a.Plan
	wanted, summary := wantedFootprint(p), p.Summary()
	entry := &record.Entry{Deploy: p.Entry.Note, Change: record.Change{
		StartedAt:   time.Now().UTC(),
		Description: "update: Op: " + summary.Ops() + " / Wait to: " + summary.Waits(),
		Namespaces:  wanted.NamespaceList(),
	}}
	entry.Deploy.By = a.store.Who()
	entry.Deploy.StartedAt = entry.Change.StartedAt
	entry.Deploy.Installing = p.Entry.Installs
	if a.opts.KeepChanges > 0 {
		entry.Name = record.NewEntryName(a.app.App)
	}
	return entry, func(r *record.Record) {
		during := state.RecordedFootprint(r)
		during.AddAll(wanted)
		addOwned(during, p, nil)
		a.noteChoices(r)
		writeChange(r, *entry, during)
		r.SetRules(p.Entry.Rules)
	}
}

// createEntry starts to create the history object, and returns the function that waits for it. Nothing depends on
// it, so it tries once and makes no room in a quota, which the objects may need. saveHistory tries again.
func (a *applier) createEntry(ctx context.Context, entry record.Entry) func() *record.Entry {
	history := a.store.History(a.lock.Record())
	created := sync.OnceValue(func() *record.Entry {
		if entry.Name != "" {
			_ = history.Save(ctx, &entry)
		}
		return &entry
	})
	go created()
	return created
}

// finishEntry records the outcome and, after a success, narrows the record to what is left.
func (a *applier) finishEntry(entry record.Entry, succeeded bool) record.Entry {
	entry.Change.FinishedAt = time.Now().UTC()
	entry.Change.Successful = &succeeded
	var after state.Footprint
	if succeeded {
		after = remainingFootprint(a.Result)
		entry.Deploy.Installing = a.Plan.Entry.Note.Installing
	} else {
		after = touchedFootprint(a.Result)
		if stored := a.Plan.Basis.Operation.Reviewed; stored != nil && !a.Wrote() {
			entry.Deploy.IdleSince = &stored.LastChange
		}
		entry.Deploy.Unready = []string{}
		for _, outcome := range a.Outcomes {
			if c := outcome.Change; c.ID.IsCustom() && c.Wait == pipeline.WaitReconcile && outcome.State != schedule.Done {
				entry.Deploy.Unready = append(entry.Deploy.Unready, c.ID.Key())
			}
		}
	}
	a.lock.Defer(func(r *record.Record) { writeChange(r, entry, after) })
	return entry
}

func (a *applier) saveHistory(ctx context.Context, entry *record.Entry, finished record.Entry) {
	r := a.lock.Record()
	history := a.store.History(r)
	entry.Change = finished.Change
	entry.Deploy = finished.Deploy
	var group errgroup.Group
	if entry.Name != "" { // It is the newest, so the trim cannot meet it.
		group.Go(func() error { // The plan's record names the last entry that is sure to exist, which must not make room.
			return a.store.WithRoom(ctx, a.app.Record, r.Namespace, func() error { return history.Save(ctx, entry) })
		})
	}
	group.Go(func() (err error) {
		_, a.TrimmedChanges, err = history.Trim(ctx, a.opts.KeepChanges)
		return err
	})
	a.warnUnlessLost(group.Wait(), "the app's history is not up to date")
}

// warnUnlessLost leaves a lost lock to the error of the apply.
func (a *applier) warnUnlessLost(err error, consequence string) {
	if err != nil && !errors.As(err, new(*record.LockLostError)) {
		a.store.Events.Warn(warning.NotRecorded.New("%s: %v", consequence, err))
	}
}

func writeChange(r *record.Record, entry record.Entry, f state.Footprint) {
	r.Spec.LastChangeName = entry.Name
	r.Spec.LastChange = entry.Change
	f.Store(r, &entry.Deploy)
	r.SetDeploy(entry.Deploy)
}

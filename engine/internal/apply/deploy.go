package apply

import (
	"context"
	"errors"
	"maps"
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
type deploy struct {
	*Result
	lock  *appLock
	opts  Options
	entry record.Entry
	// before is the change that this one follows.
	before string
}

func applyDeploy(ctx context.Context, lock *appLock, result *Result, opts Options) error {
	p := result.Plan
	if lock.Lock == nil {
		return run(ctx, result, opts)
	}
	if err := settleRecord(ctx, lock.Lock, p); err != nil {
		return err
	}
	if !p.IsChange() {
		lock.vacant = false
		return run(ctx, result, opts)
	}
	d := &deploy{Result: result, lock: lock, opts: opts, before: lock.Record().ChangeID()}
	if err := d.begin(ctx); err != nil {
		return err
	}
	revisions := revisionWriter{d: d}
	revisions.begin(ctx)
	err := run(ctx, result, opts)
	ctx, cancel := state.WindDown(ctx)
	defer cancel()
	var history sync.WaitGroup
	d.finish(err == nil)
	history.Go(func() { d.saveHistory(ctx) })
	revisions.finish(ctx, err)
	history.Wait()
	if err != nil {
		return err
	}
	return retireRelease(ctx, p)
}

// settleRecord gives the record the name and labels that the plan wants.
func settleRecord(ctx context.Context, lock *record.Lock, p *plan.Plan) error {
	if shadowed := p.App.Shadowed; shadowed != nil {
		if err := record.Remove(ctx, p.Store.Kube, shadowed); err != nil {
			return err
		}
	}
	if r := lock.Record(); p.MovesRecord(r) {
		if err := p.Store.Move(ctx, lock, r.Namespace, p.App.App, p.Entry.Suffixed); err != nil {
			return err
		}
	}
	if len(p.Request.Labels) > 0 {
		lock.Defer(func(r *record.Record) { maps.Copy(r.Labels, p.Request.Labels) })
	}
	return nil
}

// begin widens the record to cover all that the deploy may write.
func (d *deploy) begin(ctx context.Context) error {
	// An interrupt between the two writes would leave a history object that no record names.
	ctx, cancel := state.WindDown(ctx)
	defer cancel()
	p, r := d.Plan, d.lock.Record()
	wanted, summary := wantedFootprint(p), plan.Summarize(p.Changes)
	d.entry = record.Entry{Deploy: p.Entry.Note, Change: record.Change{
		StartedAt:   time.Now().UTC(),
		Description: "update: Op: " + summary.Ops() + " / Wait to: " + summary.Waits(),
		Namespaces:  wanted.NamespaceList(),
	}}
	d.entry.Deploy.By, d.entry.Deploy.StartedAt, d.entry.Deploy.Installing = p.Store.Who(), d.entry.Change.StartedAt, p.Env.Operation == "install"
	if d.opts.KeepChanges > 0 {
		d.entry.Name = record.NewEntryName(p.App.App)
		if err := p.Store.WithRoom(ctx, r, r.Namespace, func() error { return p.Store.History(r).Save(ctx, &d.entry) }); err != nil {
			return err
		}
	}
	d.lock.vacant = false
	during := state.RecordedFootprint(r)
	during.AddAll(wanted)
	addOwned(during, p, nil)
	return d.lock.Update(ctx, func(r *record.Record) {
		writeChange(r, d.entry, during)
		r.SetRules(p.Entry.Rules)
	})
}

// finish records the outcome and, after a success, narrows the record to what is left.
func (d *deploy) finish(succeeded bool) {
	d.entry.Change.FinishedAt, d.entry.Change.Successful = time.Now().UTC(), &succeeded
	var after state.Footprint
	if succeeded {
		after, d.entry.Deploy.Installing = remainingFootprint(d.Result), false
	} else {
		after, d.entry.Deploy.Unready = touchedFootprint(d.Result), []string{}
		for _, outcome := range d.Outcomes {
			if c := outcome.Change; c.ID.IsCustom() && c.Wait == pipeline.WaitReconcile && outcome.State != schedule.Done {
				d.entry.Deploy.Unready = append(d.entry.Deploy.Unready, c.ID.Key())
			}
		}
	}
	entry := d.entry
	d.lock.Defer(func(r *record.Record) { writeChange(r, entry, after) })
}

func (d *deploy) saveHistory(ctx context.Context) {
	history := d.Plan.Store.History(d.lock.Record())
	var group errgroup.Group
	if d.entry.Name != "" { // It exists since begin, and is the newest, so the trim cannot meet it.
		group.Go(func() error { return history.Save(ctx, &d.entry) })
	}
	group.Go(func() (err error) {
		_, d.TrimmedChanges, err = history.Trim(ctx, d.opts.KeepChanges)
		return err
	})
	warnUnlessLost(d.Plan, group.Wait(), "the app's history is not up to date")
}

// warnUnlessLost leaves a lost lock to the error of the apply.
func warnUnlessLost(p *plan.Plan, err error, consequence string) {
	if err != nil && !errors.As(err, new(*record.LockLostError)) {
		p.Store.Events.Warn(warning.NotRecorded.New("%s: %v", consequence, err))
	}
}

func writeChange(r *record.Record, entry record.Entry, f state.Footprint) {
	r.Spec.LastChangeName, r.Spec.LastChange = entry.Name, entry.Change
	f.Store(r, &entry.Deploy)
	r.SetDeploy(entry.Deploy)
}

package apply

import (
	"context"
	"errors"
	"strings"
	"sync"

	"davit.dev/davit/engine/internal/plan"
	"davit.dev/davit/engine/internal/state/record"
	"davit.dev/davit/engine/internal/state/revision"
)

const maxFailureLength = 2 << 10

// revisionWriter stores the revision of a deploy, whether or not that succeeds. Failing to only warns.
type revisionWriter struct {
	d       *deploy
	header  revision.Header
	content *revision.Content
	// packed is the content as a success leaves it, once packing has ended. It may be nil.
	packed  *revision.Packed
	packing sync.WaitGroup
}

// begin stores the revision early if it has newly generated values, since a run that is killed would
// otherwise leave a password in the cluster that the next run makes anew. Else it packs it while the objects are written.
func (w *revisionWriter) begin(ctx context.Context) {
	p, r := w.d.Plan, w.d.lock.Record()
	if plan.RenewsGenerated(ctx, p) {
		_, _ = w.store(ctx, errors.New("the deploy was cut off")) // finish meets the error again
	} else if revisions, err := p.Past.Revisions(); err == nil && p.Request.Release == nil && !p.Partial {
		w.packing.Go(func() {
			w.describe(ctx, revisions, r)
			if packed, err := w.content.Pack(r.Namespace); err == nil {
				w.packed = packed
			}
		})
	}
}

func (w *revisionWriter) finish(ctx context.Context, failure error) {
	revisions, err := w.store(ctx, failure)
	if err != nil {
		warnUnlessLost(w.d.Plan, err, "this deploy has no revision, so rollback and drift are off until one has")
		return
	}
	w.d.Revision = w.header.Number
	if previous, err := revisions.Previous(w.header.Change); err == nil {
		w.d.RollbackRevision = previous.Number
	}
	warnUnlessLost(w.d.Plan, revisions.Trim(ctx, w.d.opts.KeepRevisions), "old revisions stay")
}

func (w *revisionWriter) store(ctx context.Context, failure error) (*revision.Store, error) {
	w.packing.Wait()
	p, r := w.d.Plan, w.d.lock.Record()
	revisions, err := p.Past.Revisions() // still true, as the app has not moved since
	if err != nil {
		revisions, err = p.Store.Revisions(ctx, r)
	}
	if err != nil {
		return nil, err
	}
	add := func(header revision.Header, content *revision.Content, packed *revision.Packed) (number int, err error) {
		if packed == nil {
			if packed, err = content.Pack(r.Namespace); err != nil {
				return 0, err
			}
		}
		header.App = r.App()
		err = p.Store.WithRoom(ctx, r, r.Namespace, func() (err error) {
			number, err = revisions.Add(ctx, header, packed)
			return err
		})
		return number, err
	}
	if release := p.Request.Release; release != nil && len(release.Manifests) > 0 && len(revisions.History) == 0 {
		_, err := add(
			revision.Header{Time: r.Spec.LastChange.StartedAt, Who: plan.HelmUser, AppVersion: release.Version, Succeeded: true, Whole: true, Change: w.d.before},
			&revision.Content{
				Objects: release.Manifests, AllSecrets: p.Request.RevisionAllSecrets, Rules: p.Request.Rules, Settings: p.Request.Settings,
				Generated: p.Request.Generated, // they were read back from it
			}, nil)
		if err != nil {
			return nil, err
		}
	}
	if w.content == nil {
		w.describe(ctx, revisions, r)
	}
	w.header.Succeeded, w.content.Failure = failure == nil, ""
	if failure != nil {
		text := p.Store.Kube.Scrub(failure.Error())
		w.content.Failure, w.packed = strings.ToValidUTF8(text[:min(len(text), maxFailureLength)], ""), nil
	}
	number, err := add(w.header, w.content, w.packed)
	if err == nil {
		w.header.Number = number
	}
	return revisions, err
}

func (w *revisionWriter) describe(ctx context.Context, revisions *revision.Store, r *record.Record) {
	p, before := w.d.Plan, w.d.before
	header := revision.Header{
		Time: r.Spec.LastChange.StartedAt, Who: p.Store.Who(), AppVersion: p.Entry.Note.Version, Inferred: p.Entry.Note.Inferred,
		Whole: true, Change: r.ChangeID(), Plugins: p.Request.Plugins,
	}
	last, follows := revisions.Link(&header, before)
	content := p.Content()
	if back, ok := p.Op.(*plan.Rollback); ok {
		header.Restores, content.Withheld, content.Adopted = back.Header.Number, back.Withheld, back.KeptAdopted(p)
	} else if p.Partial {
		base := &revision.Content{}
		header.Partial, header.Whole = true, before == ""
		if follows {
			// Without the one before, the part alone is still worth recording.
			stored, err := revisions.Read(ctx, last)
			if warnUnlessLost(p, err, "this deploy's revision holds only a part of the app"); err == nil {
				base, header.Whole, header.Plugins = stored, last.Whole, revision.MergePlugins(last.Plugins, header.Plugins)
			}
		}
		content = revision.Merge(base, content, p.Changes)
	}
	for _, change := range p.Changes {
		if change.Adopts && change.Writes() {
			content.Adopted = append(content.Adopted, change.ID)
		}
	}
	header.Adopts = len(content.Adopted) > 0
	w.header, w.content = header, content
}

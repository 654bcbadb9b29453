package apply

import (
	"context"
	"errors"
	"strings"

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
}

// begin stores the revision early if it has newly generated values, since a run that is killed would
// otherwise leave a password in the cluster that the next run makes anew.
func (w *revisionWriter) begin(ctx context.Context) {
	if plan.RenewsGenerated(ctx, w.d.Plan) {
		_, _ = w.store(ctx, errors.New("the deploy was cut off")) // finish meets the error again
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
	p, r := w.d.Plan, w.d.lock.Record()
	revisions, err := p.Past.Revisions() // still true, as the app has not moved since
	if err != nil {
		revisions, err = p.Store.Revisions(ctx, r)
	}
	if err != nil {
		return nil, err
	}
	add := func(header revision.Header, content *revision.Content) (number int, err error) {
		if !content.AllSecrets {
			content = content.Withhold(r.Namespace)
		}
		header.App, header.Objects = r.App(), len(content.Objects)+len(content.Withheld)
		err = p.Store.WithRoom(ctx, r, r.Namespace, func() (err error) {
			number, err = revisions.Add(ctx, header, content)
			return err
		})
		return number, err
	}
	if release := p.Request.Release; release != nil && len(release.Manifests) > 0 && len(revisions.History) == 0 {
		_, err := add(
			revision.Header{Time: r.Spec.LastChange.StartedAt, Who: plan.HelmUser, AppVersion: release.Version, Succeeded: true, Whole: true, Change: w.d.before},
			&revision.Content{Objects: release.Manifests, AllSecrets: p.Request.RevisionAllSecrets, Rules: p.Request.Rules, Settings: p.Request.Settings})
		if err != nil {
			return nil, err
		}
	}
	if w.header.Number == 0 {
		w.describe(ctx, revisions, r)
	}
	w.header.Succeeded, w.content.Failure = failure == nil, ""
	if failure != nil {
		text := p.Store.Kube.Scrub(failure.Error())
		w.content.Failure = strings.ToValidUTF8(text[:min(len(text), maxFailureLength)], "")
	}
	number, err := add(w.header, w.content)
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

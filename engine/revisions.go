package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine/internal/record"
	"davit.dev/davit/engine/internal/revision"
	"davit.dev/davit/pipeline"
)

// changeID names a record's last change. It is empty before the first.
func changeID(r *record.Record) string {
	if r == nil || r.Spec.LastChange.StartedAt.IsZero() {
		return ""
	}
	return r.Spec.LastChange.StartedAt.UTC().Format(time.RFC3339Nano)
}

func (c *Client) openRevisions(ctx context.Context, r *record.Record) (*revision.Store, error) {
	return revision.Open(ctx, c.kube, r.Namespace, r.Spec.LabelValue)
}

// keepRevision stores the revision of a deploy that has replaced the change
// before, whether or not it succeeded. Failing to only warns.
func (s *session) keepRevision(ctx context.Context, result *Result, before string) {
	if s.lock == nil || result.Plan.deploy == nil || changeID(s.lock.Record()) == before {
		return
	}
	ctx, cancel := windDown(ctx)
	defer cancel()
	store, err := s.client.openRevisions(ctx, s.lock.Record())
	if err == nil {
		err = s.addRevision(ctx, store, result, before)
	}
	if err != nil {
		if !errors.As(err, new(*LockLostError)) {
			s.client.warn("this deploy has no revision, so rollback and drift are off until one has: " + err.Error())
		}
		return
	}
	if err := store.Trim(ctx); err != nil {
		s.client.warn("old revisions stay: " + err.Error())
	}
}

func (s *session) addRevision(ctx context.Context, store *revision.Store, result *Result, before string) error {
	p, r := result.Plan, s.lock.Record()
	d := p.deploy
	header := revision.Header{
		Time: r.Spec.LastChange.StartedAt, Who: s.client.who(), AppVersion: p.entry.note.Version, Inferred: p.entry.note.Inferred,
		Succeeded: r.Spec.LastChange.Succeeded(), Whole: true, Change: changeID(r), Plugins: storedPlugins(d.Plugins),
	}
	last, follows := store.Link(&header, before)
	content := &revision.Content{Objects: p.rendered, AllSecrets: d.RevisionAllSecrets, Rules: d.Rules, Settings: d.Settings}
	switch {
	case d.restores != nil:
		header.Restores, content.Withheld = d.restores.number, d.restores.withheld
	case p.partial:
		base := &revision.Content{}
		header.Partial, header.Whole = true, before == ""
		if follows {
			// Without the one before, the part alone is still worth recording.
			if stored, err := store.Read(ctx, last); err != nil {
				s.client.warn("this deploy's revision holds only a part of the app: " + err.Error())
			} else {
				base, header.Whole, header.Plugins = stored, last.Whole, revision.MergePlugins(last.Plugins, header.Plugins)
			}
		}
		content = revision.Merge(base, content, p.Changes)
	}
	if !content.AllSecrets {
		content = content.Withhold(r.Namespace)
	}
	content.Adopted = p.adoptions()
	header.Objects, header.Adopts = len(content.Objects)+len(content.Withheld), len(content.Adopted) > 0
	packed, err := content.Encode()
	if err != nil {
		return err
	}
	if result.Revision, err = store.Add(ctx, header, packed); err != nil {
		return err
	}
	if previous, err := store.Previous(header.Change); err == nil {
		result.RollbackRevision = previous.Number
	}
	return nil
}

// adoptions returns what the plan adopts. An automatic rollback adds what it kept
// for having been adopted, so that the next one keeps it too.
func (p *Plan) adoptions() []pipeline.ID {
	var adopted []pipeline.ID
	for _, change := range p.Changes {
		if change.Adopts && sends(change) {
			adopted = append(adopted, change.ID)
		}
	}
	if restores := p.deploy.restores; restores != nil {
		for _, obj := range p.found.objects {
			if restores.adopted[obj.ID()] && !p.selected(obj) {
				adopted = append(adopted, obj.ID())
			}
		}
	}
	return adopted
}

// checkRevisionFormat keeps a delete or a move from starting on an app whose revisions it must not touch.
func (c *Client) checkRevisionFormat(ctx context.Context, r *record.Record) error {
	if r == nil {
		return nil
	}
	if _, err := c.openRevisions(ctx, r); errors.As(err, new(*revision.FormatError)) {
		return err
	}
	return nil
}

// copyRevisions follows a record to another namespace.
func (c *Client) copyRevisions(ctx context.Context, from, to *record.Record) error {
	store, err := c.openRevisions(ctx, from)
	if err == nil {
		err = store.CopyTo(ctx, to.Namespace)
	}
	if apierrors.IsForbidden(err) {
		c.warn("the app's revisions do not move with it, so rollback and drift are off until the next deploy: " + err.Error())
		return nil
	}
	return err
}

// deleteRevisions runs before a record goes, with its app or to another namespace.
func (c *Client) deleteRevisions(ctx context.Context, r *record.Record) error {
	store, err := c.openRevisions(ctx, r)
	if err == nil {
		err = store.Clear(ctx)
	}
	if !apierrors.IsForbidden(err) {
		return err
	}
	c.warn(fmt.Sprintf("if the app has revisions, they stay in namespace %s as Secrets labelled %s=%s: %v",
		r.Namespace, revision.AppLabel, r.Spec.LabelValue, err))
	return nil
}

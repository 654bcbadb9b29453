package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"davit.dev/davit/engine/internal/revision"
	"davit.dev/davit/pipeline"
)

// forcingAnnotations change by themselves from one deploy to the next.
var forcingAnnotations = []string{"kapp.k14s.io/nonce", "kapp.k14s.io/last-renewed-time"}

// Drift is how an app's objects differ from its last deploy.
type Drift struct {
	App      pipeline.App
	Revision Revision
	// Changes would undo the drift: a create for a missing object, an update for a
	// changed one, and a delete for one that the app owns and the revision lacks.
	Changes  []*pipeline.Change
	Findings []pipeline.Finding
}

// Drift compares an app with its newest revision, and writes nothing. It fails
// if that does not describe the app's last change. awaitLock is as in [Selection].
func (c *Client) Drift(ctx context.Context, t Target, rebuild Rebuild, awaitLock time.Duration) (*Drift, error) {
	if rebuild == nil {
		return nil, errors.New("looking for drift needs a Rebuild")
	}
	app, store, err := c.awaitRevisions(ctx, t, awaitLock)
	if err != nil {
		return nil, err
	}
	header, err := store.Current(changeID(app.Record))
	if err != nil {
		return nil, fmt.Errorf("%s has nothing to be compared with: %w; compare it with the files, by deploy --diff-run", app, err)
	}
	d, err := deployOf(ctx, app, store, header, rebuild)
	if err != nil {
		return nil, err
	}
	d.Pipeline, d.AllowEmpty, d.TakeOver = observing(d.Pipeline), true, true
	p, err := c.startDeploy(ctx, &d, nil)
	if err != nil {
		return nil, err
	}
	if !p.record.SameChange(app.Record) {
		return nil, fmt.Errorf("%s is being deployed: try again when that has ended", app)
	}
	for _, step := range []func(context.Context) error{p.render, p.prepareEntry, p.readLive, p.compare} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	if !header.Succeeded {
		p.report(pipeline.Warning, fmt.Sprintf("revision %d failed, so what differs may never have been applied", header.Number))
	}
	for _, id := range d.restores.withheld {
		p.env.Report(pipeline.Finding{Severity: pipeline.Warning, ID: id,
			Message: "not compared: the revision does not hold the Secrets of other namespaces (see --revision-all-secrets)"})
	}
	drift := &Drift{App: p.App, Revision: newRevision(header, app), Findings: p.findings.sorted()}
	drift.Changes = slices.DeleteFunc(p.Changes, func(change *pipeline.Change) bool { return !isDrift(change) })
	return drift, nil
}

func isDrift(change *pipeline.Change) bool {
	if change.Op == pipeline.Create && change.ID.Is("batch", "Job") {
		_, cleansUp := change.Manifest.Int("spec", "ttlSecondsAfterFinished")
		return !cleansUp
	}
	return change.Op != pipeline.Noop && !change.MetadataOnly && change.Strategy != pipeline.Skip
}

// observing returns stages that compare with what was deployed, and not with what deploying it again would make.
func observing(stages pipeline.Pipeline) pipeline.Pipeline {
	origin := pipeline.Origin{Kind: pipeline.FromBuiltin, Name: "drift"}
	stages.Prepare, stages.Ready = append(slices.Clip(stages.Prepare), unforced{origin}), nil
	if stages.Version != nil {
		stages.Version = sameVersions{stages.Version}
	}
	if stages.Diff != nil {
		stages.Diff = unrefused{stages.Diff}
	}
	return stages
}

// unforced gives the nonce and the renewal time their live values.
type unforced struct{ pipeline.Origin }

func (unforced) Transform(_ context.Context, env *pipeline.Env, objects []*pipeline.Object) ([]*pipeline.Object, error) {
	newest := map[pipeline.ID]*pipeline.Object{}
	for _, live := range env.Live {
		id, name := revision.ManifestID(live), live.ID().Name
		// A higher number is longer, or later in the alphabet.
		if rival := newest[id]; rival == nil || olderVersion(rival.ID().Name, name) {
			newest[id] = live
		}
	}
	for i, obj := range objects {
		for _, key := range forcingAnnotations {
			path := pipeline.Path{"metadata", "annotations", key}
			if value, ok := newest[obj.ID()].Get(path...); ok && obj.HasAnnotation(key) {
				objects[i] = objects[i].With(path, value)
			} else {
				objects[i] = objects[i].Without(path)
			}
		}
	}
	return objects, nil
}

// sameVersions makes no new version, so that an edit shows on the object that was edited, and on no other.
type sameVersions struct{ pipeline.Versioner }

func (v sameVersions) Version(ctx context.Context, env *pipeline.Env, request pipeline.VersionRequest) (pipeline.Versions, error) {
	request.Compare = func(_ context.Context, candidates []*pipeline.Object) ([]*pipeline.Change, error) {
		changes := make([]*pipeline.Change, len(candidates))
		for i, obj := range candidates {
			changes[i] = &pipeline.Change{ID: obj.ID(), Op: pipeline.Noop, Manifest: obj, Desired: obj, Live: env.Live[obj.ID()]}
		}
		return changes, nil
	}
	return v.Versioner.Version(ctx, env, request)
}

// unrefused reports drift that the server would refuse to undo as drift all the same.
type unrefused struct{ pipeline.Differ }

func (d unrefused) Diff(ctx context.Context, env *pipeline.Env, changes []*pipeline.Change) error {
	err := d.Differ.Diff(ctx, env, changes)
	refusals := []error{err}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		refusals = joined.Unwrap()
	}
	for _, refusal := range refusals {
		var finding pipeline.Finding
		if !errors.As(refusal, &finding) {
			return err
		}
		finding.Severity = pipeline.Warning
		env.Report(finding)
	}
	return nil
}

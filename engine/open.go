package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine/internal/cluster"
	"davit.dev/davit/engine/internal/state/revision"
	"davit.dev/davit/pipeline"
)

// Placement says which namespace each manifest goes to.
type Placement = cluster.Placement

// Opened is an app that is being read. Each of its methods waits for the read that it needs, so its sources can
// be loaded meanwhile. It serves one plan, and implements [pipeline.Site].
type Opened struct {
	wait        func() (*cluster.Opened, error)
	kubeVersion func() (string, error)
	// expected are the CRDs that other apps will bring.
	expected []*pipeline.Object
}

// Open starts to read the records and revisions of apps, and returns at once. The apps share discovery and their
// lists, and can be planned as one set. awaitLock is as in [Selection].
func (c *Client) Open(ctx context.Context, awaitLock time.Duration, targets ...Target) []*Opened {
	all := sync.OnceValues(func() ([]*cluster.Opened, error) {
		apps, err := cluster.Open(ctx, c.store(), targets, awaitLock)
		for _, app := range apps {
			app.View.Prefetch(ctx)
			c.kinds.Adopt(app.View.Kinds)
		}
		return apps, err
	})
	go all() //nolint:errcheck // The callers get the error.
	kubeVersion := sync.OnceValues(func() (string, error) { return c.kube.Version(ctx) })
	opened := make([]*Opened, len(targets))
	for i := range targets {
		opened[i] = &Opened{kubeVersion: kubeVersion, wait: func() (*cluster.Opened, error) {
			apps, err := all()
			if err != nil {
				return nil, err
			}
			return apps[i], nil
		}}
	}
	return opened
}

// App returns the app, or a [*NotFoundError] if it has no record yet.
func (o *Opened) App() (*App, error) {
	app, err := o.wait()
	if err == nil {
		err = app.MustExist()
	}
	if err != nil {
		return nil, err
	}
	return newApp(app.App), nil
}

// Newest returns the app's newest revision, or nil if it has none or that may not be read.
func (o *Opened) Newest() *Revision {
	app, err := o.wait()
	if err != nil {
		return nil
	}
	if header, _ := app.Past.Newest(); header != nil {
		return new(newRevision(*header, app.App))
	}
	return nil
}

// Expecting returns the app as a site whose cluster also serves the kinds of some CRDs.
func (o *Opened) Expecting(crds []*pipeline.Object) pipeline.Site {
	site := *o
	site.expected = crds
	return &site
}

// Status implements [pipeline.Site].
func (o *Opened) Status(ctx context.Context) (pipeline.SiteStatus, error) {
	app, err := o.wait()
	if err != nil {
		return pipeline.SiteStatus{}, err
	}
	status := pipeline.SiteStatus{
		App: pipeline.App{Name: app.App.App, Namespace: app.RecordNamespace}, Cluster: app.View,
		APIVersions: app.View.Kinds.APIVersions(),
	}
	if app.MustExist() == nil {
		status.App = app.Identity()
	}
	if app.Record != nil {
		note, current := app.Record.Deploy()
		status.HadValues = current && note.ChartValues
	}
	for kind := range cluster.DefinedKinds(o.expected) {
		version := kind.GroupVersion().String()
		status.APIVersions = append(status.APIVersions, version, version+"/"+kind.Kind)
	}
	slices.Sort(status.APIVersions)
	status.APIVersions = slices.Compact(status.APIVersions)
	status.Installed, err = app.Installed(ctx)
	return status, err
}

// KubeVersion implements [pipeline.Site].
func (o *Opened) KubeVersion(context.Context) (string, error) { return o.kubeVersion() }

// Live implements [pipeline.Site].
func (o *Opened) Live(ctx context.Context) ([]*pipeline.Object, error) {
	app, err := o.wait()
	if err != nil {
		return nil, err
	}
	return app.Live(ctx)
}

// Revisions implements [pipeline.Site].
func (o *Opened) Revisions(context.Context) (summaries []pipeline.RevisionSummary, err error) {
	app, err := o.wait()
	if err != nil {
		return nil, err
	}
	revisions, err := app.Past.Revisions()
	if errors.Is(err, revision.ErrNone) || apierrors.IsForbidden(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	for _, h := range slices.Backward(revisions.History) {
		summaries = append(summaries, pipeline.RevisionSummary{
			Number: h.Number, Succeeded: h.Succeeded, Partial: h.Partial, Current: h.Change == app.Record.ChangeID(), Chart: h.Chart,
		})
	}
	return summaries, nil
}

// Stored implements [pipeline.Site].
func (o *Opened) Stored(ctx context.Context, number int) (pipeline.SourceState, error) {
	app, err := o.wait()
	if err != nil {
		return pipeline.SourceState{}, err
	}
	revisions, err := app.Past.Revisions()
	if err != nil {
		return pipeline.SourceState{}, err
	}
	header, err := revisions.Find(number)
	if err != nil {
		return pipeline.SourceState{}, err
	}
	return revisions.State(ctx, header)
}

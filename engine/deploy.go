package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"davit.dev/davit/engine/internal/record"
	"davit.dev/davit/pipeline"
)

// Deploy asks for an app to become a set of manifests. Only Target.App, Objects and Pipeline are required.
type Deploy struct {
	Target
	Selection

	Objects  []*pipeline.Object
	Pipeline pipeline.Pipeline
	// Rendered says that Objects have been through the Transform stages already.
	Rendered bool

	// Rules are the Config documents behind Pipeline. They are stored, for [App.Rules].
	Rules []*pipeline.Object
	// Plugins are those in Pipeline, and Settings whatever else it takes to build it
	// again. Revisions and plan files store both, for a [Rebuild].
	Plugins  []Plugin
	Settings map[string]string
	// RevisionAllSecrets stores the Secrets of other namespaces than the record's in the revision too.
	RevisionAllSecrets bool
	// Version is the app's version. Without one, it is inferred from the objects' labels.
	Version string
	// Labels go on the app's record. Changing the value of one is an error.
	Labels map[string]string

	// IntoNamespace overrides the namespace of every namespaced manifest.
	IntoNamespace string
	// MapNamespaces renames namespaces after that. If it has entries, an unmapped namespace is an error.
	MapNamespaces map[string]string

	// Patch deploys Objects as a part of the app, and prunes nothing.
	Patch bool
	// AllowEmpty lets an empty set of manifests prune everything.
	AllowEmpty bool
	// AllKinds searches every kind for the app's objects, not only those in its record.
	AllKinds bool
	// SkipLookup does not look for objects that lack the app's label, and so adopts none.
	SkipLookup bool
	// TakeOver adopts objects even if another app owns them.
	TakeOver bool
	// TakeOverApps allows that for the named apps of the record's namespace alone.
	TakeOverApps []string

	// Concurrency bounds the lists and dry-runs in flight. Zero selects 64.
	Concurrency int
	// LookupConcurrency bounds the lookups further. Zero selects Concurrency.
	LookupConcurrency int

	// Findings are those made before planning, as in parsing. They join the plan's.
	Findings []pipeline.Finding
	// Strict makes every warning refuse the plan.
	Strict bool

	appID    string       // the label value for a new app; empty picks one
	restores *restoration // set for a stored revision
}

var errEmpty = errors.New("Trying to apply empty set of resources, which would delete everything in the app: " +
	"check the files and filters, or pass --dangerous-allow-empty-list-of-resources")

// Plan works out what a deploy would do. It writes nothing to the cluster.
func (c *Client) Plan(ctx context.Context, d Deploy) (*Plan, error) { return c.planDeploy(ctx, d, nil) }

// planDeploy plans a deploy. held is the app's record if its lock is ours.
func (c *Client) planDeploy(ctx context.Context, d Deploy, held *record.Record) (*Plan, error) {
	d.Target = d.withDefaults()
	for attempt, mayPresume := 1, true; ; attempt++ {
		p, err := c.startDeploy(ctx, &d, held)
		if err != nil {
			return nil, err
		}
		p.view.cache.mayPresume = mayPresume
		for _, step := range []func(context.Context) error{p.render, p.prepareEntry, p.readLive, p.compare, p.review} {
			if err = step(ctx); err != nil {
				break
			}
		}
		if !p.presumedRightly(ctx) {
			mayPresume = false
			continue
		}
		// A rival that starts while we plan leaves half a snapshot: on a first deploy, its objects look like another app's.
		if held == nil && attempt < maxLockAttempts && p.env.Live != nil && (err != nil || p.Err() != nil) && p.overtaken(ctx) {
			continue
		}
		if err != nil {
			return nil, err
		}
		return p, nil
	}
}

// overtaken reports whether another run has begun or ended a change since the record was read.
func (p *Plan) overtaken(ctx context.Context) bool {
	if p.record == nil {
		return false
	}
	now, err := p.client.locate(ctx, p.app.Target)
	if err != nil || now.Record == nil {
		return err == nil && p.record.Stored()
	}
	return !now.Record.SameChange(p.record)
}

func (c *Client) startDeploy(ctx context.Context, d *Deploy, held *record.Record) (*Plan, error) {
	app, v, err := c.survey(ctx, d.Target, held, d.AwaitLock)
	if err != nil {
		return nil, err
	}
	if d.Concurrency > 0 {
		v.slots = make(chan struct{}, d.Concurrency)
	}
	if app.selector == nil && app.Record == nil {
		app.Record = record.New(app.RecordNamespace, app.App, false)
		app.Record.Spec.LabelValue = cmp.Or(d.appID, app.Record.Spec.LabelValue)
	}
	p := c.newPlan(app, v, d.Pipeline)
	if p.App.LabelKey == "" {
		return nil, fmt.Errorf("app %q cannot be deployed: its objects need one label, so write label:KEY=VALUE", d.App)
	}
	p.App.Version, p.env.App.Version = d.Version, d.Version
	p.deploy, p.partial, p.deleteContents = d, d.Patch || (d.Filter != nil && d.restores == nil), d.DeleteContents
	p.again = func(ctx context.Context, held *record.Record) (*Plan, error) { return c.planDeploy(ctx, *d, held) }
	for _, finding := range d.Findings {
		p.env.Report(finding)
	}
	return p, nil
}

func (p *Plan) render(ctx context.Context) (err error) {
	d, manifests := p.deploy, p.deploy.Objects
	if slices.Contains(manifests, nil) {
		return errors.New("the objects to deploy include a nil one")
	}
	if !d.Rendered {
		if manifests, err = p.stages.Render(ctx, p.env, manifests); err != nil {
			return err
		}
	}
	if len(manifests) == 0 && !d.AllowEmpty && !d.Patch {
		return errEmpty
	}
	if p.rendered, err = p.view.resolve(ctx, manifests, d); err != nil {
		return err
	}
	used := newFootprint()
	for _, manifest := range p.rendered {
		p.client.kube.LearnSecret(manifest.Tree())
		used.namespaces[manifest.ID().Namespace] = true
	}
	p.view.addNamespaces(used.namespaceList()...)
	return nil
}

func (p *Plan) selected(obj *pipeline.Object) bool {
	return p.deploy.Filter == nil || p.deploy.Filter(obj)
}

// readLive fills the snapshot: what carries the app's label, and what else the manifests name.
func (p *Plan) readLive(ctx context.Context) (err error) {
	d := p.deploy
	p.found = &snapshot{hidden: newFootprint()}
	if p.record == nil || p.record.Stored() {
		scope := snapshotScope{manifests: p.rendered, allKinds: d.AllKinds}
		if d.WaitTransient {
			scope.extra = commonTransientKinds
		}
		if p.found, err = p.view.takeSnapshot(ctx, p.app, scope); err != nil {
			return err
		}
	}
	for _, spot := range p.found.blind {
		if spot.certain && !d.Patch {
			p.report(pipeline.Warning, spot.String()+": the app's objects there are not pruned")
		}
	}
	live := make(map[pipeline.ID]*pipeline.Object, len(p.found.objects))
	for _, obj := range p.found.objects {
		live[obj.ID()] = obj
	}
	p.env.Live = live
	if d.SkipLookup {
		return nil
	}
	missing := slices.DeleteFunc(slices.Clone(p.rendered), func(m *pipeline.Object) bool { return live[m.ID()] != nil })
	others, err := p.view.lookUp(ctx, missing, p.selected, d.lookupConcurrency())
	if err != nil {
		return err
	}
	var claims []claim
	for i, obj := range others {
		if obj != nil {
			live[obj.ID()] = obj
			if p.selected(missing[i]) {
				claims = append(claims, claim{missing[i], obj})
			}
		}
	}
	return p.checkOwnership(ctx, claims)
}

func (d *Deploy) lookupConcurrency() int {
	return max(1, cmp.Or(d.LookupConcurrency, defaultConcurrency))
}

func (p *Plan) compare(ctx context.Context) (err error) {
	d := p.deploy
	p.Plan, err = p.stages.Compare(ctx, p.env, pipeline.Input{Objects: p.rendered, Selected: d.Filter, Prunable: p.prunable()})
	if err != nil {
		return err
	}
	var claims []claim // again, now that versioned objects have their names
	for _, change := range p.Changes {
		if change.Manifest != nil {
			claims = append(claims, claim{change.Desired, change.Live})
		}
	}
	if len(claims) == 0 && !d.AllowEmpty && !d.Patch {
		return errEmpty
	}
	if err := p.checkOwnership(ctx, claims); err != nil {
		return err
	}
	p.narrow(d.Selection)
	if d.WaitTransient && !d.NoWait {
		p.awaitTransient(ctx, d.Filter)
	}
	if home := p.homeDeletion(); home != nil {
		p.env.Report(pipeline.Finding{Severity: pipeline.Error, ID: home.ID, Message: "pruning this Namespace would delete the app's record: " +
			"keep it in the files, or move the record with rename --new-namespace"})
	}
	p.completeEntry()
	return nil
}

// prunable returns the app's objects that the deploy may delete.
func (p *Plan) prunable() []*pipeline.Object {
	if p.deploy.Patch {
		return nil
	}
	// A filter may pass a live object and not its manifest, which must not make it look dropped.
	named := make(map[pipeline.ID]bool, len(p.rendered))
	for _, manifest := range p.rendered {
		named[manifest.ID()] = keepsItsName(manifest)
	}
	var prunable []*pipeline.Object
	for _, obj := range p.found.objects {
		if !named[obj.ID()] && p.selected(obj) && (p.app.owns(obj) || (p.deploy.DeleteTransient && p.deletable(obj))) {
			prunable = append(prunable, obj)
		}
	}
	return prunable
}

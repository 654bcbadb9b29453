package plan

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine/internal/cluster"
	"davit.dev/davit/engine/internal/state"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/pipeline"
)

// A prefetcher is a stage whose reads depend on the manifests alone, and so need not wait for the snapshot. The view caches them.
type prefetcher interface {
	Prefetch(context.Context, *pipeline.Env, []*pipeline.Object)
}

// read fills the snapshot: what carries the app's label, and what else the manifests name.
func read(ctx context.Context, p *Plan) (err error) {
	r := &p.Request
	if !p.Removes() {
		if err := prepareEntry(p); err != nil {
			return err
		}
	}
	for _, stage := range r.Stages.Prepare {
		if early, ok := stage.(prefetcher); ok {
			go early.Prefetch(ctx, new(*p.Env), slices.Clone(p.Manifests))
		}
	}
	if p.Env.Operation == "upgrade" {
		startDigest(p)
	}
	p.Found = &cluster.Snapshot{Hidden: state.NewFootprint()}
	if p.App.Record == nil || p.App.Record.Stored() {
		scope := cluster.SnapshotScope{Manifests: p.Manifests, AllKinds: r.AllKinds}
		if r.WaitTransient {
			scope.Extra = commonTransientKinds
		}
		if p.Found, err = p.View.Snapshot(ctx, scope); err != nil {
			return err
		}
	}
	for _, spot := range p.Found.Blind {
		if spot.Certain && !r.Patch && !p.Removes() {
			p.Env.Report(warning.CannotList.New("%s: the app's objects there are not pruned", spot))
		}
	}
	p.Env.Live = make(map[pipeline.ID]*pipeline.Object, len(p.Found.Objects))
	for _, obj := range p.Found.Objects {
		p.Env.Live[obj.ID()] = obj
	}
	return p.run(ctx, []step{lookForNamespaces, lookUpUnlabelled, lookUpForeignVersions, lookUpRelease})
}

// lookUpUnlabelled finds the objects that the deploy adopts, and the plain twin of an object that gets its first version.
func lookUpUnlabelled(ctx context.Context, p *Plan) error {
	r := &p.Request
	if r.SkipLookup {
		return nil
	}
	versioned := map[pipeline.ID]bool{}
	for _, obj := range p.Found.Objects {
		if plain, _, isVersion := marks.VersionOf(obj); isVersion {
			versioned[plain] = true
		}
	}
	missing := slices.DeleteFunc(slices.Clone(p.Manifests), func(m *pipeline.Object) bool {
		return p.Env.Live[m.ID()] != nil || !marks.KeepsItsName(m) && versioned[m.ID()]
	})
	found, skipped, err := p.View.LookUp(ctx, cluster.Lookup{Manifests: missing, Needed: r.selects, Concurrency: r.LookupConcurrency, MaySkip: p.mayPresume})
	if err != nil {
		return err
	}
	p.presumed = skipped
	var overwritten []overwrite
	for i, obj := range found {
		if obj == nil {
			continue
		}
		p.Env.Live[obj.ID()] = obj
		if !r.selects(missing[i]) {
			continue
		}
		if missing[i].HasAnnotation(marks.ChartCRD) && hasAppLabel(p, obj) && !r.TakeOver { // two apps of one chart share its CRDs
			p.Manifests[slices.Index(p.Manifests, missing[i])] = missing[i].With(marks.Annotation(marks.Noop), "")
			p.Notices = append(p.Notices, obj.ID().String()+" is left to the app that has it.")
			continue
		}
		overwritten = append(overwritten, overwrite{missing[i], obj})
		if !marks.KeepsItsName(missing[i]) && !missing[i].HasAnnotation(marks.Exists) && !missing[i].HasAnnotation(marks.Noop) && !hasAppLabel(p, obj) {
			p.unlabelled = append(p.unlabelled, obj)
		}
	}
	return checkOwnership(ctx, p, overwritten)
}

// lookUpForeignVersions finds the newest version of each object that the app may take from another, so that its numbers go on.
func lookUpForeignVersions(ctx context.Context, p *Plan) error {
	if r := p.Request; r.SkipLookup || p.group == nil && !r.TakeOver && len(r.TakeOverApps) == 0 {
		return nil
	}
	own := map[pipeline.ID]bool{}
	for _, obj := range p.Found.Objects {
		own[marks.ManifestID(obj)] = own[marks.ManifestID(obj)] || obj.ID() != marks.ManifestID(obj)
	}
	for _, manifest := range p.Manifests {
		id := manifest.ID()
		if !manifest.HasAnnotation(marks.Versioned) || own[id] || !p.Request.selects(manifest) {
			continue
		}
		versions, err := p.View.List(ctx, manifest.APIVersion(), id.Kind, id.Namespace, marks.Association+"="+marks.AssociationOf(id))
		if err != nil && !apierrors.IsForbidden(err) {
			return fmt.Errorf("look for versions of %s: %w", id, err)
		}
		var newest *pipeline.Object
		for _, obj := range versions {
			if obj.ID() != id && marks.ManifestID(obj) == id && (newest == nil || cluster.OlderVersion(newest.ID().Name, obj.ID().Name)) {
				newest = obj
			}
		}
		if newest != nil {
			p.Env.Live[newest.ID()] = newest
			if err := checkOwnership(ctx, p, []overwrite{{manifest, newest}}); err != nil {
				return err
			}
		}
	}
	return nil
}

// presumedRightly looks up the names that were taken to be free, unless the dry-run of their create has
// proved it. It leaves an error to the next attempt, which meets it again.
func presumedRightly(ctx context.Context, p *Plan) bool {
	if len(p.presumed) == 0 {
		return true
	}
	proved := map[pipeline.ID]bool{}
	if p.Plan != nil {
		for _, change := range p.Changes {
			proved[change.ID] = change.DryRun == pipeline.DryRunPassed
		}
	}
	unproved := slices.DeleteFunc(p.presumed, func(manifest *pipeline.Object) bool { return proved[manifest.ID()] || !marks.KeepsItsName(manifest) })
	found, _, err := p.View.LookUp(ctx, cluster.Lookup{Manifests: unproved, Needed: p.Request.selects, Concurrency: p.Request.LookupConcurrency})
	return err == nil && !slices.ContainsFunc(found, func(live *pipeline.Object) bool { return live != nil })
}

// lookForNamespaces finds out which of the app's two namespaces the apply has to create.
func lookForNamespaces(ctx context.Context, p *Plan) error {
	if !p.Request.CreateNamespace {
		return nil
	}
	for _, name := range slices.Compact([]string{p.App.RecordNamespace, p.Env.Namespace}) {
		id := pipeline.ID{Kind: "Namespace", Name: name}
		live, err := p.View.Get(ctx, "v1", id)
		if err != nil && !apierrors.IsForbidden(err) {
			return fmt.Errorf("look for namespace %s: %w", name, err)
		}
		if live == nil && err == nil {
			p.NewNamespaces = append(p.NewNamespaces, name)
			p.Notices = append(p.Notices, fmt.Sprintf("Namespace '%s' is created first.", name))
			bare := BareNamespace(name)
			p.Env.Earlier = append(p.Env.Earlier, &pipeline.Change{ID: id, Op: pipeline.Create, Manifest: bare, Desired: bare})
		}
	}
	return nil
}

// BareNamespace returns a Namespace that belongs to no app.
func BareNamespace(name string) *pipeline.Object {
	return pipeline.NewObject(map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}}, pipeline.Source{})
}

// hasAppLabel reports whether an object belongs to any app.
func hasAppLabel(p *Plan, live *pipeline.Object) bool {
	_, ours := live.Label(p.Env.App.LabelKey)
	_, usual := live.Label(marks.App)
	return ours || usual
}

func idsOf(lists ...[]*pipeline.Object) map[pipeline.ID]bool {
	ids := map[pipeline.ID]bool{}
	for _, obj := range slices.Concat(lists...) {
		ids[obj.ID()] = true
	}
	return ids
}

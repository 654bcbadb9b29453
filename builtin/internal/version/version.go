// Package version names versioned objects NAME-ver-N and rewrites the references
// to them. A new version is made exactly when the highest live one would need an
// update, so the differ has the only say in what counts as a change.
package version

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// Stage is the built-in versioner.
type Stage struct{}

// Stage names the versioner as the origin of the names that it sets.
func (Stage) Stage() pipeline.Origin {
	return pipeline.Origin{Kind: pipeline.FromBuiltin, Name: "versioning"}
}

// target is a versioned object, as references see it.
type target struct {
	plain  pipeline.ID
	number int
	// manifest is nil if this run leaves the object alone.
	manifest      *pipeline.Object
	keepsOriginal bool
	isNew         bool
	// superseded is the update that the highest live version would need.
	superseded *pipeline.Change
}

func (t *target) id() pipeline.ID { return marks.VersionID(t.plain, t.number) }

// run is one call of Version.
type run struct {
	env     *pipeline.Env
	request pipeline.VersionRequest
	live    Index
	targets map[pipeline.ID]*target
	// manifests has all of the app's, filtered out or not.
	manifests map[pipeline.ID]*pipeline.Object
	// refs has the resolved references of each object.
	refs map[pipeline.ID][]pipeline.Ref
	// uses has the namespaces that keep has looked at.
	uses map[string]*namespaceUses
}

// Version implements pipeline.Versioner.
func (Stage) Version(ctx context.Context, env *pipeline.Env, request pipeline.VersionRequest) (pipeline.Versions, error) {
	r := &run{env: env, request: request, live: NewIndex(env), targets: map[pipeline.ID]*target{}, manifests: byID(env.Manifests)}
	if err := r.findTargets(); err != nil {
		return pipeline.Versions{}, err
	}
	r.resolveRefs()
	if err := r.number(ctx); err != nil {
		return pipeline.Versions{}, err
	}
	versions, err := r.result()
	if err == nil {
		versions.Keep, err = r.keep(ctx)
	}
	return versions, err
}

func byID(objects []*pipeline.Object) map[pipeline.ID]*pipeline.Object {
	found := make(map[pipeline.ID]*pipeline.Object, len(objects))
	for _, obj := range objects {
		found[obj.ID()] = obj
	}
	return found
}

func (r *run) findTargets() error {
	var errs []error
	for _, obj := range r.request.Objects {
		if !isVersioned(obj) {
			continue
		}
		_, err := retention(obj)
		highest := r.live.highest(obj.ID())
		r.targets[obj.ID()] = &target{
			plain: obj.ID(), manifest: obj, number: max(highest.number, 1), isNew: highest.object == nil,
			keepsOriginal: obj.HasAnnotation(marks.KeepOriginal),
		}
		errs = append(errs, err)
	}

	// A partial deploy still refers to the versioned objects that it leaves alone.
	prunable := byID(r.request.Prunable)
	for plain := range r.live.groups {
		highest, manifest := r.live.highest(plain), r.manifests[plain]
		filteredOut := manifest != nil && isVersioned(manifest)
		if r.targets[plain] == nil && (filteredOut || manifest == nil && prunable[highest.object.ID()] == nil) {
			r.targets[plain] = &target{plain: plain, number: highest.number, keepsOriginal: highest.object.HasAnnotation(marks.KeepOriginal)}
		}
	}
	return errors.Join(errs...)
}

// number decides which objects get a new version. Each is compared under its
// highest live name, and again whenever something that it refers to gets a new
// one. A number only ever rises by one, so this ends, even on a cycle.
func (r *run) number(ctx context.Context) error {
	var open []*target
	dependents := map[pipeline.ID][]*target{}
	for _, obj := range r.request.Objects {
		if t := r.targets[obj.ID()]; t != nil && !t.isNew {
			open = append(open, t)
			for _, ref := range r.refs[t.plain] {
				dependents[ref.To] = append(dependents[ref.To], t)
			}
		}
	}
	for len(open) > 0 {
		candidates := make([]*pipeline.Object, len(open))
		for i, t := range open {
			candidates[i] = r.rewrite(t.manifest).With(namePath, r.live.highest(t.plain).object.ID().Name)
		}
		changes, err := r.request.Compare(ctx, candidates)
		if err != nil {
			return err
		}
		var next []*target
		queued := map[*target]bool{}
		for i, t := range open {
			if change := changes[i]; change.Op == pipeline.Update && !change.MetadataOnly && !r.onlyJoins(change) {
				t.superseded = change
			}
			if t.superseded == nil || t.isNew {
				continue
			}
			t.number, t.isNew = t.number+1, true
			for _, dependent := range dependents[t.plain] {
				if !queued[dependent] {
					next, queued[dependent] = append(next, dependent), true
				}
			}
		}
		open = next
	}
	return nil
}

// onlyJoins reports whether a version changes in nothing but its app.
func (r *run) onlyJoins(change *pipeline.Change) bool {
	return change.Adopts && !slices.ContainsFunc(pipeline.Differences(change.Before.Tree(), change.After.Tree()), func(d pipeline.Difference) bool {
		return d.Path[len(d.Path)-1] != r.env.App.LabelKey
	})
}

func (r *run) result() (pipeline.Versions, error) {
	versions := pipeline.Versions{Superseded: map[pipeline.ID]*pipeline.Change{}}
	add := func(obj *pipeline.Object, plain pipeline.ID) {
		versions.Objects = append(versions.Objects, obj)
		for _, ref := range r.refs[plain] {
			ref.From = obj.ID()
			if t := r.targetOf(ref); t != nil {
				ref.To = t.id()
			}
			versions.Refs = append(versions.Refs, ref)
		}
	}
	taken := map[pipeline.ID]*target{}
	for _, manifest := range r.request.Objects {
		obj, t := r.rewrite(manifest), r.targets[manifest.ID()]
		if t != nil {
			add(obj.With(namePath, t.id().Name), t.plain)
			taken[t.id()], versions.Superseded[t.id()] = t, t.superseded
		}
		if t == nil || t.keepsOriginal {
			add(obj, obj.ID())
		}
	}
	if i := slices.IndexFunc(r.request.Objects, func(obj *pipeline.Object) bool { return taken[obj.ID()] != nil }); i >= 0 {
		obj := r.request.Objects[i]
		return versions, obj.Finding(pipeline.Error, namePath,
			fmt.Sprintf("this is also the name of a version of %s: rename one of them", taken[obj.ID()].plain))
	}
	return versions, nil
}

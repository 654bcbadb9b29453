package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Input is what Compare plans.
type Input struct {
	// Objects are the rendered manifests, each once, in their final namespaces.
	Objects []*Object
	// Selected, if set, tells which of the prepared manifests to deploy. The live
	// objects of the others are left alone.
	Selected func(*Object) bool
	// Prunable are the live objects to delete, unless a manifest wants them.
	Prunable []*Object
}

// Compare takes rendered manifests through the Prepare, Refs, Version, Rebase and
// Diff stages, and judges the readiness of the live objects. An object that the
// server refuses is an error, and all such errors come at once.
func (p Pipeline) Compare(ctx context.Context, env *Env, input Input) (*Plan, error) {
	prepared, err := transform(ctx, env, p.Prepare, input.Objects)
	if err != nil {
		return nil, err
	}
	run := *env
	run.Manifests = settle(prepared)
	selected := run.Manifests
	if input.Selected != nil {
		selected = slices.DeleteFunc(slices.Clone(selected), func(obj *Object) bool { return !input.Selected(obj) })
	}
	versions, err := p.version(ctx, &run, selected)
	if err != nil {
		return nil, err
	}
	changes, err := p.rebase(ctx, &run, versions.Objects)
	if err != nil {
		return nil, err
	}
	changes = append(changes, prunes(input.Prunable, run.Manifests, versions)...)
	if err := p.diff(ctx, &run, changes); err != nil {
		return nil, err
	}
	for _, change := range changes {
		if old := versions.Superseded[change.ID]; old != nil && change.Op == Create {
			change.showAsSuccessorOf(old)
		}
	}
	if err := p.judge(ctx, &run, changes); err != nil {
		return nil, err
	}
	return &Plan{Changes: changes, Refs: versions.Refs, manifests: run.Manifests}, nil
}

// showAsSuccessorOf makes the diff of a new version the difference from the last.
func (c *Change) showAsSuccessorOf(old *Change) {
	c.Reason = "a new version, because " + old.ID.Name + " differs: " + old.Reason
	if old.Before != nil && old.After != nil {
		c.Before = old.Before
		c.After = c.After.WithTree(old.After.With(Path{"metadata", "name"}, c.ID.Name).tree)
	}
}

func (p Pipeline) version(ctx context.Context, env *Env, objects []*Object) (Versions, error) {
	var refs []Ref
	for _, stage := range p.Refs {
		found, err := stage.Refs(ctx, env.forStage(stage), objects)
		if err != nil {
			return Versions{}, err
		}
		refs = append(refs, found...)
	}
	if p.Version == nil {
		return Versions{Objects: objects, Refs: refs}, nil
	}
	// Every object is compared again under its final name, and reported then.
	trial := *env
	trial.OnFinding = nil
	versions, err := p.Version.Version(ctx, env.forStage(p.Version), VersionRequest{
		Objects: objects,
		Refs:    refs,
		Compare: func(ctx context.Context, candidates []*Object) ([]*Change, error) {
			changes, err := p.rebase(ctx, &trial, credit(p.Version, objects, candidates))
			if err != nil {
				return nil, err
			}
			return changes, p.diff(ctx, &trial, changes)
		},
	})
	if err != nil {
		return Versions{}, err
	}
	versions.Objects = credit(p.Version, objects, versions.Objects)
	return versions, nil
}

// rebase starts a change for each manifest, rebased if its object exists.
func (p Pipeline) rebase(ctx context.Context, env *Env, manifests []*Object) ([]*Change, error) {
	changes := make([]*Change, len(manifests))
	var existing []*Change
	for i, manifest := range manifests {
		changes[i] = &Change{ID: manifest.id, Manifest: manifest, Desired: manifest, Live: env.Live[manifest.id]}
		if changes[i].Live != nil {
			existing = append(existing, changes[i])
		}
	}
	if len(existing) == 0 {
		return changes, nil
	}
	pairs := make([]Pair, len(existing))
	given := make([]*Object, len(existing))
	for _, stage := range p.Rebase {
		for i, change := range existing {
			pairs[i], given[i] = Pair{change.Manifest, change.Desired, change.Live}, change.Desired
		}
		rebased, err := stage.Rebase(ctx, env.forStage(stage), pairs)
		if err != nil {
			return nil, err
		}
		if len(rebased) != len(pairs) {
			return nil, fmt.Errorf("%s rebased %d of %d objects", stage.Stage(), len(rebased), len(pairs))
		}
		for i, obj := range credit(stage, given, rebased) {
			if obj == nil || obj.id != given[i].id || obj.APIVersion() != given[i].APIVersion() {
				return nil, objectError(given[i], stage, errors.New("a rebase must not change an object's apiVersion, kind, namespace or name"))
			}
			existing[i].Desired = obj
		}
	}
	return changes, nil
}

func prunes(prunable, manifests []*Object, versions Versions) []*Change {
	wanted := make(map[ID]bool, len(manifests))
	for _, obj := range versions.Objects {
		wanted[obj.id] = true
	}
	for _, id := range versions.Keep {
		wanted[id] = true
	}
	var changes []*Change
	for _, live := range prunable {
		if !wanted[live.id] {
			changes = append(changes, &Change{ID: live.id, Live: live})
		}
	}
	slices.SortFunc(changes, func(a, b *Change) int { return a.ID.Compare(b.ID) })
	return changes
}

func (p Pipeline) diff(ctx context.Context, env *Env, changes []*Change) error {
	if p.Diff == nil {
		return errors.New("the pipeline has no Diff stage: start from the built-in pipeline")
	}
	given := make([]*Object, len(changes))
	for i, change := range changes {
		given[i] = change.Desired
	}
	if err := p.Diff.Diff(ctx, env.forStage(p.Diff), changes); err != nil {
		return err
	}
	returned := make([]*Object, len(changes))
	for i, change := range changes {
		returned[i] = change.Desired
	}
	for i, desired := range credit(p.Diff, given, returned) {
		changes[i].Desired = desired
	}
	return nil
}

// judge records readiness. The differ asks to wait for every unchanged object
// that may be awaited; those that are ready already need no waiting.
func (p Pipeline) judge(ctx context.Context, env *Env, changes []*Change) error {
	var live []*Object
	var judged []*Change
	for _, change := range changes {
		if change.Live != nil {
			live, judged = append(live, change.Live), append(judged, change)
		}
	}
	verdicts, err := p.Readiness(ctx, env, live)
	if err != nil {
		return err
	}
	for i, change := range judged {
		change.Readiness = verdicts[i]
		if change.Op == Noop && change.Readiness.State == Ready {
			change.Wait = WaitNone
		}
	}
	return nil
}

// Review runs the Check and Order stages, and sets the plan's Graph. Call it once
// the plan's changes are final. The verdicts of the checks arrive as findings; a
// contradiction between ordering rules is a [*CycleError].
func (p Pipeline) Review(ctx context.Context, env *Env, plan *Plan) error {
	run := *env
	run.Manifests = plan.manifests
	for _, stage := range p.Check {
		if err := stage.Check(ctx, run.forStage(stage), plan); err != nil {
			return err
		}
	}
	graph := newGraphBuilder(plan.Changes)
	for _, stage := range p.Order {
		ordering, err := stage.Order(ctx, run.forStage(stage), plan)
		if err != nil {
			return err
		}
		graph.add(stage.Stage(), ordering)
	}
	var err error
	plan.Graph, err = graph.build()
	return err
}

// Replan plans one approved upsert again, during the apply, against live, which
// is the object as it is now, or nil. Use it after a conflict, after a create
// found the name taken, and for a change with Needs. What others wrote in the
// meantime is kept if it does not overlap the approved change; if it does, the
// error is a [*StaleError].
func (p Pipeline) Replan(ctx context.Context, env *Env, plan *Plan, approved *Change, live *Object) (*Change, error) {
	run := *env
	run.Applying, run.Manifests = true, plan.manifests
	run.Live = map[ID]*Object{approved.ID: live}
	_ = maps.Clone(run.Live)
	changes, err := p.rebase(ctx, &run, []*Object{approved.Manifest})
	if err != nil {
		return nil, err
	}
	return changes[0], p.diff(ctx, &run, changes)
}

// StaleError reports that someone else changed what an approved change changes.
type StaleError struct {
	ID    ID
	Paths []Path
}

func (e *StaleError) Error() string {
	return fmt.Sprintf("%s: approved diff no longer matches: %v", e.ID, e.Paths)
}

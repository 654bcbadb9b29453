package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// maxRounds bounds how often an object that others keep writing is planned.
const maxRounds = 20

func startChanges(env *Env, manifests []*Object) []*Change {
	changes := make([]*Change, len(manifests))
	for i, manifest := range manifests {
		changes[i] = &Change{ID: manifest.id, Manifest: manifest, Live: env.Live[manifest.id]}
	}
	return changes
}

// decide rebases and diffs changes, again for those whose live object moved.
func (p Pipeline) decide(ctx context.Context, env *Env, changes []*Change) error {
	open := changes
	for range maxRounds {
		if err := p.rebase(ctx, env, open); err != nil {
			return err
		}
		if err := p.diff(ctx, env, changes); err != nil {
			return err
		}
		if open = undecided(open); len(open) == 0 {
			return nil
		}
	}
	return fmt.Errorf("%s changed %d times while it was being compared: find who keeps writing it, or try again", open[0].ID, maxRounds)
}

func undecided(changes []*Change) []*Change {
	return slices.DeleteFunc(slices.Clone(changes), func(change *Change) bool { return change.Op != "" })
}

// rebase sets each change's Desired: its manifest, rebased if the object exists.
func (p Pipeline) rebase(ctx context.Context, env *Env, changes []*Change) error {
	var existing []*Change
	for _, change := range changes {
		change.Desired = change.Manifest
		if change.Manifest != nil && change.Live != nil {
			existing = append(existing, change)
		}
	}
	if len(existing) == 0 {
		return nil
	}
	pairs := make([]Pair, len(existing))
	given := make([]*Object, len(existing))
	for _, stage := range p.Rebase {
		for i, change := range existing {
			pairs[i], given[i] = Pair{change.Manifest, change.Desired, change.Live}, change.Desired
		}
		rebased, err := stage.Rebase(ctx, env.forStage(stage), pairs)
		if err != nil {
			return err
		}
		if len(rebased) != len(pairs) {
			return fmt.Errorf("%s rebased %d of %d objects", stage.Stage(), len(rebased), len(pairs))
		}
		rebased = credit(stage, given, rebased)
		for i, obj := range rebased {
			if obj != given[i] && (obj == nil || obj.id != given[i].id || obj.apiVersion != given[i].apiVersion) {
				return objectError(given[i], stage, errors.New("a rebase must not change an object's apiVersion, kind, namespace or name"))
			}
			existing[i].Desired = obj
		}
		if err := checkStage(stage, given, rebased); err != nil {
			return err
		}
	}
	return p.equate(ctx, env, existing)
}

func (p Pipeline) equate(ctx context.Context, env *Env, changes []*Change) error {
	pairs := make([]Pair, len(changes))
	for i, change := range changes {
		pairs[i], change.Same = Pair{change.Manifest, change.Desired, change.Live}, nil
	}
	for _, stage := range p.Equate {
		same, err := stage.Equate(ctx, env.forStage(stage), pairs)
		if err != nil {
			return err
		}
		if len(same) != len(pairs) {
			return fmt.Errorf("%s answered for %d of %d objects", stage.Stage(), len(same), len(pairs))
		}
		for i, paths := range same {
			for _, path := range paths {
				changes[i].Same = append(changes[i].Same, SameField{path, stage.Stage()})
			}
		}
	}
	return nil
}

// diff asks the differ. A change whose object has moved starts afresh, with that object.
func (p Pipeline) diff(ctx context.Context, env *Env, changes []*Change) error {
	if p.Diff == nil {
		return errors.New("the pipeline has no Diff stage: start from the built-in pipeline")
	}
	given := make([]*Object, len(changes))
	for i, change := range changes {
		given[i] = change.Desired
	}
	err := p.Diff.Diff(ctx, env.forStage(p.Diff), changes)
	if moved, ok := errors.AsType[*MovedError](err); ok {
		for _, change := range changes {
			if live, hasMoved := moved.Live[change.ID]; hasMoved {
				*change = Change{ID: change.ID, Manifest: change.Manifest, Live: live}
			}
		}
	} else if err != nil {
		return p.explainRefusal(ctx, env, changes, err)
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

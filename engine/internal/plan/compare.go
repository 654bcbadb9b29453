package plan

import (
	"cmp"
	"context"
	"slices"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// Compared is a change for each of the app's objects, unchanged ones too.
type Compared struct {
	*pipeline.Plan
	// Filtered are the changes that the user's filter took out, and Held those that the operation leaves undone.
	Filtered, Held []*pipeline.Change
	// Partial is set if the user leaves out some of the app.
	Partial  bool
	Findings []pipeline.Finding
}

// compare runs the stages from Prepare to Diff. earlier are the changes of the apps that this one needs.
func compare(ctx context.Context, reads Reads, intent Intent, desired Desired, observed Observed, earlier []*pipeline.Change) (Compared, error) {
	request := intent.Request
	env, found := reads.env(intent, observed.Live)
	env.Earlier = slices.Concat(earlier, observed.namespaceCreates(), expectedOfHooks(intent, desired, observed))
	input := pipeline.Input{Objects: desired.Manifests, Prunable: prunable(reads.Cluster, intent, desired, observed)}
	if request.Filter != nil || intent.Operation.Spares != nil {
		input.Selected = intent.selects
	}
	plan, err := request.Pipeline.Compare(ctx, env, input)
	if err != nil {
		return Compared{}, err
	}
	deploysNothing := !slices.ContainsFunc(plan.Changes, func(change *pipeline.Change) bool { return change.Manifest != nil })
	onlyHooks := len(desired.Hooks) > 0 && len(plan.Changes) == 0
	if deploysNothing && !onlyHooks && !request.AllowEmpty && !request.Patch {
		return Compared{}, errEmpty
	}
	for _, change := range plan.Changes {
		switch {
		case change.Op == pipeline.Delete && intent.Operation.Forgets:
			change.Strategy = pipeline.Orphan
			change.Wait = pipeline.WaitNone
			change.Reason = "the app forgets it"
		case change.Op == pipeline.Delete:
			change.Reason = cmp.Or(desired.Dropped[marks.ManifestID(change.Live)], change.Reason)
		case change.Op == pipeline.Create && kinds.IsNamespace(change.ID) && createsNamespace(env.Earlier, change.ID):
			change.Strategy = pipeline.FallbackOnUpdate
		}
	}
	compared := narrow(intent, plan)
	leavesSome := intent.removes() && slices.ContainsFunc(observed.Objects, func(obj *pipeline.Object) bool { return !intent.selects(obj) })
	compared.Partial = compared.Partial || leavesSome
	compared.Findings = found.sorted()
	return compared, nil
}

func createsNamespace(changes []*pipeline.Change, id pipeline.ID) bool {
	return slices.ContainsFunc(changes, func(change *pipeline.Change) bool {
		return change.ID == id && change.Op == pipeline.Create && change.Hook == ""
	})
}

// prunable returns the objects that the operation may delete.
func prunable(view Cluster, intent Intent, desired Desired, observed Observed) []*pipeline.Object {
	request := intent.Request
	switch intent.Operation.Prunes {
	case PruneAll:
		return filter(observed.Objects, func(obj *pipeline.Object) bool {
			asked := request.DeleteTransient || marks.GoesWithTheApp(obj)
			return intent.selects(obj) && (intent.App.Owns(obj) || asked && view.Deletable(obj))
		})
	case PruneSurplus:
		// A filter may pass a live object and not its manifest, which must not make it look dropped.
		named := idsOf(desired.Hooks)
		for _, manifest := range desired.Manifests {
			named[manifest.ID()] = marks.KeepsItsName(manifest)
		}
		surplus := filter(observed.Objects, func(obj *pipeline.Object) bool {
			if named[obj.ID()] || request.isHook(obj) { // What a hook left stays until the app goes.
				return false
			}
			return intent.App.Owns(obj) || request.DeleteTransient && view.Deletable(obj)
		})
		return filter(append(surplus, observed.Surplus...), func(obj *pipeline.Object) bool {
			return !named[obj.ID()] && intent.selects(obj)
		})
	}
	return nil
}

// narrow applies the selection to a plan's changes.
func narrow(intent Intent, plan *pipeline.Plan) Compared {
	var compared Compared
	var kept []*pipeline.Change
	passes, holds := intent.Request.ChangeFilter, intent.Operation.Holds
	for _, change := range plan.Changes {
		if intent.Request.NoWait && change.Hook == "" && change.Wait != pipeline.WaitNone {
			change = new(*change)
			change.Wait = pipeline.WaitNone
		}
		switch {
		case change.Pending() && passes != nil && !passes(change):
			compared.Filtered = append(compared.Filtered, change)
		case change.Pending() && holds != nil && holds(change):
			compared.Held = append(compared.Held, change)
		default:
			kept = append(kept, change)
		}
	}
	compared.Plan = plan.With(kept)
	compared.Partial = intent.partial() || len(compared.Filtered) > 0
	return compared
}

// overwrites returns what the changes would overwrite, under the names that versioned objects now have.
func (c Compared) overwrites() (all []overwrite) {
	for _, change := range slices.Concat(c.Changes, c.Filtered, c.Held) {
		if change.Manifest != nil && change.Hook == "" {
			all = append(all, overwrite{change.Desired, change.Live})
		}
	}
	return all
}

func changesObjects(changes []*pipeline.Change) bool {
	return slices.ContainsFunc(changes, func(c *pipeline.Change) bool { return c.Writes() && !c.MetadataOnly })
}

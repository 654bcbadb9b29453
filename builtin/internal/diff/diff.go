// Package diff decides what has to be done to each object.
//
// The server says what would change: a write is dry-run and the reply compared
// with the live object, so defaults and admission cancel out. Two shortcuts stand
// beside that. An object that is provably as it was written needs no request
// (unchanged.go), and where the server cannot answer, the comparison is made
// locally and marked approximate (local.go).
package diff

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// concurrency bounds the comparisons in flight, and so their memory.
const concurrency = 64

// Exclusion is a rule that keeps a field from causing an update.
type Exclusion struct {
	Origin   pipeline.Origin
	Matchers pipeline.Matchers
	Path     pipeline.Pattern
}

// Stage is the built-in differ.
type Stage struct {
	// Ignored fields never cause an update, but are sent with one.
	Ignored []Exclusion
	// Unsent fields never cause an update, and are left out of every write.
	Unsent []Exclusion
	// HeldBack tells whether the user's change rules make an object wait for others.
	HeldBack func(*pipeline.Env, *pipeline.Object) bool

	VersionAnnotation     string
	DefaultUpdateStrategy pipeline.Strategy
	SkipValidation        bool
	DryRunEverything      bool
	HideServerWarnings    bool
	PruneFirst            bool
}

// Stage names the differ as the origin of the annotations that it adds.
func (*Stage) Stage() pipeline.Origin {
	return pipeline.Origin{Kind: pipeline.FromBuiltin, Name: "bookkeeping"}
}

// run is one call of Diff.
type run struct {
	*Stage
	env *pipeline.Env
	// pending is what the changes decided so far mean for the others.
	pending *pending
}

// Diff implements pipeline.Differ.
func (s *Stage) Diff(ctx context.Context, env *pipeline.Env, changes []*pipeline.Change) error {
	r := &run{Stage: s, env: env, pending: newPending(env, changes)}
	var failures []error
	for _, layer := range layers(changes) {
		errs := make([]error, len(layer))
		var group errgroup.Group
		group.SetLimit(concurrency)
		for i, change := range layer {
			if change.Op == "" {
				group.Go(func() error {
					if errs[i] = ctx.Err(); errs[i] == nil {
						errs[i] = r.decide(ctx, change)
					}
					return nil
				})
			}
		}
		_ = group.Wait()
		for _, err := range errs {
			if err == nil {
				continue
			}
			// A lost connection is one error, not one for each object.
			if !errors.As(err, new(pipeline.Finding)) {
				return err
			}
			failures = append(failures, err)
		}
		if len(failures) == 0 && slices.ContainsFunc(layer, func(c *pipeline.Change) bool { return c.Op == "" }) {
			return nil // The later layers need these answers first.
		}
		r.pending.add(layer)
	}
	if env.Cluster != nil { // a comparison of files allocates nothing
		failures = append(failures, clashingAllocations(changes)...)
	}
	return errors.Join(failures...)
}

func (r *run) decide(ctx context.Context, change *pipeline.Change) error {
	if change.Manifest == nil {
		return r.decideDelete(change)
	}
	if err := checkStrategies(change.Manifest); err != nil {
		return err
	}
	change.Wait = pipeline.WaitReconcile
	if change.Desired.HasAnnotation(marks.DisableWait) {
		change.Wait = pipeline.WaitNone
	}
	switch {
	case change.Desired.HasAnnotation(marks.Noop):
		change.Op, change.Wait, change.Reason = pipeline.Noop, pipeline.WaitNone, "it has the annotation "+marks.Noop
	case change.Manifest.HasAnnotation(marks.Exists) && change.Live == nil:
		change.Op, change.Reason = pipeline.Exists, "it has the annotation "+marks.Exists+", and someone else has yet to create it"
	case change.Manifest.HasAnnotation(marks.Exists):
		change.Op, change.Reason = pipeline.Noop, "it has the annotation "+marks.Exists+", and exists"
	case change.Live == nil:
		return r.decideCreate(ctx, change)
	default:
		return r.decideUpdate(ctx, change)
	}
	return nil
}

// Orphaning these is always right: the server refuses to delete most of them.
var systemNamespaces = []string{"default", "kube-system", "kube-public", "kube-node-lease"}

func (r *run) decideDelete(change *pipeline.Change) error {
	strategy, _ := change.Live.Annotation(marks.DeleteStrategy)
	if strategy != "" && strategy != string(pipeline.Orphan) {
		return unknownStrategy(change.Live, marks.DeleteStrategy)
	}
	change.Op, change.Strategy, change.Wait = pipeline.Delete, pipeline.Strategy(strategy), pipeline.WaitDelete
	change.Before, change.Reason = visible(change.Live), "it is no longer in the manifests"
	if len(r.env.Manifests) == 0 {
		change.Reason = "nothing of the app is to stay"
	} else if _, _, isVersion := marks.VersionOf(change.Live); isVersion {
		change.Reason = "this version is no longer needed"
	}
	if change.ID.Is("", "Namespace") && slices.Contains(systemNamespaces, change.ID.Name) {
		change.Strategy = pipeline.Orphan
	}
	if change.Live.HasAnnotation(marks.DisableWait) {
		change.Wait = pipeline.WaitNone
	}
	return nil
}

// moved hands a change back to the runner, with the object as it is now.
func (r *run) moved(ctx context.Context, change *pipeline.Change) error {
	live, err := r.env.Cluster.Get(ctx, change.Manifest.APIVersion(), change.ID)
	*change = pipeline.Change{ID: change.ID, Manifest: change.Manifest, Live: live}
	return err
}

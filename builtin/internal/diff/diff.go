package diff

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
	"davit.dev/davit/pipeline/parallel"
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
	// SyncWaves is set if Argo CD's waves do so too.
	SyncWaves bool

	VersionAnnotation     string
	DefaultUpdateStrategy pipeline.Strategy
	SkipValidation        bool
	DryRunEverything      bool
	HideServerWarnings    bool
	PruneFirst            bool
	// NoDryRuns compares every object locally.
	NoDryRuns bool
	// KeepGoing leaves a refusal to the apply, so that the other objects are written.
	KeepGoing bool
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
	// knowsAll is set once pending has every change that could be decided.
	knowsAll bool
}

// Diff implements pipeline.Differ.
func (s *Stage) Diff(ctx context.Context, env *pipeline.Env, changes []*pipeline.Change) error {
	r := &run{Stage: s, env: env, pending: newPending(env, changes)}
	var refusals []error
	var denied []*pipeline.Change // by a policy, which a change of a later layer may satisfy
	all := layers(changes)
	for i := 0; i <= len(all); i++ {
		layer := denied
		if r.knowsAll = i == len(all); !r.knowsAll {
			layer = all[i]
		}
		moved := map[pipeline.ID]*pipeline.Object{}
		for j, err := range r.decideAll(ctx, layer) {
			switch now, hasMoved := errors.AsType[movedTo](err); {
			case err == nil:
			case hasMoved:
				moved[layer[j].ID] = now.live
			case !errors.As(err, new(pipeline.Finding)):
				return err // A lost connection is one error, not one for each object.
			case r.asksAgain(err):
				denied = append(denied, layer[j])
			default:
				refusals = append(refusals, err)
			}
		}
		if len(moved) > 0 && len(refusals) == 0 {
			return &pipeline.MovedError{Live: moved}
		}
		r.pending.add(layer)
	}
	if env.Cluster != nil { // a comparison of files allocates nothing
		refusals = append(refusals, clashingAllocations(changes)...)
	}
	return errors.Join(refusals...)
}

// asksAgain reports a policy's refusal that has to be judged once the whole plan is known.
func (r *run) asksAgain(err error) bool {
	refused, isRefused := errors.AsType[*refusedWrite](err)
	return isRefused && isPolicy(refused.cause) && !r.knowsAll && !r.env.Applying
}

// decideAll decides the open changes side by side. One that the server refuses for good is decided too; any other that gets an error stays open.
func (r *run) decideAll(ctx context.Context, changes []*pipeline.Change) []error {
	errs := make([]error, len(changes))
	parallel.Limited(concurrency, len(changes), func(i int) {
		decided := *changes[i]
		if decided.Op != "" {
			return
		}
		if errs[i] = ctx.Err(); errs[i] == nil {
			errs[i] = r.decide(ctx, &decided)
		}
		if errs[i] == nil || errors.As(errs[i], new(*refusedWrite)) && !r.asksAgain(errs[i]) {
			*changes[i] = decided
		}
	})
	return errs
}

// asksServer reports whether an object's writes may be dry-run.
func (r *run) asksServer(manifest *pipeline.Object) bool {
	value, _ := manifest.Annotation(marks.DryRun)
	return !r.NoDryRuns && value != "false"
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
		if err := r.decideUpdate(ctx, change); err != nil {
			return err
		}
	}
	r.addProtection(change)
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

// movedTo is the error of a change whose object is no longer as the change has it.
type movedTo struct{ live *pipeline.Object }

func (movedTo) Error() string { return "the object has changed" }

func (r *run) moved(ctx context.Context, change *pipeline.Change) error {
	live, err := r.env.Cluster.Get(ctx, change.Manifest.APIVersion(), change.ID)
	return cmp.Or[error](err, movedTo{live})
}

// Package handback works out how to leave an app so that kapp sees no change.
//
// The app is planned twice from the same files: by davit, and by stages that do
// as kapp does. Where both build the same manifest and the cluster has it, kapp's
// annotations can truthfully say so. Everything else is an obstacle.
package handback

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/validation"

	"davit.dev/davit/builtin/internal/config"
	"davit.dev/davit/builtin/internal/kappmarks"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// Request is the deploy that kapp is to repeat.
type Request struct {
	Rules              *config.Config
	SkipDefaultScoping bool
	Inputs             []string
	Objects            []*pipeline.Object
	Pipeline           pipeline.Pipeline
	Plan               func(context.Context, []*pipeline.Object, pipeline.Pipeline) (*pipeline.Plan, error)
}

// Result is what to write, and what that cannot achieve.
type Result struct {
	Marks     []Mark
	Obstacles []Obstacle
	Warnings  []pipeline.Finding
}

// A Mark is the annotations that a live object lacks.
type Mark struct {
	Live        *pipeline.Object
	Annotations map[string]string
}

// An Obstacle is a reason why kapp would change something.
type Obstacle struct {
	Subject string
	Fields  []string
	Problem string
	Remedy  string
}

// Review plans the app both ways and compares the plans. It writes nothing.
func Review(ctx context.Context, request Request) (Result, error) {
	rebased := &recorder{Origin: byHandBack}
	ours, err := request.Plan(ctx, request.Objects, request.Pipeline.Then(pipeline.Pipeline{
		Prepare: []pipeline.Transformer{stoppedClock{byHandBack}},
		Rebase:  []pipeline.Rebaser{rebased},
	}))
	if err != nil {
		return Result{}, err
	}
	r := review{marker: newMarker(request.Rules), ours: map[pipeline.ID]*pipeline.Change{}, refs: ours.Refs, rebased: rebased}
	objects, unreadable := readAsKapp(request.Objects, request.Inputs)
	if r.Obstacles = slices.Concat(unreadable, unreadableRules(request.Rules)); len(r.Obstacles) > 0 {
		return r.Result, nil
	}
	theirs, err := request.Plan(ctx, objects, kappPipeline(request.Rules, request.SkipDefaultScoping))
	if err != nil {
		return Result{}, fmt.Errorf("plan as kapp would: %w", err)
	}
	for _, change := range ours.Changes {
		r.ours[change.ID] = change
	}
	compared := map[pipeline.ID]bool{}
	for _, change := range theirs.Changes {
		compared[change.ID] = true
		if err := r.compare(ctx, r.ours[change.ID], change); err != nil {
			return Result{}, err
		}
	}
	for _, change := range ours.Changes {
		if !compared[change.ID] && isPending(change) {
			r.Obstacles = append(r.Obstacles, notDeployed(change))
		}
	}
	return r.Result, nil
}

type review struct {
	Result
	marker  marker
	ours    map[pipeline.ID]*pipeline.Change
	refs    []pipeline.Ref
	rebased *recorder
}

// A recorder is a last rebase stage that notes what the others made of each
// object, before the differ adds its bookkeeping.
type recorder struct {
	pipeline.Origin
	objects sync.Map
}

func (r *recorder) Rebase(_ context.Context, _ *pipeline.Env, pairs []pipeline.Pair) ([]*pipeline.Object, error) {
	rebased := make([]*pipeline.Object, len(pairs))
	for i, pair := range pairs {
		rebased[i] = pair.Desired
		r.objects.Store(pair.Desired.ID(), pair.Desired)
	}
	return rebased, nil
}

func (r *recorder) of(change *pipeline.Change) *pipeline.Object {
	stored, _ := r.objects.Load(change.ID)
	obj, _ := stored.(*pipeline.Object)
	return cmp.Or(obj, change.Desired)
}

// isPending is false for a new app version alone, which kapp does not see.
func isPending(change *pipeline.Change) bool {
	if change == nil || change.Op == pipeline.Noop || change.Op == pipeline.Exists {
		return false
	}
	return !change.MetadataOnly || !change.Live.HasAnnotation(marks.Identity)
}

// compare judges one object. Our change is nil if davit has nothing to do with it.
func (r *review) compare(ctx context.Context, ours, theirs *pipeline.Change) error {
	switch {
	case theirs.Manifest.HasAnnotation(marks.Exists), theirs.Manifest.HasAnnotation(marks.Noop):
	case isPending(ours):
		r.Obstacles = append(r.Obstacles, notDeployed(ours))
	case theirs.Manifest == nil:
		r.Obstacles = append(r.Obstacles, wouldDelete(ours, theirs.Live))
	case ours == nil || ours.Manifest == nil:
		r.Obstacles = append(r.Obstacles, Obstacle{
			Subject: theirs.Manifest.String(), Problem: "kapp would deploy it, but a plugin drops or renames it",
			Remedy: useRender,
		})
	case ours.Live != nil && !ours.Desired.HasAnnotation(marks.Noop):
		return r.compareManifests(ctx, ours, theirs.Manifest)
	}
	return nil
}

func (r *review) compareManifests(ctx context.Context, ours *pipeline.Change, theirs *pipeline.Object) error {
	obstacles := r.manifestObstacles(ours.Manifest, theirs)
	if len(obstacles) == 0 {
		rebased, err := r.marker.rebased(ctx, theirs, ours.Live)
		if err != nil {
			return err
		}
		obstacles = r.rebaseObstacles(r.rebased.of(ours), rebased)
	}
	if len(obstacles) > 0 {
		r.Obstacles = append(r.Obstacles, obstacles...)
		return nil
	}
	annotations, err := r.marker.annotations(ctx, theirs, ours.Live)
	if err != nil {
		return err
	}
	r.mark(ours.Live, annotations)
	return nil
}

func (r *review) mark(live *pipeline.Object, annotations map[string]string) {
	all := map[string]string{}
	for key := range live.Map("metadata", "annotations") {
		all[key], _ = live.Annotation(key)
	}
	isMarked := all[marks.Original] == annotations[marks.Original] && all[marks.OriginalHash] == annotations[marks.OriginalHash]
	maps.Copy(all, annotations)
	canHoldMarks := !live.HasAnnotation(marks.DisableOriginal) && validation.ValidateAnnotationsSize(all) == nil
	const liveDiff = "kapp would compare it with the live object, and update it for the server's defaults, since "
	switch {
	case isMarked:
	case canHoldMarks:
		r.Marks = append(r.Marks, Mark{live, annotations})
	case annotations[marks.OriginalHash] == kappmarks.NoDifference:
	case live.HasAnnotation(marks.DisableOriginal):
		r.Obstacles = append(r.Obstacles, Obstacle{
			Subject: live.String(), Problem: liveDiff + "it has the annotation " + marks.DisableOriginal,
			Remedy: "remove that annotation, unless the object holds secrets",
		})
	default:
		r.Obstacles = append(r.Obstacles, Obstacle{
			Subject: live.String(), Problem: liveDiff + "its manifest is too large for an annotation",
			Remedy: "none; kapp does that at every deploy",
		})
	}
}

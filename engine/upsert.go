package engine

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/engine/internal/meta"
	"davit.dev/davit/pipeline"
)

const maxConflicts = 20

// upsert creates or updates an object, planning it again whenever the cluster turns out not to be as planned.
func (w *worker) upsert(approved *pipeline.Change) (*pipeline.Object, error) {
	change, err := approved, error(nil)
	switch {
	case w.removed, len(approved.Needs) > 0 && approved.Live == nil:
		change, err = w.replan(approved, nil)
	case len(approved.Needs) > 0, replaces(approved) && approved.Approximate != "":
		change, err = w.refetch(approved)
	}
	for conflicts := 0; err == nil; conflicts++ {
		var live *pipeline.Object
		live, err = w.send(change)
		if err == nil || conflicts == maxConflicts || w.removed || !outdated(approved, change, err) {
			return live, err
		}
		sent, refusal := change, err
		if conflicts > 2 { // two writers in step would go on colliding
			if err := kube.Sleep(w.writes, kube.Backoff(1+conflicts/5)); err != nil {
				return nil, err
			}
		}
		change, err = w.refetch(approved)
		if err == nil && apierrors.IsInvalid(refusal) && !replaces(change) && sameVersion(sent.Live, change.Live) {
			err = refusal
		}
	}
	return nil, err
}

func sameVersion(a, b *pipeline.Object) bool {
	return a.Text("metadata", "resourceVersion") == b.Text("metadata", "resourceVersion")
}

func replaces(change *pipeline.Change) bool {
	return change.Op == pipeline.Update && !change.MetadataOnly && (change.Replaces || change.Strategy == pipeline.AlwaysReplace)
}

// outdated reports whether the refusal of sent calls for planning the object again.
func outdated(approved, sent *pipeline.Change, err error) bool {
	if sent.Op == pipeline.Create {
		return apierrors.IsAlreadyExists(err)
	}
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err) ||
		(apierrors.IsInvalid(err) && cmp.Or(sent.Strategy, approved.Strategy) == pipeline.FallbackOnReplace && !sent.MetadataOnly && !replaces(sent))
}

func (w *worker) send(change *pipeline.Change) (*pipeline.Object, error) {
	write := w.client.kube.Update
	switch {
	case !sends(change):
		return change.Live, nil
	case replaces(change):
		return w.replace(change)
	case change.Op == pipeline.Create:
		write = w.client.kube.Create
	}
	tree, err := write(w.writes, w.resource, change.Desired.Tree())
	return liveObject(tree), err
}

// refetch plans a change again, against its object as it is now.
func (w *worker) refetch(approved *pipeline.Change) (*pipeline.Change, error) {
	tree, err := w.client.kube.Get(w.writes, w.resource, approved.ID.Namespace, approved.ID.Name)
	if err != nil {
		return nil, err
	}
	return w.replan(approved, liveObject(tree))
}

func (w *worker) replan(approved *pipeline.Change, live *pipeline.Object) (*pipeline.Change, error) {
	var (
		mu       sync.Mutex
		blocking []pipeline.Finding
	)
	env := w.env()
	warn := env.OnFinding
	env.OnFinding = func(finding pipeline.Finding) {
		if !w.plan.blocks(finding) {
			warn(finding)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		blocking = append(blocking, finding)
	}
	env.Now = w.plan.env.Now
	next, err := w.plan.stages.Replan(w.writes, env, w.plan.Plan, approved, live)
	if err != nil {
		return nil, err
	}
	if len(blocking) > 0 {
		return nil, &RefusedError{blocking}
	}
	if err := w.mayOverwrite(approved, next); err != nil {
		return nil, err
	}
	if next.Wait == pipeline.WaitNone {
		w.wait = pipeline.WaitNone
	}
	return next, w.approveReplan(approved, next)
}

// mayOverwrite checks an object that has appeared or changed since it was approved.
func (w *worker) mayOverwrite(approved, next *pipeline.Change) error {
	if next.Live == nil {
		return nil
	}
	if approved.Op == pipeline.Create && !w.plan.app.owns(next.Live) {
		switch {
		case approved.Strategy != pipeline.FallbackOnUpdate && approved.Strategy != pipeline.FallbackOnUpdateOrNoop:
			return fmt.Errorf("%w: deploy again to adopt it, or annotate it with kapp.k14s.io/create-strategy: fallback-on-update",
				apierrors.NewAlreadyExists(w.resource.GroupVersion().WithResource(w.resource.Plural).GroupResource(), next.ID.Name))
		case approved.Strategy == pipeline.FallbackOnUpdate && next.Desired.HasAnnotation(noopAnnotation):
			return errors.New("it already exists, and rebasing made it a noop, which only create-strategy fallback-on-update-or-noop allows")
		}
	}
	return w.plan.checkOwnership(w.writes, []claim{{next.Desired, next.Live}})
}

// replace deletes an object and creates it anew.
func (w *worker) replace(change *pipeline.Change) (*pipeline.Object, error) {
	replacement := cmp.Or(change.Replacement, change.Manifest)
	if change.Approximate != "" { // so nobody has asked the server yet
		if _, _, err := w.view.DryRun(w.writes, pipeline.Create, replacement); err != nil && !apierrors.IsAlreadyExists(err) {
			return nil, fmt.Errorf("not replaced, as the new object might not be accepted: %w", err)
		}
	}
	if err := w.beforeDelete(w.writes, change.Live); err != nil {
		return nil, err
	}
	// Only the object that was compared may go, which makes another write a conflict, as in an update.
	gone, err := w.client.kube.Delete(w.writes, w.resource, change.ID.Namespace, change.ID.Name, preconditions(change.Live))
	if apierrors.IsConflict(err) {
		if gone, err = w.deleteWentThrough(change.Live, err); err != nil {
			return nil, err
		}
	} else if err != nil {
		return nil, err
	}
	w.removed = true
	if !gone {
		if err := w.pause(func() error { return w.awaitRemoval(change.Live) }); err != nil {
			return nil, err
		}
	}
	tree, err := w.client.kube.Create(w.writes, w.resource, replacement.Tree())
	return liveObject(tree), err
}

// deleteWentThrough tells a conflict with our own delete, whose reply was lost, from any other, which it returns.
func (w *worker) deleteWentThrough(old *pipeline.Object, conflict error) (gone bool, err error) {
	tree, err := w.client.kube.Get(w.writes, w.resource, old.ID().Namespace, old.ID().Name)
	if live := liveObject(tree); err == nil && live != nil && (meta.UID(live) != meta.UID(old) || !meta.IsTerminating(live)) {
		return false, conflict
	}
	return tree == nil, err
}

func preconditions(live *pipeline.Object) kube.Preconditions {
	return kube.Preconditions{UID: meta.UID(live), ResourceVersion: live.Text("metadata", "resourceVersion")}
}

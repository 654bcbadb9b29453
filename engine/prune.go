package engine

import (
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/engine/internal/meta"
	"davit.dev/davit/pipeline"
)

// delete removes an object, or orphans it, if it is still the app's. It returns
// the object if that may still exist. The resource version is a precondition, so
// that ownership needs a second look only when something has changed.
func (w *worker) delete(change *pipeline.Change) (*pipeline.Object, error) {
	live, orphan := change.Live, change.Strategy == pipeline.Orphan
	for conflicts := 0; ; conflicts++ {
		after, err := w.inAnyVersion(func() (*pipeline.Object, error) { return w.removeOnce(change, live, orphan, conflicts == maxConflicts) })
		if !apierrors.IsConflict(err) || conflicts == maxConflicts {
			return after, err
		}
		tree, err := w.client.kube.Get(w.writes, w.resource, change.ID.Namespace, change.ID.Name)
		if live = liveObject(tree); err != nil || meta.UID(live) != meta.UID(change.Live) {
			return nil, err
		}
		if !w.plan.app.selects(live) {
			if _, isOrphan := live.Label(orphanedLabel); !orphan || !isOrphan {
				w.client.warn(live.String() + " is left alone: it has lost the app's label since the plan was made")
			}
			return live, nil
		}
		if strategy, _ := live.Annotation(deleteStrategyAnnotation); strategy == string(pipeline.Orphan) && !orphan {
			w.client.warn(live.String() + " is orphaned, not deleted: its delete-strategy has changed since the plan was made")
			orphan = true
		}
	}
}

// inAnyVersion tries remove with the other versions of the kind if the planned one has been retired since.
// When none is left, the object has gone with its CRD.
func (w *worker) inAnyVersion(remove func() (*pipeline.Object, error)) (*pipeline.Object, error) {
	for tried := []kube.Resource{}; ; {
		after, err := remove()
		if !kube.IsUnserved(err) {
			return after, err
		}
		tried = append(tried, w.resource)
		served := w.view.kinds
		if err := served.refresh(w.writes, served.catalog()); err != nil {
			return nil, err
		}
		versions := served.catalog().Versions(w.resource.GroupKind())
		next := slices.IndexFunc(versions, func(r kube.Resource) bool { return !slices.Contains(tried, r) })
		switch {
		case next >= 0:
			w.resource = versions[next]
		case served.groupFailed(w.resource.Group):
			return nil, errAPIDown
		default:
			return nil, nil
		}
	}
}

// removeOnce makes one attempt. The last drops the resource version, or an object that never rests could not be deleted.
func (w *worker) removeOnce(change *pipeline.Change, live *pipeline.Object, orphan, last bool) (*pipeline.Object, error) {
	pre := preconditions(live)
	if last {
		pre.ResourceVersion = ""
	}
	if orphan {
		labels := map[string]any{orphanedLabel: ""}
		for _, key := range w.plan.app.labelKeys() {
			labels[key] = nil
		}
		metadata := map[string]any{"labels": labels, "uid": pre.UID}
		if !last {
			metadata = map[string]any{"labels": labels, "resourceVersion": pre.ResourceVersion}
		}
		tree, err := w.client.kube.MergePatch(w.writes, w.resource, change.ID.Namespace, change.ID.Name, map[string]any{"metadata": metadata})
		if apierrors.IsNotFound(err) && !kube.IsUnserved(err) {
			return nil, nil
		}
		return liveObject(tree), err
	}
	if meta.IsTerminating(live) && isNamespace(change.ID) {
		return live, nil // older servers answer a second delete of a Namespace with a conflict
	}
	if err := w.beforeDelete(w.writes, live); err != nil {
		return nil, err
	}
	gone, err := w.client.kube.Delete(w.writes, w.resource, change.ID.Namespace, change.ID.Name, pre)
	if gone || err != nil {
		return nil, err
	}
	return live, nil
}

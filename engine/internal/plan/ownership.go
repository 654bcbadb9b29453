package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine/internal/state"
	"davit.dev/davit/engine/internal/state/record"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// overwrite is a manifest and the live object that it would overwrite, which may be nil.
type overwrite struct{ manifest, live *pipeline.Object }

// checkOwnership refuses to overwrite an app's record, or another app's objects unless those are offered
// or the user has asked for them.
func checkOwnership(ctx context.Context, view pipeline.Cluster, intent Intent, offered func(*pipeline.Object) bool, all []overwrite) error {
	var taken []*pipeline.Object
	var records []string
	app := intent.identity()
	for _, o := range all {
		if o.live == nil || onlyNames(o.manifest) {
			continue
		}
		if record.IsRecord(o.live.Tree()) {
			records = append(records,
				fmt.Sprintf("- Resource '%s' has a disallowed label '%s': it is an app's record", o.live, record.IsAppLabel))
		}
		id, labelled := o.live.Label(app.LabelKey)
		if labelled && id != app.LabelValue && !intent.Request.TakeOver && !offered(o.live) {
			taken = append(taken, o.live)
		}
	}
	if len(records) > 0 {
		return errors.New("Disallowed labels errors:\n" + strings.Join(records, "\n"))
	}
	var conflicts []Conflict
	owners, _ := ownersOf(ctx, view, app, taken) // Without a name no app is allowed, so a failure is safe.
	for i, r := range owners {
		owner := pipeline.App{LabelKey: app.LabelKey}
		owner.LabelValue, _ = taken[i].Label(app.LabelKey)
		if r != nil {
			owner.Name, owner.Namespace = r.App(), r.Namespace
		}
		if owner.Namespace != app.Namespace || !slices.Contains(intent.Request.TakeOverApps, owner.Name) {
			conflicts = append(conflicts, Conflict{taken[i], owner})
		}
	}
	if len(conflicts) == 0 {
		return nil
	}
	return &OwnershipError{Conflicts: conflicts}
}

// ownersOf returns the record of the app that has each live object, or nil. It looks beside ours, beside the object,
// and then everywhere, as far as the user may. After a failed read it still returns those that it has found.
func ownersOf(ctx context.Context, view pipeline.Cluster, ours pipeline.App, live []*pipeline.Object) (owners []*record.Record, failure error) {
	listed := map[string]bool{}
	records := map[string]*record.Record{} // by the value of their label
	owners = make([]*record.Record, len(live))
	for i, obj := range live {
		id, _ := obj.Label(ours.LabelKey)
		for _, namespace := range []string{ours.Namespace, obj.ID().Namespace, ""} {
			if records[id] != nil || listed[namespace] {
				continue
			}
			listed[namespace] = true
			found, err := view.List(ctx, "v1", "ConfigMap", namespace, record.IsAppLabel)
			if err != nil && !apierrors.IsForbidden(err) {
				failure = fmt.Errorf("find the app that has %s: %w", obj, err)
			}
			for _, configMap := range found {
				if r, err := record.Decode(configMap.Tree()); err == nil && r.Spec.LabelKey == ours.LabelKey && records[r.Spec.LabelValue] == nil {
					records[r.Spec.LabelValue] = r
				}
			}
		}
		owners[i] = records[id]
	}
	return owners, failure
}

// hasAppLabel reports whether an object belongs to any app.
func hasAppLabel(app *state.App, live *pipeline.Object) bool {
	_, ours := live.Label(app.Identity().LabelKey)
	_, usual := live.Label(marks.App)
	return ours || usual
}

const instanceLabel = "app.kubernetes.io/instance"

// leftByHook reports whether an object of no app is what an earlier run of a hook has left. Helm puts no mark of the
// release on a hook, so that is believed only when the app takes a release's place, and no label says otherwise.
func leftByHook(b Basis, hook, live *pipeline.Object) bool {
	ours, _ := hook.Label(instanceLabel)
	theirs, _ := live.Label(instanceLabel)
	_, outlivedAnApp := live.Label(marks.Orphaned)
	mayBeOurs := ours == "" || theirs == "" || ours == theirs
	return marks.IsHook(live) && !hasAppLabel(b.App, live) && mayBeOurs && (outlivedAnApp || takesAPlace(b))
}

// takesAPlace reports whether the app is coming into being, or takes over a release or objects.
func takesAPlace(b Basis) bool {
	adopts := func(change *pipeline.Change) bool { return change.Adopts }
	return b.Installs() || b.Request.Predecessor != nil || slices.ContainsFunc(b.Compared.Changes, adopts)
}

const notTheHooks = "the hook would replace an object that is not part of the app: " +
	"rename the hook, or leave hooks out with --hooks skip"

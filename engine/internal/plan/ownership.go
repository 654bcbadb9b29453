package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"davit.dev/davit/engine/internal/state/record"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// overwrite is a manifest and the live object that it would overwrite, which may be nil.
type overwrite struct{ manifest, live *pipeline.Object }

// checkOwnership refuses to overwrite an app's record, or another app's objects unless that was asked for.
func checkOwnership(ctx context.Context, p *Plan, overwritten []overwrite) error {
	var conflicts []Conflict
	var records []string
	app := p.Env.App
	for _, o := range overwritten {
		if o.live == nil || o.manifest.HasAnnotation(marks.Exists) || o.manifest.HasAnnotation(marks.Noop) {
			continue
		}
		if record.IsRecord(o.live.Tree()) {
			records = append(records, fmt.Sprintf("- Resource '%s' has a disallowed label '%s': it is an app's record", o.live, record.IsAppLabel))
		}
		if id, labelled := o.live.Label(app.LabelKey); labelled && id != app.LabelValue && !p.Request.TakeOver && !p.group.releases(o.live) {
			conflicts = append(conflicts, Conflict{o.live, pipeline.App{LabelKey: app.LabelKey, LabelValue: id}})
		}
	}
	if len(records) > 0 {
		return errors.New("Disallowed labels errors:\n" + strings.Join(records, "\n"))
	}
	nameOwners(ctx, p, conflicts)
	conflicts = slices.DeleteFunc(conflicts, func(c Conflict) bool {
		return c.Owner.Namespace == app.Namespace && slices.Contains(p.Request.TakeOverApps, c.Owner.Name)
	})
	if len(conflicts) == 0 {
		return nil
	}
	return &OwnershipError{conflicts}
}

// nameOwners looks for the other apps' records: beside ours, beside the object, and then everywhere.
// Without a name no app is allowed, so a failure to read them is safe.
func nameOwners(ctx context.Context, p *Plan, conflicts []Conflict) {
	listed := map[string][]*record.Record{}
	for i := range conflicts {
		owner := &conflicts[i].Owner
		for _, namespace := range []string{p.App.RecordNamespace, conflicts[i].Object.ID().Namespace, ""} {
			if _, done := listed[namespace]; !done && owner.Name == "" {
				listed[namespace], _ = record.List(ctx, p.Store.Kube, namespace, func(error) {})
			}
			for _, r := range listed[namespace] {
				if owner.Name == "" && r.Spec.LabelKey == owner.LabelKey && r.Spec.LabelValue == owner.LabelValue {
					owner.Name, owner.Namespace = r.App(), r.Namespace
				}
			}
		}
	}
}

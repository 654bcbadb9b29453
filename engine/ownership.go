package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"davit.dev/davit/engine/internal/record"
	"davit.dev/davit/pipeline"
)

// claim is a manifest and the live object that it would overwrite, which may be nil.
type claim struct{ manifest, live *pipeline.Object }

// checkOwnership refuses to overwrite an app's record, or another app's objects unless that was asked for.
func (p *Plan) checkOwnership(ctx context.Context, claims []claim) error {
	var conflicts []Conflict
	var records []string
	for _, c := range claims {
		if c.live == nil || c.manifest.HasAnnotation(existsAnnotation) || c.manifest.HasAnnotation(noopAnnotation) {
			continue
		}
		if record.IsRecord(c.live.Tree()) {
			records = append(records, fmt.Sprintf("- Resource '%s' has a disallowed label '%s': it is an app's record", c.live, record.IsAppLabel))
		}
		if id, labelled := c.live.Label(p.App.LabelKey); labelled && id != p.App.LabelValue && !p.deploy.TakeOver {
			conflicts = append(conflicts, Conflict{c.live, pipeline.App{LabelKey: p.App.LabelKey, LabelValue: id}})
		}
	}
	if len(records) > 0 {
		return errors.New("Disallowed labels errors:\n" + strings.Join(records, "\n"))
	}
	if len(conflicts) == 0 {
		return nil
	}
	// Names are only a hint, and without one no app is allowed, so a failure to read them is safe.
	neighbours, _ := record.List(ctx, p.client.kube, p.App.Namespace, func(error) {})
	for i := range conflicts {
		owner := &conflicts[i].Owner
		for _, r := range neighbours {
			if r.Spec.LabelKey == owner.LabelKey && r.Spec.LabelValue == owner.LabelValue {
				owner.Name, owner.Namespace = r.App(), r.Namespace
			}
		}
	}
	conflicts = slices.DeleteFunc(conflicts, func(c Conflict) bool {
		return c.Owner.Name != "" && slices.Contains(p.deploy.TakeOverApps, c.Owner.Name)
	})
	if len(conflicts) == 0 {
		return nil
	}
	return &OwnershipError{conflicts}
}

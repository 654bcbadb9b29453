package diff

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

func (r *run) decideCreate(ctx context.Context, change *pipeline.Change) error {
	strategy, _ := change.Manifest.Annotation(marks.CreateStrategy)
	change.Op, change.Strategy, change.Reason = pipeline.Create, pipeline.Strategy(strategy), "it is not in the cluster"
	change.Desired = r.sendable(change.Manifest, change.Desired, nil)
	change.After = visible(change.Desired)
	if r.env.Cluster == nil {
		return nil
	}
	if r.SkipValidation {
		if _, _, isVersion := marks.VersionOf(change.Manifest); isVersion && !r.env.Applying {
			return r.lookForVersion(ctx, change)
		}
		return nil
	}
	if crd, ok := r.pending.definition(change.ID); ok {
		change.Approximate, change.Needs = changedByPlan(crd.ID()), []pipeline.ID{crd.ID()}
		r.reportSchemaTypos(change.Desired, crd)
		return nil
	}
	if namespace, ok := r.pending.newNamespace(change.ID); ok {
		change.Approximate, change.Needs = changedByPlan(namespace), []pipeline.ID{namespace}
		return r.validateElsewhere(ctx, change.Desired)
	}
	_, warnings, err := r.env.Cluster.DryRun(ctx, pipeline.Create, change.Desired)
	if err == nil {
		r.reportWarnings(ctx, change.Desired, warnings)
		return r.checkSchemaIsCurrent(change.Desired, warnings)
	}
	return r.createRefused(ctx, change, err)
}

func (r *run) createRefused(ctx context.Context, change *pipeline.Change, refusal error) error {
	if apierrors.IsAlreadyExists(refusal) {
		if _, _, isVersion := marks.VersionOf(change.Manifest); isVersion {
			return r.lookForVersion(ctx, change)
		}
		if change.Strategy != "" || r.env.Applying {
			return nil // The apply falls back on an update, or finds its own create.
		}
	}
	if change.Approximate = whyNoAnswer(refusal); change.Approximate != "" {
		return nil
	}
	if !isRefusal(refusal) {
		return fmt.Errorf("%s: dry-run: %w", change.ID, refusal)
	}
	homeless := lacksNamespace(refusal)
	if change.Needs, refusal = r.weigh(ctx, pipeline.Create, change.Desired, nil, refusal); refusal != nil {
		return r.refusalFinding(change.Desired, pipeline.Create, refusal)
	}
	if homeless && slices.Equal(change.Needs, []pipeline.ID{change.ID}) {
		r.env.Report(pipeline.Finding{Severity: pipeline.Warning, ID: pipeline.ID{Kind: "Namespace", Name: change.ID.Namespace},
			Message: "it is neither in the cluster nor in the manifests, so the deploy fails midway unless an earlier change makes it"})
	}
	change.Approximate = excusedBy(change.ID, change.Needs)
	return nil
}

// lookForVersion finds a version that exists without the app's label, such as an
// orphaned one. The snapshot lacks it, since no manifest has its name.
func (r *run) lookForVersion(ctx context.Context, change *pipeline.Change) error {
	live, err := r.env.Cluster.Get(ctx, change.Manifest.APIVersion(), change.ID)
	if live != nil {
		*change = pipeline.Change{ID: change.ID, Manifest: change.Manifest, Live: live}
	}
	return err
}

// validateElsewhere dry-runs an object whose namespace does not exist yet in one
// that does. Only what holds in every namespace counts: typos and invalid fields.
func (r *run) validateElsewhere(ctx context.Context, desired *pipeline.Object) error {
	standIn := desired.With(pipeline.Path{"metadata", "namespace"}, cmp.Or(r.env.App.Namespace, "default"))
	_, warnings, err := r.env.Cluster.DryRun(ctx, pipeline.Create, standIn)
	r.reportTypos(ctx, desired, warnings)
	if isMalformed(err) && len(r.pending.mutators(desired)) == 0 {
		return r.refusalFinding(desired, pipeline.Create, err)
	}
	return ctx.Err()
}

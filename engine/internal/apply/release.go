package apply

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine/internal/cluster"
	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/engine/internal/plan"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
)

// retireRelease ends a Helm release that is now the app, so that "helm uninstall" finds nothing.
func retireRelease(ctx context.Context, p *plan.Plan) error {
	release := p.Request.Release
	if release == nil {
		return nil
	}
	view := p.View.Fresh()
	err := adoptHooks(ctx, p, view)
	if err == nil {
		err = deleteRecords(ctx, p, view)
	}
	if err != nil {
		return fmt.Errorf("the app is deployed, but Helm still has the release '%s'; do not uninstall it, and deploy again: %w", release.Name, err)
	}
	return nil
}

// adoptHooks marks what the release's hooks have left as the app's, since only Helm's records tell whose it is.
func adoptHooks(ctx context.Context, p *plan.Plan, view *cluster.View) error {
	app, release := p.Env.App, p.Request.Release
	for _, hook := range slices.Concat(release.Manifests, release.Failed) {
		if !marks.IsHook(hook) || kinds.HoldsObjects(hook.ID()) || p.Request.Hooks == plan.HooksPlain {
			continue
		}
		id := hook.ID()
		live, err := view.Get(ctx, hook.APIVersion(), id)
		if _, taken := live.Label(app.LabelKey); err == nil && live != nil && marks.IsHook(live) && !taken {
			resource, _ := view.Kinds.At(kinds.Of(id), nil)
			_, err = p.Store.Kube.MergePatch(ctx, resource, id.Namespace, id.Name, map[string]any{"metadata": map[string]any{
				"uid": marks.UID(live), "labels": map[string]any{app.LabelKey: app.LabelValue}, "annotations": map[string]any{marks.Identity: marks.IdentityOf(live)},
			}})
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("adopt the hook %s: %w", id, err)
		}
	}
	return nil
}

// deleteRecords looks for them again, since one that Helm has added meanwhile would be enough to uninstall.
func deleteRecords(ctx context.Context, p *plan.Plan, view *cluster.View) error {
	records, err := plan.HelmRecords(ctx, p, view)
	if err != nil {
		return err
	}
	for _, id := range records {
		resource, _ := view.Kinds.At(kinds.Of(id), nil)
		if _, err := p.Store.Kube.Delete(ctx, resource, id.Namespace, id.Name, kube.Preconditions{}); err != nil {
			return fmt.Errorf("delete %s: %w", id, err)
		}
	}
	return nil
}

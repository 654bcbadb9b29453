package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine/internal/guard"
	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/engine/internal/meta"
	"davit.dev/davit/engine/internal/revision"
	"davit.dev/davit/pipeline"
)

const (
	guardOverride = "--dangerous-allow-deleting-contents"
	blockersShown = 40
)

// guardDeletions refuses a plan that would delete a Namespace or CRD with objects in it that must stay.
func (p *Plan) guardDeletions(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for _, change := range p.Changes {
		if !guard.Guards(change.ID) || !reallyDeletes(change) && !replaces(change) {
			continue
		}
		if change == p.homeDeletion() && (p.deploy != nil || p.partial) {
			continue // It is refused already, whatever it holds.
		}
		group.Go(func() error {
			losses, err := p.lossesWith(ctx, p.view, change.Live)
			if losses == "" {
				return err
			}
			finding := pipeline.Finding{Severity: pipeline.Error, ID: change.ID, Message: refusalOf(losses)}
			if p.deleteContents {
				finding.Severity, finding.Message = pipeline.Warning, "deleting it also deletes"+losses
			}
			p.env.Report(finding)
			return nil
		})
	}
	return group.Wait()
}

func refusalOf(losses string) string {
	return "deleting it would also delete" + losses +
		"\nMove or delete those first, keep it with the annotation " + deleteStrategyAnnotation + ": orphan, or pass " + guardOverride
}

// beforeDelete looks again just before an object goes, in a replace too: the plan may be old by then.
func (r *run) beforeDelete(ctx context.Context, live *pipeline.Object) error {
	p := r.plan
	if p.Restores() != 0 && p.deploy.restores.automatic && takesDataAlong(live) && !meta.IsTerminating(live) {
		return errors.New(neverDeletes)
	}
	if !guard.Guards(live.ID()) || p.deleteContents {
		return nil
	}
	if isNamespace(live.ID()) {
		if err := r.view.kinds.refresh(ctx, r.view.kinds.catalog()); err != nil {
			return err
		}
	}
	losses, err := p.lossesWith(ctx, r.view, live)
	if losses != "" {
		return errors.New(refusalOf(losses))
	}
	return err
}

// lossesWith lists, a line each, what must not go with holder. It is empty if nothing does.
func (p *Plan) lossesWith(ctx context.Context, v *view, holder *pipeline.Object) (string, error) {
	if meta.IsTerminating(holder) {
		return "", nil
	}
	contents, unseen, err := v.contentsOf(ctx, holder, p.doesWithout)
	if err != nil {
		return "", err
	}
	judge := guard.Judge{
		Labels: p.app.selects, Owns: p.app.owns, Changes: p.Changes,
		IsState: p.isState, WholeApp: p.deploy == nil && !p.partial, Get: v.getOwner,
	}
	for _, manifest := range p.rendered {
		if keepsItsName(manifest) {
			judge.Wanted = append(judge.Wanted, manifest.ID())
		}
	}
	var lines []string
	for _, blocker := range judge.Blockers(ctx, holder, contents) {
		lines = append(lines, fmt.Sprintf("%s (%s)", blocker.ID, blocker.Why))
	}
	if len(lines) > blockersShown {
		lines = append(lines[:blockersShown], fmt.Sprintf("and %d more", len(lines)-blockersShown))
	}
	if len(unseen) > 0 {
		lines = append(lines, "whatever it holds of the kinds that cannot be listed: "+some(unseen))
	}
	if len(lines) == 0 {
		return "", context.Cause(ctx)
	}
	return ":\n  - " + strings.Join(lines, "\n  - "), nil
}

// doesWithout reports whether an API group may be down: the user has said so, or the plan itself removes it.
func (p *Plan) doesWithout(group string) bool {
	return p.app.IgnoreFailingAPIs || slices.ContainsFunc(p.Changes, func(change *pipeline.Change) bool {
		return reallyDeletes(change) && change.ID.Is("apiregistration.k8s.io", "APIService") && change.Live.Text("spec", "group") == group
	})
}

// contentsOf lists the metadata of all that a Namespace or CRD holds, and names the kinds that could not be listed.
func (v *view) contentsOf(ctx context.Context, holder *pipeline.Object, mayBeDown func(group string) bool) (contents []*pipeline.Object, unseen []string, err error) {
	if isCRD(holder.ID()) {
		resource, served := resourceDefinedBy(holder)
		if !served {
			return nil, []string{resource.GroupKind().String() + " (no version is served)"}, nil
		}
		list, err := v.list(ctx, kube.Query{Resource: resource}, kube.ListOptions{MetadataOnly: true})
		switch {
		case err == nil:
			return liveObjects(list.Items), nil, nil
		case ctx.Err() != nil:
			return nil, nil, context.Cause(ctx)
		case apierrors.IsNotFound(err):
			return nil, nil, nil
		}
		return nil, []string{unseenKind(gap{kind: resource.GroupKind(), err: err})}, nil
	}
	resources := slices.DeleteFunc(v.kinds.searchable(nil), func(r kube.Resource) bool {
		return !r.Namespaced || !r.Deletable || r.Group == "events.k8s.io"
	})
	found, err := v.search(ctx, searchScope{resources: resources, namespace: holder.ID().Name, metadataOnly: true})
	if err != nil {
		return nil, nil, err
	}
	for _, g := range found.gaps {
		if !apierrors.IsServiceUnavailable(g.err) || !mayBeDown(g.kind.Group) {
			unseen = append(unseen, unseenKind(g))
		}
	}
	// An API that is down only delays the loss: the namespace controller empties it once it is back.
	for _, gv := range v.kinds.failedStores() {
		if !mayBeDown(gv.Group) {
			unseen = append(unseen, fmt.Sprintf("all of %s (%v; --dangerous-ignore-failing-api-services goes on without it)", gv, errAPIDown))
		}
	}
	return found.objects, unseen, nil
}

// resourceDefinedBy asks the CRD and not discovery, which may lag. It prefers the stored version, which needs no conversion webhook.
func resourceDefinedBy(crd *pipeline.Object) (resource kube.Resource, served bool) {
	resource = kube.Resource{GroupVersionKind: kindDefinedBy(crd).WithVersion(""), Plural: crd.Text("spec", "names", "plural")}
	for i := range crd.List("spec", "versions") {
		if version := crd.Map("spec", "versions", i); version["served"] == true && (!served || version["storage"] == true) {
			resource.Version, served = crd.Text("spec", "versions", i, "name"), true
		}
	}
	return resource, served
}

func unseenKind(g gap) string {
	if apierrors.IsForbidden(g.err) {
		return g.kind.String() + " (forbidden)"
	}
	return fmt.Sprintf("%s (%v)", g.kind, g.err)
}

// getOwner is Get, except that an owner of an unknown kind is not taken for gone: nothing collects its dependents.
func (v *view) getOwner(ctx context.Context, apiVersion string, id pipeline.ID) (*pipeline.Object, error) {
	if _, served := v.Kind(apiVersion, id.Kind); !served {
		return nil, fmt.Errorf("kind %s is not served in %s", id.Kind, apiVersion)
	}
	return v.Get(ctx, apiVersion, id)
}

// isState recognises the app's own record, history and revisions.
func (p *Plan) isState(obj *pipeline.Object) bool {
	r, id := p.record, obj.ID()
	if r == nil || id.Namespace != r.Namespace {
		return false
	}
	if app, _ := obj.Label(revision.AppLabel); id.Is("", "Secret") && app == r.Spec.LabelValue {
		return true
	}
	return id.Is("", "ConfigMap") && (id.Name == r.ObjectName || r.HasEntry(obj.Tree()) || p.app.Shadowed != nil && id.Name == p.app.Shadowed.ObjectName)
}

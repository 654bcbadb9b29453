package cluster

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/engine/internal/state"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/pipeline"
)

// ContentsOf lists the metadata of all that a Namespace or CRD holds, and names the kinds that could not be listed.
func (v *View) ContentsOf(ctx context.Context, holder *pipeline.Object, mayBeDown func(group string) bool) (contents []*pipeline.Object, unseen []string, err error) {
	if kinds.IsCRD(holder.ID()) {
		resource, served := resourceDefinedBy(holder)
		if !served {
			return nil, []string{resource.GroupKind().String() + " (no version is served)"}, nil
		}
		list, err := v.list(ctx, kube.Query{Resource: resource}, kube.ListOptions{MetadataOnly: true})
		switch {
		case err == nil:
			return LiveObjects(list.Items), nil, nil
		case ctx.Err() != nil:
			return nil, nil, context.Cause(ctx)
		case apierrors.IsNotFound(err):
			return nil, nil, nil
		}
		return nil, []string{unseenKind(state.Gap{Kind: resource.GroupKind(), Err: err})}, nil
	}
	resources := slices.DeleteFunc(v.Kinds.searchable(nil), func(r kube.Resource) bool {
		return !r.Namespaced || !r.Deletable || r.Group == "events.k8s.io"
	})
	found, err := v.search(ctx, searchScope{resources: resources, namespace: holder.ID().Name, metadataOnly: true})
	if err != nil {
		return nil, nil, err
	}
	for _, g := range found.gaps {
		if !apierrors.IsServiceUnavailable(g.Err) || !mayBeDown(g.Kind.Group) {
			unseen = append(unseen, unseenKind(g))
		}
	}
	// An API that is down only delays the loss: the namespace controller empties it once it is back.
	for _, gv := range v.Kinds.FailedStores() {
		if !mayBeDown(gv.Group) {
			unseen = append(unseen, fmt.Sprintf("all of %s (%v; --dangerous-ignore-failing-api-services goes on without it)", gv, ErrAPIDown))
		}
	}
	return found.objects, unseen, nil
}

// resourceDefinedBy asks the CRD and not discovery, which may lag. It prefers the stored version, which needs no conversion webhook.
func resourceDefinedBy(crd *pipeline.Object) (resource kube.Resource, served bool) {
	resource = kube.Resource{GroupVersionKind: kinds.DefinedBy(crd).WithVersion(""), Plural: crd.Text("spec", "names", "plural")}
	for i := range crd.List("spec", "versions") {
		if version := crd.Map("spec", "versions", i); version["served"] == true && (!served || version["storage"] == true) {
			resource.Version, served = crd.Text("spec", "versions", i, "name"), true
		}
	}
	return resource, served
}

func unseenKind(g state.Gap) string {
	if apierrors.IsForbidden(g.Err) {
		return g.Kind.String() + " (forbidden)"
	}
	return fmt.Sprintf("%s (%v)", g.Kind, g.Err)
}

// GetOwner is Get, except that an owner of an unknown kind is not taken for gone: nothing collects its dependents.
func (v *View) GetOwner(ctx context.Context, apiVersion string, id pipeline.ID) (*pipeline.Object, error) {
	if _, served := v.Kind(apiVersion, id.Kind); !served {
		return nil, fmt.Errorf("kind %s is not served in %s", id.Kind, apiVersion)
	}
	return v.Get(ctx, apiVersion, id)
}

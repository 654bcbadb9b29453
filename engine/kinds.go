package engine

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/engine/internal/kube"
)

const discoveryAttempts = 8

// These kinds never move, so reading them needs no discovery.
var (
	pods       = kube.Core("Pod", "pods")
	events     = kube.Core("Event", "events")
	nodes      = kube.Resource{GroupVersionKind: schema.GroupVersionKind{Version: "v1", Kind: "Node"}, Plural: "nodes"}
	namespaces = kube.Resource{GroupVersionKind: schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}, Plural: "namespaces"}
)

// kinds is what the cluster serves, discovered again when a kind is missing.
type kinds struct {
	client     *kube.Client
	refreshing sync.Mutex
	current    atomic.Pointer[kube.Catalog]
}

func (k *kinds) catalog() *kube.Catalog { return k.current.Load() }

// refresh discovers again, unless someone has since the caller saw stale.
func (k *kinds) refresh(ctx context.Context, stale *kube.Catalog) error {
	k.refreshing.Lock()
	defer k.refreshing.Unlock()
	if k.catalog() != stale {
		return nil
	}
	catalog, err := k.client.Discover(ctx)
	if err == nil {
		k.current.Store(catalog)
	}
	return err
}

// find returns a kind's resource, discovering once more if it is unknown. A kind that is not served is a NotFound error.
func (k *kinds) find(ctx context.Context, gvk schema.GroupVersionKind) (kube.Resource, error) {
	seen := k.catalog()
	if seen != nil {
		if resource, ok := seen.Exact(gvk); ok {
			return resource, nil
		}
	}
	if err := k.refresh(ctx, seen); err != nil {
		return kube.Resource{}, err
	}
	return k.known(gvk)
}

// known is find without a request. A group that failed to answer is not taken to lack the kind.
func (k *kinds) known(gvk schema.GroupVersionKind) (kube.Resource, error) {
	catalog := k.catalog()
	if resource, ok := catalog.Exact(gvk); ok {
		return resource, nil
	}
	missing := fmt.Sprintf("Expected to find kind '%s/%s/%s', but did not: ", gvk.Group, gvk.Version, gvk.Kind)
	if err := catalog.Failed[gvk.GroupVersion()]; err != nil {
		return kube.Resource{}, apierrors.NewServiceUnavailable(missing + "its API does not answer: " + err.Error())
	}
	return kube.Resource{}, &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusNotFound, Reason: metav1.StatusReasonNotFound,
		Message: missing + "the cluster does not serve it",
	}}
}

// require waits a little for group versions that failed discovery, and fails if one of them still does.
func (k *kinds) require(ctx context.Context, needed []schema.GroupVersion) error {
	for attempt := 1; ; attempt++ {
		catalog := k.catalog()
		i := slices.IndexFunc(needed, func(gv schema.GroupVersion) bool { return catalog.Failed[gv] != nil })
		if i < 0 {
			return nil
		}
		if attempt == discoveryAttempts {
			return fmt.Errorf("unable to retrieve the complete list of server APIs: %s: %w; "+
				"the app uses that API, so repair it, or go on without its objects with --dangerous-ignore-failing-api-services",
				needed[i], catalog.Failed[needed[i]])
		}
		if err := kube.Sleep(ctx, kube.Backoff(attempt)); err != nil {
			return err
		}
		if err := k.refresh(ctx, catalog); err != nil {
			return err
		}
	}
}

// groupFailed reports whether some version of a group did not answer.
func (k *kinds) groupFailed(group string) bool {
	for gv := range k.catalog().Failed {
		if gv.Group == group {
			return true
		}
	}
	return false
}

// failedStores returns, in order, the group versions that did not answer and may hold objects.
func (k *kinds) failedStores() []schema.GroupVersion {
	failed := slices.DeleteFunc(slices.Collect(maps.Keys(k.catalog().Failed)), func(gv schema.GroupVersion) bool {
		return strings.HasSuffix("."+gv.Group, ".metrics.k8s.io") // these are often down, and store nothing
	})
	slices.SortFunc(failed, func(a, b schema.GroupVersion) int { return strings.Compare(a.String(), b.String()) })
	return failed
}

// at returns a kind at the most preferred of the given versions, or else at the server's preferred one.
func (k *kinds) at(gk schema.GroupKind, versions []schema.GroupVersion) (kube.Resource, bool) {
	served := k.catalog().Versions(gk)
	if len(served) == 0 {
		return kube.Resource{}, false
	}
	used := slices.IndexFunc(served, func(r kube.Resource) bool { return slices.Contains(versions, r.GroupVersion()) })
	return served[max(0, used)], true
}

// searchable returns every kind that can hold an app's objects.
func (k *kinds) searchable(versions []schema.GroupVersion) []kube.Resource {
	var all []kube.Resource
	for _, preferred := range k.catalog().Preferred() {
		if resource, _ := k.at(preferred.GroupKind(), versions); isSearchable(resource) {
			all = append(all, resource)
		}
	}
	return all
}

// isSearchable leaves out kinds that cannot be listed, and those that only echo other objects' labels.
func isSearchable(r kube.Resource) bool {
	switch r.GroupKind() {
	case schema.GroupKind{Kind: "Event"}, schema.GroupKind{Kind: "ComponentStatus"}, schema.GroupKind{Group: "cilium.io", Kind: "CiliumIdentity"}:
		return false
	}
	return r.Listable
}

package cluster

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
	Pods       = kube.Core("Pod", "pods")
	Events     = kube.Core("Event", "events")
	Nodes      = kube.Resource{GroupVersionKind: schema.GroupVersionKind{Version: "v1", Kind: "Node"}, Plural: "nodes"}
	Namespaces = kube.Resource{GroupVersionKind: schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}, Plural: "namespaces"}
)

// Kinds is what the cluster serves, discovered again when a kind is missing.
type Kinds struct {
	client     *kube.Client
	refreshing sync.Mutex
	current    atomic.Pointer[kube.Catalog]
}

// NewKinds returns kinds that are yet to be discovered.
func NewKinds(client *kube.Client) *Kinds { return &Kinds{client: client} }

// Rediscover asks the server again.
func (k *Kinds) Rediscover(ctx context.Context) error { return k.Refresh(ctx, k.Catalog()) }

func (k *Kinds) Catalog() *kube.Catalog { return k.current.Load() }

// Refresh discovers again, unless someone has since the caller saw stale.
func (k *Kinds) Refresh(ctx context.Context, stale *kube.Catalog) error {
	k.refreshing.Lock()
	defer k.refreshing.Unlock()
	if k.Catalog() != stale {
		return nil
	}
	catalog, err := k.client.Discover(ctx)
	if err == nil {
		k.current.Store(catalog)
	}
	return err
}

// Find returns a kind's resource, discovering once more if it is unknown. A kind that is not served is a NotFound error.
func (k *Kinds) Find(ctx context.Context, gvk schema.GroupVersionKind) (kube.Resource, error) {
	seen := k.Catalog()
	if seen != nil {
		if resource, ok := seen.Exact(gvk); ok {
			return resource, nil
		}
	}
	if err := k.Refresh(ctx, seen); err != nil {
		return kube.Resource{}, err
	}
	return k.known(gvk)
}

// known is find without a request. A group that failed to answer is not taken to lack the kind.
func (k *Kinds) known(gvk schema.GroupVersionKind) (kube.Resource, error) {
	catalog := k.Catalog()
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
func (k *Kinds) require(ctx context.Context, needed []schema.GroupVersion) error {
	for attempt := 1; ; attempt++ {
		catalog := k.Catalog()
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
		if err := k.Refresh(ctx, catalog); err != nil {
			return err
		}
	}
}

// GroupFailed reports whether some version of a group did not answer.
func (k *Kinds) GroupFailed(group string) bool {
	for gv := range k.Catalog().Failed {
		if gv.Group == group {
			return true
		}
	}
	return false
}

// FailedStores returns, in order, the group versions that did not answer and may hold objects.
func (k *Kinds) FailedStores() []schema.GroupVersion {
	failed := slices.DeleteFunc(slices.Collect(maps.Keys(k.Catalog().Failed)), func(gv schema.GroupVersion) bool {
		return strings.HasSuffix("."+gv.Group, ".metrics.k8s.io") // these are often down, and store nothing
	})
	slices.SortFunc(failed, func(a, b schema.GroupVersion) int { return strings.Compare(a.String(), b.String()) })
	return failed
}

// At returns a kind at the most preferred of the given versions, or else at the server's preferred one.
func (k *Kinds) At(gk schema.GroupKind, versions []schema.GroupVersion) (kube.Resource, bool) {
	served := k.Catalog().Versions(gk)
	if len(served) == 0 {
		return kube.Resource{}, false
	}
	used := slices.IndexFunc(served, func(r kube.Resource) bool { return slices.Contains(versions, r.GroupVersion()) })
	return served[max(0, used)], true
}

// searchable returns every kind that can hold an app's objects.
func (k *Kinds) searchable(versions []schema.GroupVersion) []kube.Resource {
	var all []kube.Resource
	for _, preferred := range k.Catalog().Preferred() {
		if resource, _ := k.At(preferred.GroupKind(), versions); isSearchable(resource) {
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

// Adopt takes over what other has discovered.
func (k *Kinds) Adopt(other *Kinds) { k.current.Store(other.Catalog()) }

// APIVersions returns each served group/version, and each group/version/Kind.
func (k *Kinds) APIVersions() (all []string) {
	for _, preferred := range k.Catalog().Preferred() {
		for _, resource := range k.Catalog().Versions(preferred.GroupKind()) {
			all = append(all, resource.APIVersion(), resource.APIVersion()+"/"+resource.Kind)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

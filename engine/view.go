package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/pipeline"
)

// view is the cluster as one plan reads it. It implements pipeline.Cluster.
type view struct {
	client *Client
	kinds  *kinds
	slots  chan struct{}

	// knownNamespaces are searched when the cluster as a whole may not be.
	knownNamespaces []string
	onlyKnown       bool
	// vacated is the record's ConfigMap if the plan moves the record out of a manifest's way.
	vacated pipeline.ID

	// cache is nil while applying, when every read must be fresh.
	cache *readCache
}

type readCache struct {
	objects memo[objectKey, *pipeline.Object]
	lists   memo[kube.Query, []*pipeline.Object]
	// names holds, for each query that was listed whole, the objects that exist.
	names sync.Map // kube.Query to map[pipeline.ID]bool
	// presumed has the IDs that are taken to be free until a dry-run proves it, if mayPresume is set.
	presumed   sync.Map
	mayPresume bool
}

type objectKey struct {
	apiVersion string
	id         pipeline.ID
}

func newView(c *Client, served *kinds, app *located) *view {
	v := &view{
		client: c, kinds: served, slots: make(chan struct{}, defaultConcurrency),
		onlyKnown: app.OnlyKnownNamespaces, cache: &readCache{},
	}
	v.addNamespaces(app.Namespace)
	if app.Record != nil {
		v.addNamespaces(app.Record.Spec.LastChange.Namespaces...)
	}
	return v
}

func (v *view) addNamespaces(names ...string) {
	all := slices.DeleteFunc(slices.Concat(v.knownNamespaces, names), func(name string) bool { return name == "" || name == clusterScope })
	slices.Sort(all)
	v.knownNamespaces = slices.Compact(all)
}

// fresh returns the same view without its cache.
func (v *view) fresh() *view {
	uncached := *v
	uncached.cache, uncached.vacated = nil, pipeline.ID{}
	return &uncached
}

// enter waits for one of the view's slots; call the result to give it back.
func (v *view) enter(ctx context.Context) (leave func(), err error) {
	select {
	case v.slots <- struct{}{}:
		return func() { <-v.slots }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (v *view) Kind(apiVersion, kind string) (pipeline.KindInfo, bool) {
	resource, ok := v.kinds.catalog().Exact(schema.FromAPIVersionAndKind(apiVersion, kind))
	return pipeline.KindInfo{Resource: resource.Plural, Namespaced: resource.Namespaced}, ok
}

func (v *view) Get(ctx context.Context, apiVersion string, id pipeline.ID) (*pipeline.Object, error) {
	resource, err := v.kinds.known(schema.FromAPIVersionAndKind(apiVersion, id.Kind))
	if apierrors.IsNotFound(err) || id == v.vacated || !isPathSegment(id.Name) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if !resource.Namespaced {
		id.Namespace = ""
	} else if !isPathSegment(id.Namespace) {
		return nil, nil
	}
	get := func() (*pipeline.Object, error) {
		leave, err := v.enter(ctx)
		if err != nil {
			return nil, err
		}
		defer leave()
		tree, err := v.client.kube.Get(ctx, resource, id.Namespace, id.Name)
		return liveObject(tree), err
	}
	if v.cache == nil {
		return get()
	}
	if v.cache.knownAbsent(resource, id) {
		return nil, nil
	}
	return v.cache.objects.get(objectKey{apiVersion, id}, get)
}

func (c *readCache) knownAbsent(resource kube.Resource, id pipeline.ID) bool {
	for _, namespace := range []string{id.Namespace, ""} {
		if names, ok := c.names.Load(kube.Query{Resource: resource, Namespace: namespace}); ok {
			exist, _ := names.(map[pipeline.ID]bool)
			return !exist[id]
		}
	}
	return false
}

func (v *view) List(ctx context.Context, apiVersion, kind, namespace, selector string) ([]*pipeline.Object, error) {
	resource, err := v.kinds.known(schema.FromAPIVersionAndKind(apiVersion, kind))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	query := kube.Query{Resource: resource, Namespace: namespace, Labels: selector}
	objects, err := v.cachedList(ctx, query)
	if !apierrors.IsForbidden(err) || namespace != "" || !resource.Namespaced || len(v.knownNamespaces) == 0 {
		return objects, err
	}
	for _, query.Namespace = range v.knownNamespaces {
		here, err := v.cachedList(ctx, query)
		if err != nil {
			return nil, err
		}
		objects = append(objects, here...)
	}
	return objects, nil
}

func (v *view) cachedList(ctx context.Context, query kube.Query) ([]*pipeline.Object, error) {
	list := func() ([]*pipeline.Object, error) {
		listed, err := v.list(ctx, query, kube.ListOptions{})
		if err != nil {
			return nil, err
		}
		return liveObjects(listed.Items), nil
	}
	if v.cache == nil {
		return list()
	}
	objects, err := v.cache.lists.get(query, list)
	return slices.Clone(objects), err
}

func (v *view) list(ctx context.Context, query kube.Query, opts kube.ListOptions) (*kube.List, error) {
	leave, err := v.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	return v.client.kube.List(ctx, query, opts)
}

func (v *view) DryRun(ctx context.Context, op pipeline.Op, obj *pipeline.Object) (*pipeline.Object, []string, error) {
	if op != pipeline.Create && op != pipeline.Update {
		return nil, nil, fmt.Errorf("%s: only a create or an update can be dry-run, not %q", obj.ID(), op)
	}
	resource, err := v.kinds.known(gvkOf(obj))
	if err != nil {
		return nil, nil, err
	}
	leave, err := v.enter(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer leave()
	tree, warnings, err := v.client.kube.DryRun(ctx, resource, obj.Tree(), op == pipeline.Create)
	if apierrors.IsAlreadyExists(err) && obj.ID() == v.vacated {
		return obj, warnings, nil // the name is checked last, so the rest has passed
	}
	if v.cache != nil && err == nil && op == pipeline.Create {
		v.cache.presumed.Delete(obj.ID())
	}
	if v.cache != nil && (apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)) {
		v.cache.objects.forget(objectKey{obj.APIVersion(), obj.ID()})
		if apierrors.IsAlreadyExists(err) && v.cache.knownAbsent(resource, obj.ID()) {
			v.cache.names.Clear()
		}
	}
	return liveObject(tree), warnings, err
}

// isPathSegment reports whether a name can stand in a URL for itself alone.
func isPathSegment(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/%")
}

// memo runs each read once, also when many ask at the same time.
type memo[K comparable, V any] struct {
	mu    sync.Mutex
	reads map[K]func() (V, error)
}

func (m *memo[K, V]) get(key K, read func() (V, error)) (V, error) {
	m.mu.Lock()
	once := m.reads[key]
	if once == nil {
		if m.reads == nil {
			m.reads = map[K]func() (V, error){}
		}
		once = sync.OnceValues(read)
		m.reads[key] = once
	}
	m.mu.Unlock()
	return once()
}

func (m *memo[K, V]) forget(key K) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.reads, key)
}

// Package cluster reads a cluster: its kinds, an app's objects, and what a write would store.
package cluster

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/engine/internal/event"
	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/engine/internal/state"
	"davit.dev/davit/pipeline"
)

// DefaultConcurrency is about where an API server's throughput levels off.
const DefaultConcurrency = 64

// View is the cluster as one plan reads it. It implements pipeline.Cluster.
type View struct {
	Kube  *kube.Client
	Kinds *Kinds

	events event.Sink
	app    *state.App
	// slots is replaced by SetConcurrency while prefetched reads may be in flight.
	slots *atomic.Pointer[chan struct{}]

	// knownNamespaces are searched when the cluster as a whole may not be.
	knownNamespaces []string
	onlyKnown       bool
	// Vacated is the record's ConfigMap if the plan moves the record out of a manifest's way.
	Vacated pipeline.ID

	// cache is nil while applying, when every read must be fresh.
	cache *readCache
}

type readCache struct {
	objects memo[objectKey, *pipeline.Object]
	lists   memo[kube.Query, *kube.List]
	// names holds, for each query that was listed whole, the objects that exist.
	names sync.Map // kube.Query to map[pipeline.ID]bool
	// firstDryRuns has a *sync.Once for each custom API group: see View.DryRun.
	firstDryRuns sync.Map
	storedDryRun atomic.Pointer[error]
}

type objectKey struct {
	apiVersion string
	id         pipeline.ID
}

// NewView returns the view of an app, which need have no more than a Target.
func NewView(store state.Store, served *Kinds, app *state.App) *View {
	v := &View{
		Kube: store.Kube, Kinds: served, events: store.Events, app: app, slots: new(atomic.Pointer[chan struct{}]),
		onlyKnown: app.OnlyKnownNamespaces, cache: &readCache{},
	}
	v.SetConcurrency(DefaultConcurrency)
	v.AddNamespaces(app.Namespace)
	if app.Record != nil {
		v.AddNamespaces(app.Record.Spec.LastChange.Namespaces...)
	}
	return v
}

func (v *View) AddNamespaces(names ...string) {
	all := slices.DeleteFunc(slices.Concat(v.knownNamespaces, names), func(name string) bool { return name == "" || name == state.ClusterScope })
	slices.Sort(all)
	v.knownNamespaces = slices.Compact(all)
}

// SetConcurrency bounds the requests that start from now on.
func (v *View) SetConcurrency(limit int) { v.slots.Store(new(make(chan struct{}, limit))) }

// Fresh returns the same view without its cache.
func (v *View) Fresh() *View {
	uncached := *v
	uncached.cache, uncached.Vacated = nil, pipeline.ID{}
	return &uncached
}

// enter waits for one of the view's slots; call the result to give it back.
func (v *View) enter(ctx context.Context) (leave func(), err error) {
	slots := *v.slots.Load()
	select {
	case slots <- struct{}{}:
		return func() { <-slots }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (v *View) Kind(apiVersion, kind string) (pipeline.KindInfo, bool) {
	resource, ok := v.Kinds.Catalog().Exact(schema.FromAPIVersionAndKind(apiVersion, kind))
	return pipeline.KindInfo{Resource: resource.Plural, Namespaced: resource.Namespaced, SeparateStatus: resource.SeparateStatus}, ok
}

func (v *View) Get(ctx context.Context, apiVersion string, id pipeline.ID) (*pipeline.Object, error) {
	resource, err := v.Kinds.known(schema.FromAPIVersionAndKind(apiVersion, id.Kind))
	if apierrors.IsNotFound(err) || id == v.Vacated || !isPathSegment(id.Name) {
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
		tree, err := v.Kube.Get(ctx, resource, id.Namespace, id.Name)
		return LiveObject(tree), err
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

func (v *View) List(ctx context.Context, apiVersion, kind, namespace, selector string) ([]*pipeline.Object, error) {
	resource, err := v.Kinds.known(schema.FromAPIVersionAndKind(apiVersion, kind))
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

func (v *View) cachedList(ctx context.Context, query kube.Query) ([]*pipeline.Object, error) {
	listed, err := v.listOnce(ctx, query)
	if err != nil {
		return nil, err
	}
	return LiveObjects(listed.Items), nil
}

func (v *View) listOnce(ctx context.Context, query kube.Query) (*kube.List, error) {
	list := func() (*kube.List, error) { return v.list(ctx, query, kube.ListOptions{}) }
	if v.cache == nil {
		return list()
	}
	return v.cache.lists.get(query, list)
}

func (v *View) list(ctx context.Context, query kube.Query, opts kube.ListOptions) (*kube.List, error) {
	leave, err := v.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	return v.Kube.List(ctx, query, opts)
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

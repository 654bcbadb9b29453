package engine

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/pipeline"
)

const (
	// From this many objects of a kind, one list is cheaper than asking for each.
	listInsteadOfGets = 10
	// A GET costs about as much as this many entries in a list of metadata.
	entriesPerGet = 50
)

// lookUp finds the live objects of manifests that the app's label did not find.
// A manifest for which needed is false may go without.
func (v *view) lookUp(ctx context.Context, manifests []*pipeline.Object, needed func(*pipeline.Object) bool, concurrency int) ([]*pipeline.Object, error) {
	resources := make([]kube.Resource, len(manifests))
	byKind := map[kube.Resource][]pipeline.ID{}
	for i, manifest := range manifests {
		// A CRD may be about to gain the manifest's version, while the object exists under another.
		resource, ok := v.kinds.catalog().Exact(gvkOf(manifest))
		if !ok {
			resource, ok = v.kinds.at(kindOf(manifest.ID()), nil)
		}
		if ok {
			resources[i] = resource
			byKind[resource] = append(byKind[resource], manifest.ID())
		}
	}
	var indexing sync.WaitGroup
	for resource, ids := range byKind {
		indexing.Go(func() { v.indexKind(ctx, resource, ids) })
	}
	indexing.Wait()

	found := make([]*pipeline.Object, len(manifests))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	for i, manifest := range manifests {
		// A versioned manifest's own name is not the one it gets, unless it keeps a plain copy.
		if resources[i].Kind == "" || !keepsItsName(manifest) || v.cache.knownAbsent(resources[i], manifest.ID()) || v.cache.isPresumed(manifest.ID()) {
			continue
		}
		group.Go(func() (err error) {
			if found[i], err = v.Get(ctx, resources[i].APIVersion(), manifest.ID()); err != nil && needed(manifest) {
				return fmt.Errorf("%slook for %s: %w", sourcePrefix(manifest), manifest, err)
			}
			return nil
		})
	}
	return found, group.Wait()
}

// indexKind learns by listing which of many objects exist. Where it cannot, each is asked for.
func (v *view) indexKind(ctx context.Context, resource kube.Resource, ids []pipeline.ID) {
	if len(ids) < listInsteadOfGets || !resource.Listable {
		return
	}
	byNamespace := map[string][]pipeline.ID{}
	for _, id := range ids {
		byNamespace[id.Namespace] = append(byNamespace[id.Namespace], id)
	}
	if len(byNamespace) > 1 && !v.onlyKnown && v.index(ctx, kube.Query{Resource: resource}, ids) {
		return
	}
	var group sync.WaitGroup
	for namespace, here := range byNamespace {
		if len(here) >= listInsteadOfGets {
			group.Go(func() { v.index(ctx, kube.Query{Resource: resource, Namespace: namespace}, here) })
		}
	}
	group.Wait()
}

func (v *view) index(ctx context.Context, query kube.Query, ids []pipeline.ID) bool {
	list, err := v.list(ctx, query, kube.ListOptions{MetadataOnly: true, Limit: len(ids) * entriesPerGet})
	if err != nil {
		return false
	}
	exist := make(map[pipeline.ID]bool, len(list.Items))
	for _, obj := range liveObjects(list.Items) {
		exist[obj.ID()] = true
	}
	if list.Truncated {
		return v.cache.presume(ids, exist)
	}
	v.cache.names.Store(query, exist)

	adopted := map[pipeline.ID]bool{}
	for _, id := range ids {
		if exist[id] {
			adopted[id] = true
		}
	}
	if len(adopted) >= listInsteadOfGets && len(adopted)*4 >= len(exist) {
		v.preload(ctx, query, adopted)
	}
	return true
}

// preload fills the cache with those of a query's objects that are wanted.
func (v *view) preload(ctx context.Context, query kube.Query, wanted map[pipeline.ID]bool) {
	list, err := v.list(ctx, query, kube.ListOptions{})
	if err != nil {
		return
	}
	for _, obj := range liveObjects(list.Items) {
		if wanted[obj.ID()] {
			_, _ = v.cache.objects.get(objectKey{query.APIVersion(), obj.ID()}, func() (*pipeline.Object, error) { return obj, nil })
		}
	}
}

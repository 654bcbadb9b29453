package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/engine/internal/revision"
	"davit.dev/davit/pipeline"
)

var errAPIDown = errors.New("its API does not answer")

// snapshot is the objects that carry an app's label.
type snapshot struct {
	objects []*pipeline.Object
	since   map[schema.GroupKind]string
	// hidden is the part of the app that could not be seen, and blind the reasons.
	hidden footprint
	blind  []blindSpot
	// unserved has the app's kinds that the cluster no longer serves.
	unserved []blindSpot
	// refused counts the kinds that may not be listed, whether or not the app uses them.
	refused int
}

// snapshotScope says which kinds to list besides those in the record.
type snapshotScope struct {
	manifests []*pipeline.Object
	extra     []schema.GroupKind
	allKinds  bool
}

// takeSnapshot lists the app's objects. Those that manifests name come in the manifest's apiVersion.
func (v *view) takeSnapshot(ctx context.Context, app *located, scope snapshotScope) (*snapshot, error) {
	recorded, wanted := recordedFootprint(app.Record), newFootprint()
	for _, manifest := range scope.manifests {
		wanted.add(manifest)
	}
	if !app.IgnoreFailingAPIs {
		if err := v.kinds.require(ctx, slices.Collect(maps.Keys(recorded.versions))); err != nil {
			return nil, err
		}
	}
	if !app.recordsKinds() {
		scope.allKinds = true
		recorded.addAll(wanted) // with no record of the past, the manifests are the best guess
	}
	recorded.forgetAwaited(wanted)
	found, err := v.search(ctx, searchScope{resources: v.resourcesToList(recorded, scope), labels: app.labels()})
	if err != nil {
		return nil, err
	}

	s := &snapshot{objects: distinct(found.objects, preferredForm(app, scope.manifests)), since: found.since}
	for _, g := range found.gaps {
		switch {
		case apierrors.IsForbidden(g.err):
			s.refused++
		case (recorded.kinds[g.kind] || wanted.kinds[g.kind]) && !(app.IgnoreFailingAPIs && apierrors.IsServiceUnavailable(g.err)):
			return nil, fmt.Errorf("list the app's %s objects: %w", g.kind, g.err)
		case !app.recordsKinds():
			v.client.warn(g.String() + "; if the app has objects there, they are left out")
		case !recorded.kinds[g.kind]:
			v.client.warn(g.String() + "; the app has deployed none")
		}
	}
	// A kind that is not served has probably gone with its CRD. But a server that has
	// just started, or "served: false", looks the same, so it stays on the record.
	var unserved []gap
	for kind := range recorded.kinds {
		switch _, served := v.kinds.at(kind, nil); {
		case served && !found.unserved[kind]:
		case v.kinds.groupFailed(kind.Group):
			found.gaps = append(found.gaps, gap{kind: kind, err: errAPIDown})
		default:
			unserved = append(unserved, gap{kind: kind, err: errors.New("the cluster does not serve it")})
		}
	}
	s.hidden = recorded.hiddenBy(slices.Concat(found.gaps, unserved))
	s.blind, s.unserved = recorded.blindSpots(found.gaps), recorded.blindSpots(unserved)
	return s, nil
}

func (v *view) resourcesToList(recorded footprint, scope snapshotScope) []kube.Resource {
	var resources []kube.Resource
	listed, covered := map[kube.Resource]bool{}, map[schema.GroupKind]bool{}
	add := func(r kube.Resource) {
		if isSearchable(r) && !listed[r] {
			listed[r], covered[r.GroupKind()] = true, true
			resources = append(resources, r)
		}
	}
	others := slices.AppendSeq(slices.Clone(scope.extra), maps.Keys(recorded.kinds))
	for _, manifest := range scope.manifests {
		if resource, ok := v.kinds.catalog().Exact(gvkOf(manifest)); ok {
			add(resource)
		} else {
			others = append(others, kindOf(manifest.ID())) // a version that this deploy adds to a CRD
		}
	}
	versions := slices.Collect(maps.Keys(recorded.versions))
	if scope.allKinds {
		for _, resource := range v.kinds.searchable(versions) {
			if !covered[resource.GroupKind()] {
				add(resource)
			}
		}
	}
	slices.SortFunc(others, func(a, b schema.GroupKind) int { return strings.Compare(a.String(), b.String()) })
	for _, kind := range others {
		if resource, ok := v.kinds.at(kind, versions); ok && !covered[kind] {
			add(resource)
		}
	}
	return resources
}

// preferredForm ranks the forms of one object: first that of its manifest, then one that a manifest names, then the one that was deployed.
func preferredForm(app *located, manifests []*pipeline.Object) func(*pipeline.Object) int {
	var versions map[pipeline.ID]string
	return func(live *pipeline.Object) int {
		if versions == nil { // few apps have any object twice
			versions = make(map[pipeline.ID]string, len(manifests))
			for _, manifest := range manifests {
				versions[manifest.ID()] = manifest.APIVersion()
			}
		}
		id := live.ID()
		if _, named := versions[id]; !named {
			id = revision.ManifestID(live)
		}
		switch version, named := versions[id]; {
		case version == live.APIVersion():
			return 3
		case named:
			return 2
		case app.owns(live):
			return 1
		}
		return 0
	}
}

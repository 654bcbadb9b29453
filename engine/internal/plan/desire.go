package plan

import (
	"context"
	"errors"
	"slices"
	"strings"

	"davit.dev/davit/engine/internal/cluster"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/pipeline"
)

var errEmpty = errors.New("Trying to apply empty set of resources, which would delete everything in the app: " +
	"check the files and filters, or pass --dangerous-allow-empty-list-of-resources")

// Desired is what the app is to consist of.
type Desired struct {
	// Manifests and Hooks are the objects after Transform, in their final namespaces.
	Manifests, Hooks []*pipeline.Object
	// Dropped says, for each object that a transform dropped, which one did and where the object was read.
	Dropped  map[pipeline.ID]string
	Findings []pipeline.Finding
}

// desire transforms the request's objects and places them. The kinds of the expected CRDs count as served.
func desire(ctx context.Context, reads Reads, intent Intent, expected []*pipeline.Object) (desired Desired, err error) {
	request := intent.Request
	objects := request.Objects
	if slices.Contains(objects, nil) {
		return desired, errors.New("the objects to deploy include a nil one")
	}
	env, found := reads.env(intent, nil)
	if !request.Rendered {
		if objects, desired.Dropped, err = transform(ctx, env, reads.Past, request); err != nil {
			return desired, err
		}
	}
	if len(objects) == 0 && !request.AllowEmpty && !request.Patch {
		return desired, errEmpty
	}
	objects, unknown := withKnownHooks(env, request, objects)
	if objects, err = reads.Cluster.Resolve(ctx, objects, expected, request.placement()); err != nil {
		return desired, err
	}
	for _, obj := range objects {
		if request.isHook(obj) {
			desired.Hooks = append(desired.Hooks, obj)
		} else {
			desired.Manifests = append(desired.Manifests, obj)
		}
	}
	desired.Findings = append(found.sorted(), unknown...)
	desired.Manifests, err = cluster.Deduplicate(desired.Manifests)
	return desired, err
}

// ManifestIDs returns the IDs that a deploy's manifests may get, with no plan. Their kinds need not be served yet,
// so each is there both with its namespace and with none.
func (i Intent) ManifestIDs(ctx context.Context) (ids []pipeline.ID, err error) {
	env, _ := Reads{i.Opened.View, i.Opened.Past}.env(i, nil)
	objects, _, err := transform(ctx, env, i.Opened.Past, i.Request)
	for _, obj := range objects {
		if i.Request.isHook(obj) {
			continue
		}
		id := obj.ID()
		id.Namespace = ""
		ids = append(ids, id)
		if placed, err := i.Request.placement().Place(obj); err == nil {
			ids = append(ids, placed.ID())
		}
	}
	return ids, err
}

// withKnownHooks drops a hook with an event that does not exist, as Helm does. One that was meant to run stops the deploy.
func withKnownHooks(env *pipeline.Env, request Request, objects []*pipeline.Object) (kept []*pipeline.Object, findings []pipeline.Finding) {
	fromChart := request.State.Chart.Name != ""
	for _, obj := range objects {
		if !request.isHook(obj) {
			kept = append(kept, obj)
			continue
		}
		if fromChart {
			obj = marks.AsHelmHook(obj)
		}
		switch hook := marks.HookOf(obj); {
		case hook.Meant != "":
			finding := warning.HookIgnored.At(obj, nil, "there is no hook event %s, so it would never run: "+
				"correct its annotation, if %s is meant", hook.Unknown, hook.Meant)
			findings = append(findings, warning.StopInput(env, finding, "leaves the hook out"))
		case hook.Unknown != "":
			findings = append(findings, warning.HookIgnored.At(obj, nil, "it is left out, since there is no hook event %s: "+
				"correct its annotation, or deploy it with --hooks plain", hook.Unknown))
		default:
			kept = append(kept, obj)
		}
	}
	return kept, findings
}

// transform runs the stages one at a time, to note which of them drops an object.
func transform(ctx context.Context, env *pipeline.Env, past Past, request Request) ([]*pipeline.Object, map[pipeline.ID]string, error) {
	objects := request.Objects
	if len(request.Pipeline.Transform) == 0 {
		objects, err := request.Pipeline.Render(ctx, env, objects)
		return objects, nil, err
	}
	dropped := map[pipeline.ID]string{}
	for _, stage := range request.Pipeline.Transform {
		stageEnv := *env
		live := placed{env.Cluster, objects, request.placement()}
		stageEnv.Cluster = live
		next, err := recallGenerated(ctx, past, live)
		if err == nil {
			next, err = pipeline.Pipeline{Transform: []pipeline.Transformer{stage}}.Render(ctx, &stageEnv, next)
		}
		if err != nil {
			return nil, nil, err
		}
		if slices.Equal(next, objects) {
			continue
		}
		kept := idsOf(next)
		for _, obj := range objects {
			if kept[obj.ID()] {
				continue
			}
			if kind, _ := env.Cluster.Kind(obj.APIVersion(), obj.ID().Kind); kind.Namespaced {
				if moved, err := request.placement().Place(obj); err == nil {
					obj = moved
				}
			}
			reason := "dropped by " + stage.Stage().String() + ", from " + obj.Source().String()
			dropped[obj.ID()] = strings.TrimSuffix(reason, ", from ")
		}
		objects = next
	}
	return objects, dropped, nil
}

// placed finds a manifest's live object in the namespace that the manifest is going to, whatever it says so far.
type placed struct {
	pipeline.Cluster
	manifests []*pipeline.Object
	placement cluster.Placement
}

func (p placed) Get(ctx context.Context, apiVersion string, id pipeline.ID) (*pipeline.Object, error) {
	if i := slices.IndexFunc(p.manifests, func(m *pipeline.Object) bool { return m.ID() == id }); i >= 0 {
		if moved, err := p.placement.Place(p.manifests[i]); err == nil {
			id = moved.ID()
		}
	}
	return p.Cluster.Get(ctx, apiVersion, id)
}

// annotated returns d with an annotation on the given manifests.
func (d Desired) annotated(key string, ids map[pipeline.ID]bool) Desired {
	if len(ids) == 0 {
		return d
	}
	d.Manifests = slices.Clone(d.Manifests)
	for i, manifest := range d.Manifests {
		if ids[manifest.ID()] {
			d.Manifests[i] = manifest.With(marks.Annotation(key), "")
		}
	}
	return d
}

// namespaces returns those that the objects go to.
func (d Desired) namespaces() (names []string) {
	for _, obj := range slices.Concat(d.Manifests, d.Hooks) {
		names = append(names, obj.ID().Namespace)
	}
	return slices.Compact(names)
}

// onlyNames reports whether a manifest names an object without deploying it.
func onlyNames(manifest *pipeline.Object) bool {
	return manifest.HasAnnotation(marks.Exists) || manifest.HasAnnotation(marks.Noop)
}

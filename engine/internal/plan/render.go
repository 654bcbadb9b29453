package plan

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"davit.dev/davit/engine/internal/cluster"
	"davit.dev/davit/pipeline"
)

var errEmpty = errors.New("Trying to apply empty set of resources, which would delete everything in the app: " +
	"check the files and filters, or pass --dangerous-allow-empty-list-of-resources")

// render turns the request's objects into the plan's manifests and hooks.
func render(ctx context.Context, p *Plan) (err error) {
	r, manifests := &p.Request, p.Request.Objects
	p.Env.App = p.App.Identity()
	p.Env.App.Version, p.Env.Partial = r.Version, p.Partial
	p.Env.Namespace = cmp.Or(r.Placement.Into, p.Env.Namespace)
	p.Env.Namespace = cmp.Or(r.Placement.Map[p.Env.Namespace], p.Env.Namespace)
	r.Placement.Default = r.Target.Namespace
	if r.Concurrency > 0 {
		p.View.SetConcurrency(r.Concurrency)
	}
	for _, finding := range r.Findings {
		p.Env.Report(finding)
	}
	if slices.Contains(manifests, nil) {
		return errors.New("the objects to deploy include a nil one")
	}
	if !r.Rendered {
		if manifests, err = transform(ctx, p, manifests); err != nil {
			return err
		}
	}
	if len(manifests) == 0 && !r.AllowEmpty && !r.Patch {
		return errEmpty
	}
	if manifests, err = p.View.Resolve(ctx, withoutUnknownHooks(p, manifests), p.group.manifests(), r.Placement); err != nil {
		return err
	}
	for _, manifest := range manifests {
		if isHook(p, manifest) {
			p.Hooks = append(p.Hooks, manifest)
		} else {
			p.Manifests = append(p.Manifests, manifest)
		}
	}
	p.Manifests, err = cluster.Deduplicate(p.Manifests)
	return err
}

// transform runs the stages one at a time, to note which of them drops an object.
func transform(ctx context.Context, p *Plan, objects []*pipeline.Object) ([]*pipeline.Object, error) {
	stages := p.Request.Stages.Transform
	if len(stages) == 0 {
		return p.Request.Stages.Render(ctx, p.Env, objects)
	}
	p.Dropped = map[pipeline.ID]string{}
	for _, stage := range stages {
		env := *p.Env
		env.Cluster = placed{p.View, objects, p.Request.Placement}
		next, err := pipeline.Pipeline{Transform: []pipeline.Transformer{stage}}.Render(ctx, &env, objects)
		if err != nil {
			return nil, err
		}
		kept := idsOf(next)
		for _, obj := range objects {
			if kept[obj.ID()] {
				continue
			}
			if kind, _ := p.View.Kind(obj.APIVersion(), obj.ID().Kind); kind.Namespaced {
				if moved, err := p.Request.Placement.Place(obj); err == nil {
					obj = moved
				}
			}
			p.Dropped[obj.ID()] = strings.TrimSuffix("dropped by "+stage.Stage().String()+", from "+obj.Source().String(), ", from ")
		}
		objects = next
	}
	return objects, nil
}

// placed finds a manifest's live object in the namespace that the manifest is going to, whatever it says so far.
type placed struct {
	*cluster.View
	manifests []*pipeline.Object
	placement cluster.Placement
}

func (p placed) Get(ctx context.Context, apiVersion string, id pipeline.ID) (*pipeline.Object, error) {
	if i := slices.IndexFunc(p.manifests, func(m *pipeline.Object) bool { return m.ID() == id }); i >= 0 {
		if moved, err := p.placement.Place(p.manifests[i]); err == nil {
			id = moved.ID()
		}
	}
	return p.View.Get(ctx, apiVersion, id)
}

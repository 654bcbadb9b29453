package version

import (
	"context"
	"fmt"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

const defaultRetention = 5

func retention(manifest *pipeline.Object) (int, error) {
	text, ok := manifest.Annotation(marks.NumVersions)
	if !ok {
		return defaultRetention, nil
	}
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 {
		return 0, manifest.Finding(pipeline.Error, marks.Annotation(marks.NumVersions),
			fmt.Sprintf("the annotation %s must be a whole number, 1 or more, not %q", marks.NumVersions, text))
	}
	return count, nil
}

// keep returns the live versions that stay. Surplus ones go only in the run that
// makes a new version, so they are never a change by themselves.
func (r *run) keep(ctx context.Context) ([]pipeline.ID, error) {
	var kept []pipeline.ID
	r.uses = map[string]*namespaceUses{}
	for plain, t := range r.targets {
		group := r.live.groups[plain]
		surplus := 0
		if t.isNew {
			count, _ := retention(t.manifest)
			surplus = len(group) + 1 - count
		}
		for i, version := range group {
			stays := i >= surplus
			if !stays {
				used, known, err := r.isUsed(ctx, t, version.object.ID().Name)
				if err != nil {
					return nil, err
				}
				// Without the right to see pods, keep one more, as kapp does.
				stays = used || !known && i == surplus-1
			}
			if stays {
				kept = append(kept, version.object.ID())
			}
		}
	}
	return kept, nil
}

// namespaceUses has the versioned names that a namespace still needs.
type namespaceUses struct {
	names     map[string]bool
	podsKnown bool
}

func (r *run) isUsed(ctx context.Context, t *target, name string) (used, known bool, err error) {
	namespaces := map[string]bool{t.plain.Namespace: true}
	if t.plain.Namespace == "" {
		for _, ref := range r.request.Refs {
			if ref.To.Name == t.plain.Name {
				namespaces[ref.From.Namespace] = true
			}
		}
	}
	known = true
	for namespace := range namespaces {
		found, err := r.usesIn(ctx, namespace)
		if err != nil {
			return false, false, err
		}
		used, known = used || found.names[name], known && found.podsKnown
	}
	return used, known, nil
}

// usesIn looks at the namespace's running pods, and at the app's objects that this run
// leaves as they are. It goes by name alone, which can only keep too much.
func (r *run) usesIn(ctx context.Context, namespace string) (*namespaceUses, error) {
	if found, ok := r.uses[namespace]; ok {
		return found, nil
	}
	found := &namespaceUses{names: map[string]bool{}, podsKnown: true}
	r.uses[namespace] = found
	for _, obj := range r.untouched(namespace) {
		found.collect(obj)
	}
	if namespace == "" || r.env.Cluster == nil {
		return found, nil
	}
	pods, err := r.env.Cluster.List(ctx, "v1", "Pod", namespace, "")
	if found.podsKnown = !apierrors.IsForbidden(err); err != nil && found.podsKnown {
		return nil, fmt.Errorf("find the versions that pods still use: %w", err)
	}
	for _, pod := range pods {
		if kinds.IsRunning(pod) {
			found.collect(pod)
		}
	}
	return found, nil
}

func (r *run) untouched(namespace string) []*pipeline.Object {
	touched := map[pipeline.ID]bool{}
	for _, obj := range r.request.Objects {
		strategy, _ := obj.Annotation(marks.UpdateStrategy)
		touched[obj.ID()] = strategy != string(pipeline.Skip) && !obj.HasAnnotation(marks.Noop)
	}
	for _, obj := range r.request.Prunable {
		if _, wanted := touched[obj.ID()]; !wanted {
			touched[obj.ID()] = true
		}
	}
	var objects []*pipeline.Object
	for id, obj := range r.env.Live {
		if id.Namespace == namespace && !touched[id] && r.env.App.Owns(obj) {
			objects = append(objects, obj)
		}
	}
	return objects
}

func (n *namespaceUses) collect(obj *pipeline.Object) {
	for _, name := range marks.VersionsNamedBy(obj) {
		n.names[name] = true
	}
}

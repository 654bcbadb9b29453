package preflight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/pipeline"
)

// permissions finds the changes that the user is not allowed to make.
type permissions struct{ byRules bool }

type permissionRun struct {
	authorizer
	plan *pipeline.Plan
}

func (p permissions) problems(ctx context.Context, env *pipeline.Env, plan *pipeline.Plan) ([]string, error) {
	if env.Cluster == nil {
		return nil, errors.New("it needs a cluster")
	}
	run := &permissionRun{authorizer{cluster: env.Cluster, byRules: p.byRules}, plan}
	found := make([][]string, len(plan.Changes))
	errs := make([]error, len(plan.Changes))
	var group sync.WaitGroup
	slots := make(chan struct{}, 16)
	for i, change := range plan.Changes {
		slots <- struct{}{}
		group.Go(func() {
			defer func() { <-slots }()
			found[i], errs[i] = run.check(ctx, change)
		})
	}
	group.Wait()
	return slices.Concat(found...), cmp.Or(errs...)
}

// verbs lists the rights that a change takes. An upsert asks for both create and
// update, so that an app which passes today can also be changed tomorrow.
func verbs(change *pipeline.Change) []string {
	switch {
	case change.Op == pipeline.Delete && change.Strategy == pipeline.Orphan:
		return []string{"patch"}
	case change.Op == pipeline.Delete:
		return []string{"delete"}
	case !change.Writes():
		return nil
	case change.Replaces:
		return []string{"create", "update", "delete"}
	}
	return []string{"create", "update"}
}

func (r *permissionRun) check(ctx context.Context, change *pipeline.Change) ([]string, error) {
	needed := verbs(change)
	if len(needed) == 0 {
		return nil, nil
	}
	id, resource := change.ID, r.resourceOf(change.Object())
	version := kinds.GVK(change.Object()).GroupVersion()
	var problems []string
	for _, verb := range needed {
		wanted := access{verb: verb, group: id.Group, resource: resource, namespace: id.Namespace, name: id.Name}
		if verb == "create" {
			wanted.name = "" // The server authorizes a create before it reads the name.
		} else if id.Is("", "Namespace") {
			wanted.namespace = id.Name // A Role in a namespace can grant rights on the namespace itself.
		}
		allowed, err := r.allows(ctx, wanted)
		if err != nil {
			return nil, err
		}
		if !allowed {
			problems = append(problems, fmt.Sprintf("not permitted to %q %s (%s)", verb, version.WithResource(resource), id))
		}
	}
	// Orphaning edits the labels, which the server checks like any other update.
	if id.Group != kinds.RBACGroup || change.Op == pipeline.Delete && change.Strategy != pipeline.Orphan {
		return problems, nil
	}
	problem, err := r.escalation(ctx, change, resource)
	if problem != "" {
		problems = append(problems, fmt.Sprintf("potential privilege escalation, not permitted to %q %s (%s): %s",
			change.Op, version.WithKind(id.Kind), id, problem))
	}
	return problems, err
}

// resourceOf returns the plural name of a kind that is served, or will be.
func (r *permissionRun) resourceOf(obj *pipeline.Object) string {
	if info, served := r.cluster.Kind(obj.APIVersion(), obj.ID().Kind); served {
		return info.Resource
	}
	for _, change := range r.plan.Changes {
		if kinds.Defines(change.Desired, obj.ID()) {
			return change.Desired.Text("spec", "names", "plural")
		}
	}
	return strings.ToLower(obj.ID().Kind) + "s"
}

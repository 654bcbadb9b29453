package preflight

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/pipeline"
)

// everything is what it takes to write a role that gathers the rules of others.
var everything = []access{{verb: "*", group: "*", resource: "*"}, {verb: "*", url: "*"}}

// escalation applies the server's rule for roles and bindings: without the verb
// escalate or bind, users may grant only what they have themselves.
func (r *permissionRun) escalation(ctx context.Context, change *pipeline.Change, resource string) (string, error) {
	obj, id := change.Desired, change.ID
	if change.Op == pipeline.Delete {
		obj = change.Live
	}
	if strings.HasSuffix(id.Kind, "Binding") {
		return r.bindingEscalation(ctx, obj)
	}
	waiver := access{verb: "escalate", group: kinds.RBACGroup, resource: resource, namespace: id.Namespace, name: id.Name}
	creates := change.Op == pipeline.Create || change.Replaces
	if creates {
		waiver.name = "" // The server takes the name from the URL, and a create's has none.
	}
	if allowed, err := r.allows(ctx, waiver); allowed || err != nil {
		return "", err
	}
	if aggregates(obj) || !creates && aggregates(change.Live) {
		return r.lacking(ctx, waiver, everything)
	}
	return r.lacking(ctx, waiver, granted(obj.List("rules"), id.Namespace))
}

func aggregates(role *pipeline.Object) bool {
	return len(role.List("aggregationRule", "clusterRoleSelectors")) > 0
}

func (r *permissionRun) bindingEscalation(ctx context.Context, binding *pipeline.Object) (string, error) {
	namespace := binding.ID().Namespace
	id := pipeline.ID{Group: kinds.RBACGroup, Kind: binding.Text("roleRef", "kind"), Name: binding.Text("roleRef", "name")}
	if id.Kind == "Role" {
		id.Namespace = namespace
	}
	waiver := access{verb: "bind", group: kinds.RBACGroup, resource: strings.ToLower(id.Kind) + "s", namespace: namespace, name: id.Name}
	if allowed, err := r.allows(ctx, waiver); allowed || err != nil {
		return "", err
	}
	role := r.written(id)
	if role == nil {
		if r.serverTakes(ctx, binding) {
			return "", nil
		}
		var err error
		if role, err = r.cluster.Get(ctx, kinds.RBACGroup+"/v1", id); err != nil && !apierrors.IsForbidden(err) {
			return "", err
		}
	}
	if role == nil {
		return fmt.Sprintf("not permitted to %s, and %s cannot be read or does not exist", waiver, id), nil
	}
	return r.lacking(ctx, waiver, granted(role.List("rules"), namespace))
}

// serverTakes asks about a binding to a role that stays as it is. Only the server
// can judge one whose role the user may not read, as is common with ClusterRoles.
// It checks for escalation before it finds that the name is taken.
func (r *permissionRun) serverTakes(ctx context.Context, binding *pipeline.Object) bool {
	_, _, err := r.cluster.DryRun(ctx, pipeline.Create, binding.Without(pipeline.Path{"metadata", "resourceVersion"}))
	return err == nil || apierrors.IsAlreadyExists(err)
}

// written returns a role as the plan writes it, or nil if it does not.
func (r *permissionRun) written(id pipeline.ID) *pipeline.Object {
	for _, change := range r.plan.Changes {
		if change.ID == id && (change.Op == pipeline.Create || change.Op == pipeline.Update) && change.Strategy != pipeline.Skip {
			return change.Desired
		}
	}
	return nil
}

// lacking names the grants that a user without the waiver does not have, if any.
func (r *permissionRun) lacking(ctx context.Context, waiver access, grants []access) (string, error) {
	var missing []string
	for _, grant := range grants {
		allowed, err := r.allows(ctx, grant)
		if err != nil {
			return "", err
		}
		if !allowed {
			missing = append(missing, grant.String())
		}
	}
	if len(missing) == 0 {
		return "", nil
	}
	return fmt.Sprintf("not permitted to %s, nor to %s", waiver, strings.Join(missing, ", ")), nil
}

package plan

import (
	"cmp"
	"context"
	"slices"

	"davit.dev/davit/engine/internal/cluster"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// uses finds who still names a ConfigMap, a Secret or a version that a deploy would prune.
type uses struct {
	plan *Plan
	view *cluster.View
	// applying is set once the rollouts have had their turn, so a pod that is still there counts.
	applying bool
	// users has, by namespace, one user of each name.
	users map[string]map[usedName]pipeline.ID
}

// usedName has no kind if it is the name of a version, which may stand anywhere.
type usedName struct{ kind, name string }

func newUses(p *Plan, view *cluster.View, applying bool) *uses {
	return &uses{p, view, applying, map[string]map[usedName]pipeline.ID{}}
}

// reason says why an object is in use, or returns "".
func (u *uses) reason(ctx context.Context, live *pipeline.Object) string {
	id := live.ID()
	_, _, isVersion := marks.VersionOf(live)
	if u.plan.Removes() && !(u.plan.Partial && isVersion) || !isVersion && !kinds.IsConfig(id) {
		return ""
	}
	if u.users[id.Namespace] == nil {
		u.users[id.Namespace] = u.find(ctx, id.Namespace)
	}
	user := u.users[id.Namespace][usedName{id.Kind, id.Name}]
	if isVersion {
		user = cmp.Or(user, u.users[id.Namespace][usedName{name: id.Name}])
	}
	if user == (pipeline.ID{}) {
		return ""
	}
	return user.String() + " still uses it; a later deploy prunes it"
}

func (u *uses) find(ctx context.Context, namespace string) map[usedName]pipeline.ID {
	p, users := u.plan, map[usedName]pipeline.ID{}
	note := func(obj *pipeline.Object) {
		for _, ref := range kinds.ConfigRefs(obj) {
			users[usedName{ref.To.Kind, ref.To.Name}] = obj.ID()
		}
	}
	written := map[pipeline.ID]bool{}
	var ending []*pipeline.Object // the workloads whose pods go
	for _, change := range p.Changes {
		written[change.ID] = change.Deletes() || change.Op.IsUpsert() && change.Writes() && !change.MetadataOnly
		partition, _ := change.After.Int("spec", "updateStrategy", "rollingUpdate", "partition")
		if kinds.IsWorkload(change.ID) && change.Live != nil && (change.Deletes() || change.Restarts && partition == 0 && !u.applying) {
			ending = append(ending, change.Live)
		}
	}
	if namespace != "" {
		pods, _ := u.view.List(ctx, "v1", "Pod", namespace, "") // without the right to, the workloads must do
		for _, pod := range pods {
			if kinds.IsRunning(pod) && !slices.ContainsFunc(ending, func(workload *pipeline.Object) bool { return kinds.Selects(workload, pod) }) {
				note(pod)
			}
		}
	}
	for _, obj := range p.Found.Objects {
		if written[obj.ID()] || !p.App.Owns(obj) || isHook(p, obj) || namespace != "" && obj.ID().Namespace != namespace && obj.ID().Namespace != "" {
			continue
		}
		if kinds.IsWorkload(obj.ID()) && !kinds.HasEnded(obj) {
			note(obj)
		}
	}
	for _, change := range p.filtered {
		for _, name := range marks.VersionsNamedBy(change.Live) {
			users[usedName{name: name}] = change.ID
		}
	}
	return users
}

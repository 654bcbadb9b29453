package plan

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// commonTransientKinds are what a deploy, which does not search every kind, looks at for objects that its prunes take along.
var commonTransientKinds = []schema.GroupKind{{Kind: "Pod"}, {Group: "apps", Kind: "ReplicaSet"}}

// cascade works out which objects will go although no change deletes them.
type cascade struct {
	plan       *Plan
	byUID      map[string]*pipeline.Object
	goes       map[string]bool // by UID
	deleted    map[pipeline.ID]bool
	kinds      map[schema.GroupKind]bool
	namespaces map[string]bool
}

func newCascade(p *Plan) *cascade {
	f := &cascade{p, map[string]*pipeline.Object{}, map[string]bool{}, map[pipeline.ID]bool{}, map[schema.GroupKind]bool{}, map[string]bool{}}
	for _, obj := range p.Found.Objects {
		f.byUID[marks.UID(obj)] = obj
	}
	home := p.HomeDeletion() // it goes last, after all waiting
	for _, change := range p.Changes {
		if !change.Deletes() || change == home {
			continue
		}
		f.goes[marks.UID(change.Live)], f.deleted[change.ID] = true, true
		if kinds.IsNamespace(change.ID) {
			f.namespaces[change.ID.Name] = true
		}
		if kinds.IsCRD(change.ID) {
			f.kinds[kinds.DefinedBy(change.Live)] = true
		}
	}
	return f
}

func (f *cascade) willGo(ctx context.Context, obj *pipeline.Object) bool {
	uid, id := marks.UID(obj), obj.ID()
	if goes, known := f.goes[uid]; known {
		return goes
	}
	f.goes[uid] = false // owners can form a cycle, which nobody collects
	f.goes[uid] = marks.IsTerminating(obj) || f.namespaces[id.Namespace] || f.kinds[kinds.Of(id)] || f.ownersGo(ctx, obj) ||
		// Endpoints go with their Service, but do not name it as their owner.
		(id.Is("", "Endpoints") && f.deleted[pipeline.ID{Kind: "Service", Namespace: id.Namespace, Name: id.Name}])
	return f.goes[uid]
}

// ownersGo reports whether the garbage collector will take an object: it has owners, and none stays.
func (f *cascade) ownersGo(ctx context.Context, obj *pipeline.Object) bool {
	references := kinds.Owners(obj)
	for _, ref := range references {
		owner := f.byUID[ref.UID]
		if owner == nil { // not every link in the chain inherits the label
			var err error
			if owner, err = f.plan.View.GetOwner(ctx, ref.APIVersion, ref.ID); err != nil {
				return false
			}
		}
		if marks.UID(owner) == ref.UID && !f.willGo(ctx, owner) {
			return false
		}
	}
	return len(references) > 0
}

// unplanned returns the labelled objects that the plan says nothing about, less those that only mirror others, such as metrics.
func unplanned(p *Plan) []*pipeline.Object {
	planned := make(map[pipeline.ID]bool, len(p.Changes))
	for _, change := range p.Changes {
		planned[change.ID] = true
	}
	for _, left := range p.Left {
		planned[left.Object.ID()] = true
	}
	return slices.DeleteFunc(slices.Clone(p.Found.Objects), func(obj *pipeline.Object) bool { return planned[obj.ID()] || marks.UID(obj) == "" || !p.deletable(obj) })
}

// awaitTransient adds a wait for each labelled object that the plan's deletes take along.
func awaitTransient(ctx context.Context, p *Plan) {
	if !p.Request.WaitTransient || p.Request.NoWait {
		return
	}
	cascade := newCascade(p)
	if len(cascade.deleted) == 0 && !p.Removes() {
		return
	}
	var going []*pipeline.Object
	for _, obj := range unplanned(p) {
		if !p.App.Owns(obj) && p.Request.selects(obj) && cascade.willGo(ctx, obj) {
			going = append(going, obj)
		}
	}
	verdicts, _ := p.Request.Stages.Readiness(ctx, p.Env, going) // it is only shown
	for i, obj := range going {
		change := &pipeline.Change{ID: obj.ID(), Op: pipeline.Noop, Wait: pipeline.WaitDelete, Live: obj, Reason: "the cluster removes it"}
		if verdicts != nil {
			change.Readiness = verdicts[i]
		}
		p.Changes = append(p.Changes, change)
	}
}

// listLeftovers says what a delete leaves, and why.
func listLeftovers(ctx context.Context, p *Plan) {
	if p.Partial {
		return
	}
	cascade := newCascade(p)
	inHome := func(obj *pipeline.Object) bool { return false }
	if home := p.HomeDeletion(); home != nil {
		inHome = func(obj *pipeline.Object) bool { return obj.ID().Namespace == home.ID.Name }
	}
	for _, change := range p.Changes {
		if change.Op == pipeline.Delete && !change.Deletes() && !inHome(change.Live) && !cascade.willGo(ctx, change.Live) {
			p.Left = append(p.Left, Leftover{change.Live, "it is orphaned"})
		}
	}
	for _, obj := range unplanned(p) {
		switch {
		case inHome(obj) || cascade.willGo(ctx, obj):
		case len(obj.List("metadata", "ownerReferences")) > 0:
			p.Left = append(p.Left, Leftover{obj, "its owner stays"})
		default:
			p.Left = append(p.Left, Leftover{obj, "it has the app's label, but the app did not deploy it (--apply-ignored deletes it)"})
		}
	}
}

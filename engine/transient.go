package engine

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/engine/internal/meta"
	"davit.dev/davit/pipeline"
)

// commonTransientKinds are what a deploy, which does not search every kind, looks at for objects that its prunes take along.
var commonTransientKinds = []schema.GroupKind{{Kind: "Pod"}, {Group: "apps", Kind: "ReplicaSet"}}

// fate works out which objects will go although no change deletes them.
type fate struct {
	plan       *Plan
	byUID      map[string]*pipeline.Object
	goes       map[string]bool // by UID
	deleted    map[pipeline.ID]bool
	kinds      map[schema.GroupKind]bool
	namespaces map[string]bool
}

func newFate(p *Plan) *fate {
	f := &fate{p, map[string]*pipeline.Object{}, map[string]bool{}, map[pipeline.ID]bool{}, map[schema.GroupKind]bool{}, map[string]bool{}}
	for _, obj := range p.found.objects {
		f.byUID[meta.UID(obj)] = obj
	}
	home := p.homeDeletion() // it goes last, after all waiting
	for _, change := range p.Changes {
		if !reallyDeletes(change) || change == home {
			continue
		}
		f.goes[meta.UID(change.Live)], f.deleted[change.ID] = true, true
		if isNamespace(change.ID) {
			f.namespaces[change.ID.Name] = true
		}
		if isCRD(change.ID) {
			f.kinds[kindDefinedBy(change.Live)] = true
		}
	}
	return f
}

func (f *fate) willGo(ctx context.Context, obj *pipeline.Object) bool {
	uid, id := meta.UID(obj), obj.ID()
	if goes, known := f.goes[uid]; known {
		return goes
	}
	f.goes[uid] = false // owners can form a cycle, which nobody collects
	f.goes[uid] = meta.IsTerminating(obj) || f.namespaces[id.Namespace] || f.kinds[kindOf(id)] || f.ownersGo(ctx, obj) ||
		// Endpoints go with their Service, but do not name it as their owner.
		(id.Is("", "Endpoints") && f.deleted[pipeline.ID{Kind: "Service", Namespace: id.Namespace, Name: id.Name}])
	return f.goes[uid]
}

// ownersGo reports whether the garbage collector will take an object: it has owners, and none stays.
func (f *fate) ownersGo(ctx context.Context, obj *pipeline.Object) bool {
	references := obj.List("metadata", "ownerReferences")
	for i := range references {
		field := func(name string) string { return obj.Text("metadata", "ownerReferences", i, name) }
		owner := f.byUID[field("uid")]
		if owner == nil { // not every link in the chain inherits the label
			id := pipeline.ID{Group: pipeline.GroupOf(field("apiVersion")), Kind: field("kind"), Namespace: obj.ID().Namespace, Name: field("name")}
			_, served := f.plan.view.Kind(field("apiVersion"), id.Kind)
			var err error
			if owner, err = f.plan.view.Get(ctx, field("apiVersion"), id); err != nil || !served {
				return false
			}
		}
		if meta.UID(owner) == field("uid") && !f.willGo(ctx, owner) {
			return false
		}
	}
	return len(references) > 0
}

// unplanned returns the labelled objects that no change is about, less those that only mirror others, such as metrics.
func (p *Plan) unplanned() []*pipeline.Object {
	planned := make(map[pipeline.ID]bool, len(p.Changes))
	for _, change := range p.Changes {
		planned[change.ID] = true
	}
	var rest []*pipeline.Object
	for _, obj := range p.found.objects {
		if !planned[obj.ID()] && meta.UID(obj) != "" && p.deletable(obj) {
			rest = append(rest, obj)
		}
	}
	return rest
}

// awaitTransient adds a wait for each labelled object that the plan's deletes take along.
func (p *Plan) awaitTransient(ctx context.Context, filter func(*pipeline.Object) bool) {
	fate := newFate(p)
	if len(fate.deleted) == 0 && p.deploy != nil {
		return
	}
	var going []*pipeline.Object
	for _, obj := range p.unplanned() {
		if !p.app.owns(obj) && (filter == nil || filter(obj)) && fate.willGo(ctx, obj) {
			going = append(going, obj)
		}
	}
	verdicts, _ := p.stages.Readiness(ctx, p.env, going) // it is only shown
	for i, obj := range going {
		change := &pipeline.Change{ID: obj.ID(), Op: pipeline.Noop, Wait: pipeline.WaitDelete, Live: obj, Reason: "the cluster removes it"}
		if verdicts != nil {
			change.Readiness = verdicts[i]
		}
		p.Changes = append(p.Changes, change)
	}
}

// listLeftovers says what a delete leaves, and why.
func (p *Plan) listLeftovers(ctx context.Context) {
	if p.partial {
		return
	}
	fate := newFate(p)
	inHome := func(obj *pipeline.Object) bool { return false }
	if home := p.homeDeletion(); home != nil {
		inHome = func(obj *pipeline.Object) bool { return obj.ID().Namespace == home.ID.Name }
	}
	for _, change := range p.Changes {
		if change.Op == pipeline.Delete && !reallyDeletes(change) && !inHome(change.Live) && !fate.willGo(ctx, change.Live) {
			p.Left = append(p.Left, Leftover{change.Live, "it is orphaned"})
		}
	}
	for _, obj := range p.unplanned() {
		switch {
		case inHome(obj) || fate.willGo(ctx, obj):
		case len(obj.List("metadata", "ownerReferences")) > 0:
			p.Left = append(p.Left, Leftover{obj, "its owner stays"})
		default:
			p.Left = append(p.Left, Leftover{obj, "it has the app's label, but the app did not deploy it (--apply-ignored deletes it)"})
		}
	}
}

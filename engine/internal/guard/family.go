package guard

import (
	"context"

	"davit.dev/davit/engine/internal/meta"
	"davit.dev/davit/pipeline"
)

// family follows owner references.
type family struct {
	judge    *Judge
	contents map[string]*pipeline.Object // by UID
	ours     map[string]bool             // by UID; false also while it is being decided, which ends cycles
}

func newFamily(j *Judge, contents []*pipeline.Object) *family {
	f := &family{judge: j, contents: map[string]*pipeline.Object{}, ours: map[string]bool{}}
	for _, obj := range contents {
		f.contents[meta.UID(obj)] = obj
	}
	for _, change := range j.Changes {
		if change.Live != nil && j.Labels(change.Live) {
			f.ours[meta.UID(change.Live)] = true
		}
	}
	return f
}

type ownerRef struct{ apiVersion, kind, name, uid string }

func ownersOf(obj *pipeline.Object) []ownerRef {
	refs := make([]ownerRef, len(obj.List("metadata", "ownerReferences")))
	for i := range refs {
		field := func(name string) string { return obj.Text("metadata", "ownerReferences", i, name) }
		refs[i] = ownerRef{field("apiVersion"), field("kind"), field("name"), field("uid")}
	}
	return refs
}

// accountsFor reports whether obj need not be listed: it descends from the app's
// objects, or from one among the contents that will be listed in its place.
func (f *family) accountsFor(ctx context.Context, obj *pipeline.Object) bool {
	for _, ref := range ownersOf(obj) {
		owner := f.contents[ref.uid]
		if owner != nil && !meta.IsTerminating(owner) && f.isForeignRoot(owner, maxDepth) {
			return true
		}
	}
	return f.descends(ctx, obj)
}

// maxDepth ends a walk up a cycle of owners.
const maxDepth = 8

// isForeignRoot reports whether obj, or an ancestor among the contents, is listed as not owned.
func (f *family) isForeignRoot(obj *pipeline.Object, depth int) bool {
	if depth == 0 || meta.IsTerminating(obj) || f.judge.Labels(obj) || f.judge.IsState(obj) || madeByKubernetes(obj) {
		return false
	}
	refs := ownersOf(obj)
	for _, ref := range refs {
		if owner := f.contents[ref.uid]; owner != nil && f.isForeignRoot(owner, depth-1) {
			return true
		}
	}
	return len(refs) == 0
}

// descends reports whether obj has owners, and all of them are the app's or gone.
func (f *family) descends(ctx context.Context, obj *pipeline.Object) bool {
	refs := ownersOf(obj)
	for _, ref := range refs {
		if !f.isOurs(ctx, obj.ID().Namespace, ref) {
			return false
		}
	}
	return len(refs) > 0
}

func (f *family) isOurs(ctx context.Context, namespace string, ref ownerRef) bool {
	if ours, decided := f.ours[ref.uid]; decided {
		return ours
	}
	f.ours[ref.uid] = false
	owner := f.contents[ref.uid]
	if owner == nil {
		var err error
		id := pipeline.ID{Group: pipeline.GroupOf(ref.apiVersion), Kind: ref.kind, Namespace: namespace, Name: ref.name}
		if owner, err = f.judge.Get(ctx, ref.apiVersion, id); err != nil {
			return false // An owner that cannot be read may be anyone's.
		}
	}
	// The garbage collector is about to take what has lost its owner.
	gone := owner == nil || meta.UID(owner) != ref.uid
	f.ours[ref.uid] = gone || f.judge.Labels(owner) || f.descends(ctx, owner)
	return f.ours[ref.uid]
}

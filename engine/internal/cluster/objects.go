package cluster

import (
	"maps"
	"slices"

	"davit.dev/davit/pipeline"
)

// LiveObject wraps a tree from the server; nil stays nil.
func LiveObject(tree map[string]any) *pipeline.Object {
	if tree == nil {
		return nil
	}
	return pipeline.NewObject(tree, pipeline.Source{})
}

func LiveObjects(trees []map[string]any) []*pipeline.Object {
	objects := make([]*pipeline.Object, len(trees))
	for i, tree := range trees {
		objects[i] = LiveObject(tree)
	}
	return objects
}

// WithoutManagedFields lets go of what is half of a small object's memory. Object.Without would keep it, as history.
func WithoutManagedFields(live *pipeline.Object) *pipeline.Object {
	if live.List("metadata", "managedFields") == nil {
		return live
	}
	tree, metadata := maps.Clone(live.Tree()), maps.Clone(live.Map("metadata"))
	delete(metadata, "managedFields")
	tree["metadata"] = metadata
	return LiveObject(tree)
}

func SortedByID(objects []*pipeline.Object) []*pipeline.Object {
	slices.SortFunc(objects, func(a, b *pipeline.Object) int { return a.ID().Compare(b.ID()) })
	return objects
}

func SameVersion(a, b *pipeline.Object) bool {
	return a.Text("metadata", "resourceVersion") == b.Text("metadata", "resourceVersion")
}

package engine

import (
	"maps"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/pipeline"
)

func gvkOf(obj *pipeline.Object) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(obj.APIVersion(), obj.ID().Kind)
}

func kindOf(id pipeline.ID) schema.GroupKind { return schema.GroupKind{Group: id.Group, Kind: id.Kind} }

func isNamespace(id pipeline.ID) bool { return id.Is("", "Namespace") }

func isCRD(id pipeline.ID) bool { return id.Is("apiextensions.k8s.io", "CustomResourceDefinition") }

// liveObject wraps a tree from the server; nil stays nil.
func liveObject(tree map[string]any) *pipeline.Object {
	if tree == nil {
		return nil
	}
	return pipeline.NewObject(tree, pipeline.Source{})
}

func liveObjects(trees []map[string]any) []*pipeline.Object {
	objects := make([]*pipeline.Object, len(trees))
	for i, tree := range trees {
		objects[i] = liveObject(tree)
	}
	return objects
}

// withoutManagedFields lets go of what is half of a small object's memory. Object.Without would keep it, as history.
func withoutManagedFields(live *pipeline.Object) *pipeline.Object {
	if live.List("metadata", "managedFields") == nil {
		return live
	}
	tree, metadata := maps.Clone(live.Tree()), maps.Clone(live.Map("metadata"))
	delete(metadata, "managedFields")
	tree["metadata"] = metadata
	return liveObject(tree)
}

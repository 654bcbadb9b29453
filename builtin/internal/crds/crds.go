// Package crds recognises CustomResourceDefinitions, and pairs them with the
// objects that they define.
package crds

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/pipeline"
)

const group, kind = "apiextensions.k8s.io", "CustomResourceDefinition"

// Is reports whether id names a CRD.
func Is(id pipeline.ID) bool { return id.Is(group, kind) }

// KindOf returns the kind that a CRD defines.
func KindOf(crd *pipeline.Object) schema.GroupKind {
	return schema.GroupKind{Group: crd.Text("spec", "group"), Kind: crd.Text("spec", "names", "kind")}
}

// Defines reports whether obj, which may be nil, is the CRD of id's kind.
func Defines(obj *pipeline.Object, id pipeline.ID) bool {
	return obj != nil && Is(obj.ID()) && KindOf(obj) == schema.GroupKind{Group: id.Group, Kind: id.Kind}
}

// Find returns the CRD of a custom resource from the cluster. It returns nil if
// there is none or it cannot be read, which many users may not.
func Find(ctx context.Context, cluster pipeline.Cluster, obj *pipeline.Object) *pipeline.Object {
	if cluster == nil {
		return nil
	}
	info, served := cluster.Kind(obj.APIVersion(), obj.ID().Kind)
	if !served {
		return nil
	}
	crd, err := cluster.Get(ctx, group+"/v1", pipeline.ID{Group: group, Kind: kind, Name: info.Resource + "." + obj.ID().Group})
	if err != nil {
		return nil
	}
	return crd
}

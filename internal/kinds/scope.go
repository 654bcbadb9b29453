package kinds

import (
	"slices"
	"strings"

	"davit.dev/davit/pipeline"
)

// clusterScoped has Kubernetes' own kinds that are in no namespace, but for those that the name tells.
var clusterScoped = []string{
	"APIService", "CertificateSigningRequest", "ComponentStatus", "CSIDriver", "CSINode", crdKind, "DeviceClass", "DeviceTaintRule",
	"FlowSchema", "IngressClass", "IPAddress", "Namespace", "Node", "PersistentVolume", "PriorityClass", "PriorityLevelConfiguration",
	"ResourceSlice", "RuntimeClass", "ServiceCIDR", "StorageClass", "VolumeAttachment", "VolumeAttributesClass",
}

// SeemsNamespaced tells a kind's scope where there is no cluster to ask. crds may hold other objects too.
// A custom kind with no CRD there is namespaced, unless its name is like ClusterIssuer.
func SeemsNamespaced(id pipeline.ID, crds []*pipeline.Object) bool {
	if i := slices.IndexFunc(crds, func(crd *pipeline.Object) bool { return Defines(crd, id) }); i >= 0 {
		return crds[i].Text("spec", "scope") != "Cluster"
	}
	byName := id.Group == AdmissionGroup || strings.HasPrefix(id.Kind, "Cluster") && id.Kind != "Cluster"
	return !byName && (id.IsCustom() || !slices.Contains(clusterScoped, id.Kind))
}

package kinds

import (
	"cmp"
	"slices"
	"strings"
)

var installOrder = []string{
	"PriorityClass", "Namespace", "NetworkPolicy", "ResourceQuota", "LimitRange", "PodSecurityPolicy", "PodDisruptionBudget",
	"ServiceAccount", "Secret", "ConfigMap", "StorageClass", "PersistentVolume", "PersistentVolumeClaim", crdKind,
	"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "Service", "DaemonSet", "Pod", "ReplicationController",
	"ReplicaSet", "Deployment", "HorizontalPodAutoscaler", "StatefulSet", "Job", "CronJob", "IngressClass", "Ingress",
	"APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
}

// CompareInstallOrder orders kinds as charts expect of hooks that have one weight and name.
func CompareInstallOrder(a, b string) int {
	rank := func(kind string) uint { return uint(slices.Index(installOrder, kind)) } //nolint:gosec // An unknown kind comes last.
	return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b))
}

package config

import (
	"slices"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// Users name the default groups in rules of their own, so the names are kapp's.
const groupPrefix = "change-groups.kapp.k14s.io/"

type defaultMembers struct {
	crds, storageClasses, storage, roles, bindings, rbac, podRelated, accounts pipeline.Matchers
}

func members() defaultMembers {
	m := defaultMembers{
		crds:           ofKinds("apiextensions.k8s.io/CustomResourceDefinition"),
		storageClasses: ofKinds("storage.k8s.io/StorageClass"),
		storage:        ofKinds("PersistentVolume", "PersistentVolumeClaim"),
		roles:          ofKinds("rbac.authorization.k8s.io/Role", "rbac.authorization.k8s.io/ClusterRole"),
		bindings:       ofKinds("rbac.authorization.k8s.io/RoleBinding", "rbac.authorization.k8s.io/ClusterRoleBinding"),
		accounts:       ofKinds("ServiceAccount"),
		podRelated: ofKinds("ConfigMap", "Secret", "ServiceAccount", "ResourceQuota", "LimitRange",
			"networking.k8s.io/NetworkPolicy", "scheduling.k8s.io/PriorityClass", "node.k8s.io/RuntimeClass",
			"policy/PodSecurityPolicy", "policy/PodDisruptionBudget"),
	}
	m.rbac = slices.Concat(m.roles, m.bindings)
	return m
}

func defaultGroups() []GroupBinding {
	group := func(name string, matchers pipeline.Matchers) GroupBinding {
		return GroupBinding{builtin("default change group", matchers), groupPrefix + name}
	}
	m := members()
	return []GroupBinding{
		group("crds", m.crds),
		group("crds-{crd-group}-{crd-kind}", m.crds),
		group("namespaces", ofKinds("Namespace")),
		group("namespaces-{name}", ofKinds("Namespace")),
		group("storage-class", m.storageClasses),
		group("storage", m.storage),
		group("rbac-roles", m.roles),
		group("rbac-role-bindings", m.bindings),
		group("rbac", m.rbac),
		group("pod-related", m.podRelated),
		group("serviceaccount", m.accounts),
		group("kapp-controller-app", ofKinds("kappctrl.k14s.io/App")),
		group("kapp-controller-packageinstall", ofKinds("packaging.carvel.dev/PackageInstall")),
	}
}

func defaultChangeRules() []ChangeRuleBinding {
	const mandatory, optional = false, true
	bind := func(matchers pipeline.Matchers, yields bool, rule string, groups ...string) ChangeRuleBinding {
		binding := ChangeRuleBinding{Rule: builtin("default change rule", matchers), IgnoreIfCyclical: yields}
		for _, group := range groups {
			binding.Rules = append(binding.Rules, rule+" "+groupPrefix+group)
		}
		return binding
	}
	unlessExempt := func(matchers pipeline.Matchers) pipeline.Matchers {
		return both(matchers, not(annotated(marks.DisableChangeRules)))
	}
	m := members()
	custom := pipeline.Matchers{{CustomResource: &struct{}{}}}
	namespaced := pipeline.Matchers{{HasNamespace: &pipeline.NamesMatcher{}}}
	access := unlessExempt(slices.Concat(m.accounts, m.rbac))
	prerequisites := slices.Concat(m.podRelated, m.rbac, m.storageClasses, m.storage)
	return []ChangeRuleBinding{
		bind(unlessExempt(custom), mandatory, "upsert after upserting", "crds-{api-group}-{kind}"),
		bind(unlessExempt(custom), optional, "delete before deleting", "crds"),
		// Controllers stay until their objects are gone, to take their finalizers off.
		bind(unlessExempt(not(slices.Concat(m.crds, custom))), optional, "delete after deleting", "crds"),
		bind(unlessExempt(namespaced), mandatory, "upsert after upserting", "namespaces-{namespace}"),
		bind(unlessExempt(m.accounts), optional, "delete before deleting", "namespaces-{namespace}"),
		bind(unlessExempt(m.bindings), optional, "upsert after upserting", "rbac-roles"),
		bind(access, optional, "upsert before upserting", "kapp-controller-app", "kapp-controller-packageinstall"),
		bind(access, optional, "delete after deleting", "kapp-controller-app", "kapp-controller-packageinstall"),
		bind(m.storage, optional, "upsert after upserting", "storage-class"),
		bind(both(namespaced, not(prerequisites)), optional, "upsert after upserting", "pod-related", "rbac", "storage-class", "storage"),
	}
}

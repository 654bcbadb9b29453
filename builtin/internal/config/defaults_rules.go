package config

import (
	"slices"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// The label rules are kapp's, down to the API versions that it leaves out.
// Selectors and claim templates are immutable, and a pod template's labels roll
// its pods, so any other table would break or restart an app taken over from it.

func workloads() pipeline.Matchers {
	matchers := versions("Job", "batch/v1", "batch/v1beta1", "batch/v2alpha1")
	for _, kind := range []string{"Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"} {
		matchers = append(matchers, versions(kind, "apps/v1", "apps/v1beta1", "apps/v1beta2", "extensions/v1beta1")...)
	}
	return matchers
}

func cronJobs() pipeline.Matchers {
	return versions("CronJob", "batch/v1", "batch/v1beta1", "batch/v2alpha1")
}

func defaultOwnershipRules() []PathRule {
	inTemplate := func(matchers pipeline.Matchers, at string) PathRule {
		wanted := not(annotated(marks.DisableOwnershipRules))
		return PathRule{builtin("default ownership label rule", both(matchers, wanted)), path(at)}
	}
	return []PathRule{
		{builtin("default ownership label rule", everything()), path("metadata.labels")},
		inTemplate(workloads(), "spec.template.metadata.labels"),
		inTemplate(cronJobs(), "spec.jobTemplate.spec.template.metadata.labels"),
		inTemplate(versions("StatefulSet", "apps/v1", "apps/v1beta1", "extensions/v1beta1"), "spec.volumeClaimTemplates[].metadata.labels"),
	}
}

func defaultScopingRules() []ScopingRule {
	scope := func(matchers pipeline.Matchers, at string) ScopingRule {
		wanted := not(annotated(marks.DisableScopingRules, marks.DisableLabelScoping))
		return ScopingRule{PathRule{builtin("default label scoping rule", both(matchers, wanted)), path(at)}, true}
	}
	return []ScopingRule{
		scope(versions("Service", "v1"), "spec.selector"),
		scope(slices.Concat(workloads(), versions("PodDisruptionBudget", "policy/v1beta1")), "spec.selector.matchLabels"),
	}
}

// defaultTemplateRules lists the references that kapp rewrites.
func defaultTemplateRules() []TemplateRule {
	pods, accounts := versions("Pod", "v1"), versions("ServiceAccount", "v1")
	apps := versions("App", "kappctrl.k14s.io/v1alpha1")
	installs := versions("PackageInstall", "packaging.carvel.dev/v1alpha1")
	repositories := versions("PackageRepository", "packaging.carvel.dev/v1alpha1")

	// inPodSpecs returns the references at each path below every pod template.
	inPodSpecs := func(nameKey string, paths ...string) []Reference {
		return slices.Concat(
			references(workloads(), "spec.template.spec.", nameKey, paths...),
			references(cronJobs(), "spec.jobTemplate.spec.template.spec.", nameKey, paths...))
	}
	// alike returns the places in which ConfigMaps and Secrets are named the same
	// way, with stem being "configMap" or "secret".
	alike := func(stem string) []Reference {
		return slices.Concat(
			inPodSpecs("name",
				"containers[].env[].valueFrom."+stem+"KeyRef", "containers[].envFrom[]."+stem+"Ref",
				"initContainers[].env[].valueFrom."+stem+"KeyRef", "initContainers[].envFrom[]."+stem+"Ref",
				"volumes[].projected.sources[]."+stem),
			references(apps, "spec.", "name",
				"fetch[].inline.pathsFrom[]."+stem+"Ref", "template[].ytt.inline.pathsFrom[]."+stem+"Ref",
				"template[].ytt.valuesFrom[]."+stem+"Ref", "template[].helmTemplate.valuesFrom[]."+stem+"Ref",
				"template[].cue.valuesFrom[]."+stem+"Ref"),
			references(repositories, "spec.", "name", "fetch.inline.pathsFrom[]."+stem+"Ref"))
	}

	configMaps := TemplateRule{Rule: builtin("default template rule", versions("ConfigMap", "v1"))}
	configMaps.Affected.References = slices.Concat(
		alike("configMap"),
		inPodSpecs("name", "volumes[].configMap"),
		references(pods, "spec.", "name", "volumes[].configMap"))

	secrets := TemplateRule{Rule: builtin("default template rule", versions("Secret", "v1"))}
	secrets.Affected.References = slices.Concat(
		alike("secret"),
		inPodSpecs("secretName", "volumes[].secret"),
		inPodSpecs("name", "imagePullSecrets[]"),
		references(pods, "spec.", "secretName", "volumes[].secret"),
		references(pods, "spec.", "name", "imagePullSecrets[]"),
		references(accounts, "", "name", "secrets[]", "imagePullSecrets[]"),
		references(apps, "spec.", "name",
			"fetch[].imgpkgBundle.secretRef", "fetch[].http.secretRef", "fetch[].git.secretRef",
			"fetch[].helmChart.repository.secretRef", "cluster.kubeconfigSecretRef", "template[].sops.pgp.privateKeySecretRef"),
		references(installs, "spec.", "name", "values[].secretRef", "cluster.kubeconfigSecretRef"))
	return []TemplateRule{configMaps, secrets}
}

func references(consumers pipeline.Matchers, prefix, nameKey string, paths ...string) []Reference {
	found := make([]Reference, len(paths))
	for i, at := range paths {
		found[i] = Reference{PathRule{builtin("default template rule", consumers), path(prefix + at)}, nameKey}
	}
	return found
}

const revisionAnnotation = "deployment.kubernetes.io/revision"

// Neighbouring rules of one name run as one stage.
func defaultRebaseRules() []RebaseRule {
	rule := func(what string, matchers pipeline.Matchers, sources []string, paths ...pipeline.Pattern) RebaseRule {
		return RebaseRule{Rule: builtin("default rebase rule for "+what, matchers), Type: Copy, Sources: sources, Paths: paths, KappOnly: what == "CA bundles" || what == "metadata"}
	}
	live, manifestFirst := []string{FromExisting}, []string{FromNew, FromExisting}
	ownMetadata := []pipeline.Pattern{path("metadata.labels"), path("metadata.annotations")}
	crds := ofKinds("apiextensions.k8s.io/CustomResourceDefinition")
	webhooks := ofKinds("admissionregistration.k8s.io/MutatingWebhookConfiguration", "admissionregistration.k8s.io/ValidatingWebhookConfiguration")
	pullSecrets := both(
		both(ofKinds("Secret"), annotated("secretgen.carvel.dev/image-pull-secret")),
		not(annotated(marks.DisableSecretgenRules)))
	aggregated := both(
		ofKinds("rbac.authorization.k8s.io/ClusterRole"),
		not(pipeline.Matchers{{EmptyField: &pipeline.PatternMatcher{Path: path("aggregationRule")}}}))

	return []RebaseRule{
		rule("metadata", everything(), live, path("metadata")),
		{Rule: builtin("default rebase rule for metadata", everything()), Type: Remove, Paths: ownMetadata, KappOnly: true},
		rule("metadata", everything(), []string{FromNew}, ownMetadata...),

		rule("Services", ofKinds("Service"), manifestFirst, path("spec.clusterIP"), path("spec.healthCheckNodePort")),
		rule("Namespaces", ofKinds("Namespace"), manifestFirst,
			path("spec.finalizers"),
			annotation("openshift.io/sa.scc.mcs"),
			annotation("openshift.io/sa.scc.supplemental-groups"),
			annotation("openshift.io/sa.scc.uid-range")),
		rule("volume claims", ofKinds("PersistentVolumeClaim"), manifestFirst,
			path("spec.storageClassName"), path("spec.volumeMode"), path("spec.volumeName"),
			annotation("pv.kubernetes.io/bind-completed"),
			annotation("pv.kubernetes.io/bound-by-controller"),
			annotation("pv.kubernetes.io/migrated-to"),
			annotation("volume.beta.kubernetes.io/storage-provisioner"),
			annotation("volume.kubernetes.io/storage-provisioner")),
		rule("Deployments", ofKinds("apps/Deployment", "extensions/Deployment"), manifestFirst, annotation(revisionAnnotation)),
		rule("CA bundles", webhooks, manifestFirst, path("webhooks[].clientConfig.caBundle")),
		rule("CA bundles", ofKinds("apiregistration.k8s.io/APIService"), manifestFirst, path("spec.caBundle")),
		rule("CA bundles", crds, manifestFirst,
			path("spec.conversion.webhook.clientConfig.caBundle"), path("spec.conversion.webhookClientConfig.caBundle")),
		rule("Pods", ofKinds("Pod"), manifestFirst, path("spec.nodeName")),
		rule("secretgen", pullSecrets, []string{FromExisting, FromNew},
			pipeline.Pattern{{Key: "data"}, {Key: ".dockerconfigjson"}}, annotation("secretgen.carvel.dev/status")),
		rule("aggregated roles", aggregated, live, path("rules")),
	}
}

// Users name the default groups in rules of their own, so the names are kapp's.
const groupPrefix = "change-groups.kapp.k14s.io/"

// defaultOrder returns the default change groups, and the rules that order by them.
func defaultOrder() ([]GroupBinding, []ChangeRuleBinding) {
	crds := ofKinds("apiextensions.k8s.io/CustomResourceDefinition")
	storageClasses := ofKinds("storage.k8s.io/StorageClass")
	storage := ofKinds("PersistentVolume", "PersistentVolumeClaim")
	roles := ofKinds("rbac.authorization.k8s.io/Role", "rbac.authorization.k8s.io/ClusterRole")
	bindings := ofKinds("rbac.authorization.k8s.io/RoleBinding", "rbac.authorization.k8s.io/ClusterRoleBinding")
	rbac := slices.Concat(roles, bindings)
	accounts := ofKinds("ServiceAccount")
	podRelated := ofKinds("ConfigMap", "Secret", "ServiceAccount", "ResourceQuota", "LimitRange",
		"networking.k8s.io/NetworkPolicy", "scheduling.k8s.io/PriorityClass", "node.k8s.io/RuntimeClass",
		"policy/PodSecurityPolicy", "policy/PodDisruptionBudget")

	group := func(name string, matchers pipeline.Matchers) GroupBinding {
		return GroupBinding{builtin("default change group", matchers), groupPrefix + name}
	}
	groups := []GroupBinding{
		group("crds", crds),
		group("crds-{crd-group}-{crd-kind}", crds),
		group("namespaces", ofKinds("Namespace")),
		group("namespaces-{name}", ofKinds("Namespace")),
		group("storage-class", storageClasses),
		group("storage", storage),
		group("rbac-roles", roles),
		group("rbac-role-bindings", bindings),
		group("rbac", rbac),
		group("pod-related", podRelated),
		group("serviceaccount", accounts),
		group("kapp-controller-app", ofKinds("kappctrl.k14s.io/App")),
		group("kapp-controller-packageinstall", ofKinds("packaging.carvel.dev/PackageInstall")),
	}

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
	custom := pipeline.Matchers{{CustomResource: &struct{}{}}}
	namespaced := pipeline.Matchers{{HasNamespace: &pipeline.NamesMatcher{}}}
	access := unlessExempt(slices.Concat(accounts, rbac))
	prerequisites := slices.Concat(podRelated, rbac, storageClasses, storage)
	return groups, []ChangeRuleBinding{
		bind(unlessExempt(custom), mandatory, "upsert after upserting", "crds-{api-group}-{kind}"),
		bind(unlessExempt(custom), optional, "delete before deleting", "crds"),
		// Controllers stay until their objects are gone, to take their finalizers off.
		bind(unlessExempt(not(slices.Concat(crds, custom))), optional, "delete after deleting", "crds"),
		bind(unlessExempt(namespaced), mandatory, "upsert after upserting", "namespaces-{namespace}"),
		bind(unlessExempt(accounts), optional, "delete before deleting", "namespaces-{namespace}"),
		bind(unlessExempt(bindings), optional, "upsert after upserting", "rbac-roles"),
		bind(access, optional, "upsert before upserting", "kapp-controller-app", "kapp-controller-packageinstall"),
		bind(access, optional, "delete after deleting", "kapp-controller-app", "kapp-controller-packageinstall"),
		bind(storage, optional, "upsert after upserting", "storage-class"),
		bind(both(namespaced, not(prerequisites)), optional, "upsert after upserting", "pod-related", "rbac", "storage-class", "storage"),
	}
}

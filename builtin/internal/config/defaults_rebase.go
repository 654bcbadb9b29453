package config

import (
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

const revisionAnnotation = "deployment.kubernetes.io/revision"

// Neighbouring rules of one name run as one stage.
func defaultRebaseRules() []RebaseRule {
	rule := func(what string, matchers pipeline.Matchers, sources []string, paths ...pipeline.Pattern) RebaseRule {
		return RebaseRule{Rule: builtin("default rebase rule for "+what, matchers), Type: Copy, Sources: sources, Paths: paths, KappOnly: what == "CA bundles"}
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
		{Rule: builtin("default rebase rule for metadata", everything()), Type: Remove, Paths: ownMetadata},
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

package config

import (
	"slices"

	"davit.dev/davit/pipeline"
)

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

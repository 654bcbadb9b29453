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

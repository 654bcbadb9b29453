package refs

import (
	"strings"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/pipeline"
)

// policyParams returns the reference of an admission policy's binding to its parameters.
// Their kind stands in the policy; where that is not among the manifests, it is taken for ConfigMap.
func policyParams(binding *pipeline.Object, policies map[pipeline.ID]*pipeline.Object) []pipeline.Ref {
	path := pipeline.Path{"spec", "paramRef", "name"}
	policyKind, isBinding := strings.CutSuffix(binding.ID().Kind, "Binding")
	if !isBinding || binding.ID().Group != kinds.AdmissionGroup || binding.Text(path...) == "" {
		return nil
	}
	to := pipeline.ID{Kind: "ConfigMap", Namespace: binding.Text("spec", "paramRef", "namespace"), Name: binding.Text(path...)}
	if policy := policies[pipeline.ID{Group: kinds.AdmissionGroup, Kind: policyKind, Name: binding.Text("spec", "policyName")}]; policy != nil {
		to.Group, to.Kind = pipeline.GroupOf(policy.Text("spec", "paramKind", "apiVersion")), policy.Text("spec", "paramKind", "kind")
	}
	return []pipeline.Ref{{From: binding.ID(), Path: path, To: to, PrefersPlain: true}}
}

package diff

import (
	"testing"

	"davit.dev/davit/pipeline"
)

func TestAMutatingPolicyInterceptsWhatItsRulesMatch(t *testing.T) {
	object := func(kind string, spec map[string]any) *pipeline.Object {
		return pipeline.NewObject(map[string]any{
			"apiVersion": "admissionregistration.k8s.io/v1beta1", "kind": kind, "metadata": map[string]any{"name": "m"}, "spec": spec,
		}, pipeline.Source{})
	}
	rule := map[string]any{"apiGroups": []any{"apps"}, "resources": []any{"deployments"}, "operations": []any{"*"}}
	policy := object("MutatingAdmissionPolicy", map[string]any{"matchConstraints": map[string]any{"resourceRules": []any{rule}}})
	binding := object("MutatingAdmissionPolicyBinding", map[string]any{"policyName": "m"})
	inSight := &pending{env: &pipeline.Env{Manifests: []*pipeline.Object{policy, binding}}}
	outOfSight := &pending{env: &pipeline.Env{}}
	for name, test := range map[string]struct {
		mutator    *pipeline.Object
		configMaps bool
	}{
		"the policy":                  {policy, false},
		"its binding":                 {inSight.policyOf(binding), false},
		"another app's policy, bound": {outOfSight.policyOf(binding), true},
	} {
		if !intercepts(test.mutator, "apps", "deployments") || intercepts(test.mutator, "", "configmaps") != test.configMaps {
			t.Errorf("%s: want it to intercept Deployments, and ConfigMaps: %t", name, test.configMaps)
		}
	}
}

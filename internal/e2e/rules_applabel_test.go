package e2e_test

import (
	"testing"

	"davit.dev/davit/internal/e2e"
)

func TestARuleThatDropsTheAppLabelIsAWarning(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: old, labels: {team: x}}}")
	const keepsLabels = `apiVersion: kapp.k14s.io/v1alpha1
kind: Config
rebaseRules:
- {path: [metadata, labels], type: copy, sources: [existing, new], resourceMatchers: [{allMatcher: {}}]}
`
	const addsOurs = `- {path: [metadata, labels, {regex: ^kapp}], type: copy, sources: [new], resourceMatchers: [{allMatcher: {}}]}
`
	manifest := e2e.ConfigMap("old", "{a: b}")
	env.Diff(e2e.Join(keepsLabels, manifest)).Exit(3).
		Says("rebase rule (app.yaml:4): ConfigMap/$NS/old: this leaves it without the app's label")
	env.Deploy(e2e.Join(keepsLabels+addsOurs, manifest)).Omits("Warning")
	env.Want("configmap/old", ".metadata.labels.team", "x")
	env.Delete()
	env.WantAbsent("configmap/old")
}

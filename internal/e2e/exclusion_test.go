package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"davit.dev/davit/internal/e2e"
)

const exclusionConfig = "apiVersion: kapp.k14s.io/v1alpha1\nkind: Config\n"

func exclusionRule(list, path, matcher string) string {
	return fmt.Sprintf("%s%s:\n- path: %s\n  resourceMatchers: [%s]\n", exclusionConfig, list, path, matcher)
}

func TestExclusionRuleExcludesOnTheObjectsItMatches(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := func(team, colour string) string {
		objects := e2e.Join(e2e.ConfigMap("matched", "{colour: "+colour+"}", `ignore-labels: ""`), e2e.ConfigMap("other", "{}"))
		return e2e.Join(
			exclusionRule("diffAgainstLastAppliedFieldExclusionRules", "[metadata, labels]", "{hasAnnotationMatcher: {keys: [ignore-labels]}}"),
			strings.ReplaceAll(objects, "metadata:\n", "metadata:\n  labels: {team: "+team+"}\n"))
	}
	env.Deploy(app("red", "blue"))

	for _, ref := range []string{"cm/matched", "cm/other"} {
		env.Patch(ref, "metadata: {labels: {team: edited, extra: added}}")
	}
	env.Deploy(app("red", "blue")).Says("1 update").Omits("update configmap/matched", "Warning")
	env.Want("cm/matched", ".metadata.labels.team", "edited")
	env.Want("cm/other", ".metadata.labels.team", "red")

	env.Deploy(app("green", "blue")).Says("1 update").Matches(`Warning: .*ConfigMap/$NS/matched: .*metadata\.labels`)
	env.Want("cm/matched", ".metadata.labels.team", "edited")
	env.Want("cm/other", ".metadata.labels.team", "green")
	env.Deploy(app("green", "blue")).NoWrites()

	// An update for another reason writes the labels too, so its diff shows them.
	env.Deploy(app("green", "pink"), "-c").Matches(`- +team: edited`, `\+ +team: green`, `- +extra: added`)
	env.Want("cm/matched", ".metadata.labels.team", "green")
}

func TestExclusionRuleNeverHidesOwnership(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	settings := e2e.ConfigMap("settings", "{}")
	env.Apply(settings)
	env.Deploy(e2e.Join(exclusionRule("diffAgainstLastAppliedFieldExclusionRules", "[metadata, labels]", "{allMatcher: {}}"), settings)).Says("1 update")
	env.Delete()
	env.WantEmpty()
}

// Each matcher picks the ConfigMap "chosen", and not the Secret "other".
var exclusionMatchers = map[string]string{
	"apiVersionKind":    "{apiVersionKindMatcher: {apiVersion: v1, kind: ConfigMap}}",
	"apiGroupKind":      "{apiGroupKindMatcher: {apiGroup: '', kind: ConfigMap}}",
	"kindNamespaceName": "{kindNamespaceNameMatcher: {kind: ConfigMap, namespace: $NS, name: chosen}}",
	"hasAnnotation":     "{hasAnnotationMatcher: {keys: [chosen]}}",
	"emptyField":        "{emptyFieldMatcher: {path: [type]}}",
	"any":               "{anyMatcher: {matchers: [{customResourceMatcher: {}}, {hasAnnotationMatcher: {keys: [chosen]}}]}}",
	"and, hasNamespace": "{andMatcher: {matchers: [{allMatcher: {}}, {hasNamespaceMatcher: {names: [$NS]}}, {hasAnnotationMatcher: {keys: [chosen]}}]}}",
	"not":               "{notMatcher: {matcher: {apiVersionKindMatcher: {apiVersion: v1, kind: Secret}}}}",
}

func TestExclusionAndOtherRulesHonourEveryMatcher(t *testing.T) {
	t.Parallel()
	for name, matcher := range exclusionMatchers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			app := e2e.Join(
				exclusionRule("diffAgainstLastAppliedFieldExclusionRules", "[metadata, annotations, ignored]", matcher),
				exclusionRule("diffAgainstExistingFieldExclusionRules", "[metadata, annotations, unsent]", matcher),
				exclusionRule("rebaseRules", "[metadata, annotations, kept]", matcher)+"  type: copy\n  sources: [existing, new]\n",
				exclusionRule("ownershipLabelRules", "[metadata, annotations]", matcher),
				e2e.ConfigMap("chosen", "{}", `chosen: ""`, "ignored: file", "unsent: file", "kept: file"),
				e2e.Secret("other", "{}", "ignored: file", "unsent: file", "kept: file")+"type: Opaque\n")
			env.Deploy(app).Omits("Warning")
			for _, ref := range []string{"cm/chosen", "secret/other"} {
				env.Patch(ref, "metadata: {annotations: {ignored: cluster, kept: cluster}}")
			}
			env.Deploy(app).Says("1 update")
			for ref, want := range map[string]string{"cm/chosen": "cluster  cluster true", "secret/other": "file file file false"} {
				annotations := env.Get(ref).GetAnnotations()
				_, labelled := annotations["kapp.k14s.io/association"]
				if got := fmt.Sprintln(annotations["ignored"], annotations["unsent"], annotations["kept"], labelled); got != want+"\n" {
					t.Errorf("%s has %q, want %q", ref, got, want)
				}
			}
		})
	}
}

func TestExclusionRuleThatDoesNothingSaysWhy(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	const list, annotated = "diffAgainstLastAppliedFieldExclusionRules", "{hasAnnotationMatcher: {keys: [absent]}}"
	for rule, want := range map[string]string{
		exclusionRule(list, "[metadata, labels]", annotated):                                                `app.yaml:4: .*match`,
		exclusionRule("diffAgainstLastAppliedFieldExclusionRule", "[metadata, labels]", "{allMatcher: {}}"): `app.yaml:3: .*` + list,
		exclusionRule(list, "[metadata, labels]", "{hasAnotationMatcher: {keys: [a]}}"):                     `app.yaml:5: .*hasAnnotationMatcher`,
		exclusionRule(list, "[metadata, labels]", "{hasAnnotationMatcher: {key: [a]}}"):                     `app.yaml:5: .*keys`,
		exclusionConfig + list + ":\n- path: [data]\n  resourceMatcher: [{allMatcher: {}}]\n":               `app.yaml:5: .*resourceMatchers`,
	} {
		env.TryDeploy(e2e.Join(rule, e2e.ConfigMap("settings", "{}")), "--strict").Exit(1).NoWrites().Matches(want)
	}
}

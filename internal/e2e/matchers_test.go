package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"davit.dev/davit/internal/e2e"
)

// Each matcher picks the Widget "hit" and not the ClusterRole "$NS-miss", except
// for allMatcher. Only their metadata can be used, as that is all they share.
var matchersByName = map[string]string{
	"allMatcher":               "{}",
	"anyMatcher":               "{matchers: [{apiGroupKindMatcher: {kind: Pod}}, {customResourceMatcher: {}}]}",
	"andMatcher":               "{matchers: [{allMatcher: {}}, {hasNamespaceMatcher: {}}]}",
	"notMatcher":               "{matcher: {apiGroupKindMatcher: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole}}}",
	"apiVersionKindMatcher":    "{apiVersion: $NS.example.test/v1, kind: Widget}",
	"apiGroupKindMatcher":      "{apiGroup: $NS.example.test, kind: Widget}",
	"kindNamespaceNameMatcher": "{kind: Widget, namespace: $NS, name: hit}",
	"hasAnnotationMatcher":     "{keys: [is-hit]}",
	"hasNamespaceMatcher":      "{names: [$NS]}",
	"emptyFieldMatcher":        "{path: [rules]}",
	"customResourceMatcher":    "{}",
}

type matcherTrial struct {
	*e2e.Env
	t       *testing.T
	matcher string
	// chosen tells, for each of the two objects, whether the matcher picks it.
	chosen map[string]bool
}

// app returns the two objects with some annotations, and rules in which MATCH
// stands for the matcher.
func (m matcherTrial) app(annotations, rules string, others ...string) string {
	return e2e.Join(append(others,
		"{apiVersion: $NS.example.test/v1, kind: Widget, metadata: {name: hit, labels: {pin: pin-of-hit}, annotations: {is-hit: '', "+annotations+"}}}",
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS-miss, labels: {pin: pin-of-miss}, annotations: {"+annotations+"}},"+
			" rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]}",
		rulesConfig(strings.ReplaceAll(rules, "MATCH", "resourceMatchers: [{"+m.matcher+"}]")))...)
}

// check requires that a rule took effect on exactly the chosen objects.
func (m matcherTrial) check(rule string, tookEffect func(ref, name string) bool) {
	m.t.Helper()
	for ref, chosen := range m.chosen {
		_, name, _ := strings.Cut(ref, "/")
		if got := tookEffect(ref, strings.TrimPrefix(name, "$NS-")); got != chosen {
			m.t.Errorf("%s took effect on %s: %v, want %v", rule, ref, got, chosen)
		}
	}
}

func (m matcherTrial) annotated(key string) func(ref, _ string) bool {
	return func(ref, _ string) bool { return m.Get(ref).GetAnnotations()[key] != "" }
}

func TestEveryRuleTypeHonoursEveryMatcher(t *testing.T) {
	t.Parallel()
	for name, argument := range matchersByName {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := matcherTrial{e2e.New(t), t, name + ": " + argument, map[string]bool{"widget/hit": true, "clusterrole/$NS-miss": name == "allMatcher"}}
			m.Apply(e2e.CRD("Widget"))
			m.tryOrder()
			m.tryCreation()
			m.tryUpdates()
			m.tryReferences()
		})
	}
}

// tryOrder puts a Job that fails in the way of the chosen objects.
func (m matcherTrial) tryOrder() {
	for rule, app := range map[string]string{
		"changeGroupBindings": m.app("", "changeGroupBindings: [{name: held, MATCH}]",
			e2e.Job("first", "exit 1", "kapp.k14s.io/change-rule: upsert before upserting held")),
		"changeRuleBindings": m.app("", "changeRuleBindings: [{rules: [upsert after upserting gate], MATCH}]",
			e2e.Job("first", "exit 1", "kapp.k14s.io/change-group: gate")),
	} {
		m.TryDeploy(app, "--exit-early-on-wait-error=false").Exit(1).Says("BackoffLimitExceeded")
		m.check(rule, func(ref, _ string) bool { return !m.Exists(ref) })
		m.Deploy("", "--dangerous-allow-empty-list-of-resources")
	}
}

func (m matcherTrial) tryCreation() {
	output := m.Deploy(m.app("unsent: x", `
labelScopingRules: [{path: [metadata, annotations], MATCH}]
diffAgainstExistingFieldExclusionRules: [{path: [metadata, annotations, unsent], MATCH}]
diffMaskRules: [{path: [metadata, labels], MATCH}]
waitRules:
- {MATCH, ytt: {funcContractV1: {resource.star: "def is_done(r):\n  return {'done': True, 'successful': True, 'message': 'judged-' + r.metadata.name.split('-')[-1]}\nend"}}}
`), "-c").Output()
	m.check("labelScopingRules", m.annotated("kapp.k14s.io/app"))
	m.check("diffAgainstExistingFieldExclusionRules", func(ref, _ string) bool { return !m.annotated("unsent")(ref, "") })
	m.check("diffMaskRules", func(_, name string) bool { return !strings.Contains(output, "pin-of-"+name) })
	m.check("waitRules", func(_, name string) bool { return strings.Contains(output, "judged-"+name) })
}

func (m matcherTrial) tryUpdates() {
	for ref := range m.chosen {
		m.Patch(ref, "metadata: {annotations: {copied: x, overlaid: x}}")
		m.PatchAs("kubectl-annotate", ref, "metadata: {annotations: {tuned: x}}")
	}
	const rules = `
ownershipLabelRules: [{path: [metadata, annotations], MATCH}]
fieldManagerRules: [{managers: [kubectl-annotate], MATCH}]
diffAgainstLastAppliedFieldExclusionRules: [{path: [metadata, labels], MATCH}]
rebaseRules:
- {path: [metadata, annotations, copied], type: copy, sources: [existing], MATCH}
- {path: [metadata, annotations, removed], type: remove, MATCH}
- MATCH
  ytt:
    overlayContractV1:
      overlay.yml: |
        #@ load("@ytt:overlay", "overlay")
        #@ load("@ytt:data", "data")
        #@overlay/match by=overlay.all
        ---
        metadata:
          annotations:
            #@overlay/match missing_ok=True
            overlaid: #@ data.values.existing.metadata.annotations.overlaid
`
	app := m.app("removed: x", rules)
	m.Deploy(app)
	m.check("ownershipLabelRules", m.annotated("kapp.k14s.io/association"))
	m.check("fieldManagerRules", m.annotated("tuned"))
	m.check("a copy rule", m.annotated("copied"))
	m.check("a remove rule", func(ref, _ string) bool { return !m.annotated("removed")(ref, "") })
	m.check("a ytt rule", m.annotated("overlaid"))

	for ref := range m.chosen {
		m.Patch(ref, "metadata: {labels: {pin: edited}}")
	}
	m.Deploy(app)
	m.check("diffAgainstLastAppliedFieldExclusionRules", func(ref, _ string) bool { return m.Get(ref).GetLabels()["pin"] == "edited" })
}

func (m matcherTrial) tryReferences() {
	const (
		versioned = "kapp.k14s.io/versioned: ''"
		settings  = "resourceMatchers: [{kindNamespaceNameMatcher: {kind: ConfigMap, namespace: $NS, name: settings}}]"
		template  = "templateRules: [{%s, affectedResources: {objectReferences: [%s]}}]"
	)
	m.Deploy(m.app("uses: settings", fmt.Sprintf(template, settings, "{path: [metadata, annotations], nameKey: uses, MATCH}"),
		e2e.ConfigMap("settings", "{}", versioned)))
	m.check("a template rule's reference", func(ref, _ string) bool { return m.Get(ref).GetAnnotations()["uses"] == "settings-ver-1" })

	m.Deploy(m.app(versioned, fmt.Sprintf(template, "MATCH", "{path: [data], nameKey: hit, "+settings+"}, {path: [data], nameKey: miss, "+settings+"}"),
		e2e.ConfigMap("settings", "{hit: hit, miss: $NS-miss}")))
	m.check("templateRules", func(_, name string) bool { return strings.HasSuffix(m.Field("cm/settings", ".data."+name), "-ver-1") })
}

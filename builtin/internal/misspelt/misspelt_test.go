package misspelt_test

import (
	"cmp"
	"os"
	"regexp"
	"strings"
	"testing"

	"davit.dev/davit/builtin/internal/config/configtest"
	"davit.dev/davit/builtin/internal/misspelt"
	"davit.dev/davit/pipeline"
)

func warnings(t *testing.T, fields string) string {
	t.Helper()
	var lines []string
	env := &pipeline.Env{OnFinding: func(finding pipeline.Finding) {
		if finding.Severity != pipeline.Warning {
			t.Errorf("%v is no warning", finding)
		}
		lines = append(lines, finding.Error()+" ["+finding.IfIgnored+"]")
	}}
	obj := configtest.Objects(t, "apiVersion: apps/v1\nkind: StatefulSet\n"+strings.ReplaceAll(fields, "K/", "kapp.k14s.io/"))[0]
	plan := &pipeline.Plan{Changes: []*pipeline.Change{{Manifest: obj}}}
	if err := (misspelt.Annotations{}).Check(t.Context(), env, plan); err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(strings.Join(lines, "\n"), "kapp.k14s.io/", "K/")
}

func annotated(entry string) string { return "metadata:\n  name: db\n  annotations:\n    " + entry }

func TestSlipsAreNamedWithTheirLine(t *testing.T) {
	const spec = "metadata: {name: db}\nspec:\n  replicas: 1\n  "
	for fields, want := range map[string]string{
		annotated("K/delete-stratgy: orphan"):    `unknown annotation "K/delete-stratgy" has no effect; did you mean "K/delete-strategy"?`,
		annotated("davit.dev/protected: x"):      `mean "davit.dev/protect"?`,
		annotated("K/deleteStrategy: orphan"):    `mean "K/delete-strategy"?`,
		annotated("K/delete-strategy.a: orphan"): `mean "K/delete-strategy"?`,
		annotated("K/change-rules.db: x"):        `mean "K/change-rule.db"?`,
		annotated("K/change-rule-2: x"):          `mean "K/change-rule"?`,
		annotated("K/deploy-logs: 'true'"):       "shows no logs",

		spec + "template: {metadata: {annotations: {K/deploy-log: ''}}}":                            `mean "K/deploy-logs"?`,
		spec + "jobTemplate: {spec: {template: {metadata: {annotations: {K/deploy-logs: all}}}}}":   "shows no logs",
		spec + "volumeClaimTemplates: [{}, {metadata: {annotations: {K/owned-for-deleteion: ''}}}]": `mean "K/owned-for-deletion"?`,
	} {
		configtest.Says(t, warnings(t, fields), ":6: ", want)
	}
}

func TestASlipStopsIfItChangesWhatIsDeployed(t *testing.T) {
	const unprotected, asItIs, goesOn = "[deploys it unprotected]", "[deploys it as it is]", "[]"
	const unmarked, unhooked = "[deploys it without that mark]", "[deploys it now, as an ordinary object]"
	for fields, want := range map[string]string{
		annotated("K/delete-stratgy: orphan"):                      unprotected,
		annotated("kapp.k8s.io/delete-strategy: orphan"):           unprotected,
		annotated("davit.io/protect: 'true'"):                      unprotected,
		annotated("davit.dev/protected: ''"):                       unprotected,
		annotated("helm.sh/resource_policy: keep"):                 unprotected,
		annotated("argocd.argoproj.io/sync-option: Prune=false"):   unprotected,
		annotated("argocd.argoproj.io/sync-options: Prune=flase"):  unprotected,
		annotated("K/update-stategy: skip"):                        unprotected,
		annotated("K/protect: ''"):                                 unprotected,
		annotated("davit.dev/delete-strategy: orphan"):             unprotected,
		annotated("davit.dev/resource-policy: keep"):               unprotected,
		annotated("davit.dev/versioned: ''"):                       unmarked,
		annotated("davit.dev/change-rule.db: x"):                   unmarked,
		annotated("davit.dev/hook: pre-delete"):                    unhooked,
		annotated("K/exist: ''"):                                   unprotected,
		"metadata: {name: db, labels: {davit.dev/protect: ''}}":    unprotected,
		annotated("K/versioned: 'False'"):                          asItIs,
		annotated("K/update-stategy: always-replace"):              unmarked,
		annotated("argocd.argoproj.io/sync-option: Replace=true"):  goesOn,
		annotated("helm.sh/hook-wieght: '1'"):                      unmarked,
		annotated("argocd.argoproj.io/sync_wave: '1'"):             unmarked,
		annotated("K/change-rules: x"):                             unmarked,
		annotated("davit.dev/generat: password"):                   unmarked,
		annotated("davit.io/generate: password"):                   unmarked,
		annotated("kapp.k8s.io/versioned: ''"):                     unmarked,
		"metadata: {name: db, labels: {davit.dev/generate: pw}}":   unmarked,
		annotated("K/deploy-log: ''"):                              goesOn,
		annotated("helm.sh/hooks: pre-delete"):                     unhooked,
		annotated("helm.sh/hok: pre-install,post-delete"):          unhooked,
		annotated("helm.io/hook: predelete"):                       unhooked,
		annotated("helm/hook: test"):                               unhooked,
		annotated("helm.sh.hook: pre-delete"):                      unhooked,
		annotated("argocd.argoproj.io/hooks: PostDelete"):          unhooked,
		annotated("argocd.argoproj.io/Hook: Skip"):                 unhooked,
		"metadata: {name: db, labels: {helm.sh/hook: pre-delete}}": unhooked,
	} {
		configtest.Says(t, warnings(t, fields), want)
	}
	for _, entry := range []string{
		"argocd.argoproj.io/sync-options: 'Prune=true, delete=false'", "helm.sh/resource-policy: keep", "K/noop: 'true'",
		"helm.sh/hook: pre-delete", "helm.sh/hook-weight: '1'", "helm.sh/chart: test", "helm.sh/lock: 'true'", "example.test/hook: pre-delete",
		"{helm.sh/hooks: pre-delete, argocd.argoproj.io/hook: PreDelete}", "kbld.k14s.io/images: ''", "kappctrl.k14s.io/noop: ''",
	} {
		if got := warnings(t, annotated(entry)); got != "" {
			t.Error(got)
		}
	}
}

func TestKeysInUseGetNoWarning(t *testing.T) {
	var keys []string
	for _, name := range strings.Fields(`app association identity original original-diff original-diff-md5 original-diff-full last-renewed-time
		orphaned config is-app is-app-change is-configmap-migrated app-group app-change-app app-change-app-label
		app-changes-use-app-label placeholder change-rule.a.b change-group.1 versioned-explicit-ref.a something-else-entirely`) {
		keys = append(keys, "K/"+name)
	}
	page, err := os.ReadFile("../../../docs/rules.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "## Annotations")
	table, _, _ = strings.Cut(table, "\n## ")
	for _, cell := range regexp.MustCompile("(?m)^\\| `[^|]*").FindAllString(table, -1) {
		for _, key := range regexp.MustCompile("`(davit.dev/)?([^`:]+)[^`]*`").FindAllStringSubmatch(cell, -1) {
			prefix := cmp.Or(key[1], "K/")
			keys = append(keys, prefix+key[2])
			if slip := prefix + "x" + key[2]; warnings(t, annotated(slip+": ''")) == "" {
				t.Errorf("%s gets no warning", slip)
			}
		}
	}
	if len(keys) < 40 {
		t.Fatalf("the page's table was not found: %v", keys)
	}
	entries := []string{"K/deploy-logs: for-existing", "example.test/delete-stratgy: ''"}
	for _, key := range keys {
		entries = append(entries, key+": ''")
	}
	for _, entry := range entries {
		if got := warnings(t, annotated(entry)); got != "" {
			t.Error(got)
		}
	}
}

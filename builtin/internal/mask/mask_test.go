package mask_test

import (
	"fmt"
	"strings"
	"testing"

	"davit.dev/davit/builtin/internal/config/configtest"
	"davit.dev/davit/builtin/internal/mask"
	"davit.dev/davit/pipeline"
)

const userRules = `diffMaskRules:
- path: [spec, accounts, {allIndexes: true}, login]
  resourceMatchers: [{hasAnnotationMatcher: {keys: [private]}}]
`

var placeholders = strings.NewReplacer("<1>", "'<-- value not shown (#1)'", "<2>", "'<-- value not shown (#2)'", "<3>", "'<-- value not shown (#3)'")

func TestObjects(t *testing.T) {
	for name, test := range map[string]struct{ kind, before, after, wantBefore, wantAfter string }{
		"equal values share a number": {"v1 Secret",
			"data: {a: b25l, b: dHdv}", "{data: {a: b25l}, stringData: {b: two, c: three}}",
			"data: {a: <1>, b: <2>}", "{data: {a: <1>}, stringData: {b: <2>, c: <3>}}"},
		"other kinds are shown":             {"v1 ConfigMap", "data: {a: one}", "", "data: {a: one}", ""},
		"data of the wrong shape is hidden": {"v1 Secret", "data: hunter2", "stringData: {a: [1], b: null}", "data: <1>", "stringData: {a: <2>, b: null}"},
		"copies in annotations are hidden": {"v1 Secret",
			`metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: cut-off, other: '{"data": {"old": "eA=="}}', team: shop}}`,
			"metadata: {annotations: {note: 'it is aHVudGVyMg==', team: shop}}\nstringData: {a: hunter2}",
			"metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: <1>, other: <2>, team: shop}}",
			"metadata: {annotations: {note: '<-- value not shown (#4)', team: shop}}\nstringData: {a: <3>}"},
		"a rule that matches one side hides both": {"example.test/v1 Thing",
			"spec: {accounts: [{login: {pin: 1}, id: 1}]}", "metadata: {annotations: {private: ''}}\nspec: {accounts: [{login: {pin: '1'}}, {login: text}]}",
			"spec: {accounts: [{login: {pin: <1>}, id: 1}]}", "metadata: {annotations: {private: ''}}\nspec: {accounts: [{login: {pin: <2>}}, {login: <3>}]}"},
	} {
		t.Run(name, func(t *testing.T) {
			before := configtest.Object(t, test.kind, test.before)
			got := mask.New(configtest.Rules(t, userRules).DiffMaskRules).Objects(before, nil, configtest.Object(t, test.kind, test.after))
			configtest.Same(t, got[0], configtest.Object(t, test.kind, placeholders.Replace(test.wantBefore)))
			configtest.Same(t, got[2], configtest.Object(t, test.kind, placeholders.Replace(test.wantAfter)))
			configtest.Same(t, before, configtest.Object(t, test.kind, test.before))
		})
	}
}

func TestEarlierValuesAreHiddenAtAnyDepth(t *testing.T) {
	masker := mask.New(configtest.Rules(t, "").DiffMaskRules)
	secret := configtest.Object(t, "v1 Secret", "data: {a: b25l}")
	earlier := configtest.Object(t, "v1 Secret", "stringData: {a: canary}\nmetadata: {annotations: {kapp.k14s.io/original: canary}}")
	for _, path := range []pipeline.Path{nil, {"stringData"}, {"stringData", "a"}, {"metadata"}, {"metadata", "annotations", "kapp.k14s.io/original"}} {
		value, _ := earlier.Get(path...)
		if got := fmt.Sprint(masker.Value(secret, path, value)); strings.Contains(got, "canary") || !strings.Contains(got, "not shown") {
			t.Errorf("%s: got %s", path, got)
		}
	}
	if got := masker.Value(secret, pipeline.Path{"type"}, "Opaque"); got != "Opaque" {
		t.Errorf("type: got %v", got)
	}
}

func TestText(t *testing.T) {
	secret := configtest.Object(t, "v1 Secret", `{data: {a: aHVudGVyMg==, b: YQ==}, stringData: {c: "two\nlines"}}`)
	got := mask.New(configtest.Rules(t, "").DiffMaskRules).Text(`a hunter2 aHVudGVyMg== "two\nlines"`, secret, nil)
	if want := `a <value not shown> <value not shown> "<value not shown>"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

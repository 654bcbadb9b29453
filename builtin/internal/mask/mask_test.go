package mask_test

import (
	"strings"
	"testing"

	"davit.dev/davit/builtin/internal/config/configtest"
	"davit.dev/davit/builtin/internal/mask"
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
		"so is a short value within a word": {"v1 Secret", "", "metadata: {annotations: {note: pin4711x}}\nstringData: {a: '4711'}",
			"", "metadata: {annotations: {note: <2>}}\nstringData: {a: <1>}"},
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

func TestText(t *testing.T) {
	secret := configtest.Object(t, "v1 Secret", `{data: {a: aHVudGVyMg==, b: YQ==}, stringData: {c: "two\nlines"}}`)
	got := mask.New(configtest.Rules(t, "").DiffMaskRules).Text(`a hunter2 aHVudGVyMg== "two\nlines"`, secret, nil)
	if want := `a <value not shown> <value not shown> "<value not shown>"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTextHidesAShortValueWithinAWord(t *testing.T) {
	got := mask.New(configtest.Rules(t, "").DiffMaskRules).Text("pin4711x", configtest.Object(t, "v1 Secret", "stringData: {a: '4711'}"))
	if want := "pin<value not shown>x"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

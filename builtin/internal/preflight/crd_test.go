package preflight_test

import (
	"fmt"
	"testing"

	"davit.dev/davit/builtin/internal/config/configtest"
	"davit.dev/davit/builtin/internal/preflight"
	"davit.dev/davit/pipeline"
)

func upgrade(t *testing.T, old, next, want string) {
	t.Helper()
	const kind = "apiextensions.k8s.io/v1 CustomResourceDefinition"
	live := configtest.Object(t, kind, old)
	plan := &pipeline.Plan{Changes: []*pipeline.Change{{ID: live.ID(), Op: pipeline.Update, Live: live, Desired: configtest.Object(t, kind, next)}}}
	stages, err := preflight.Stages(configtest.Rules(t, ""), []string{"CRDUpgradeSafety"})
	if err != nil {
		t.Fatal(err)
	}
	got := ""
	if err := stages[0].Check(t.Context(), &pipeline.Env{OnFinding: func(f pipeline.Finding) { got += f.Error() }}, plan); err != nil {
		t.Fatal(err)
	}
	if want != "" {
		configtest.Says(t, got, "preflight checks failed: ", want)
	} else if got != "" {
		t.Errorf("%s to %s is safe, but: %s", old, next, got)
	}
}

func TestScopeAndVersions(t *testing.T) {
	const old = "{spec: {scope: Cluster, versions: [{name: v1}, {name: v2}]}, status: {storedVersions: [v1]}}"
	upgrade(t, old, "spec: {scope: Namespaced, versions: [{name: v1}]}", "NoScopeChange")
	upgrade(t, old, "spec: {scope: Cluster, versions: [{name: v2}]}", `stored version "v1" removed`)
	upgrade(t, old, "spec: {scope: Cluster, versions: [{name: v3}, {name: v1}]}", "")
}

func TestSchemas(t *testing.T) {
	const crd = "spec: {versions: [{name: v1, schema: {openAPIV3Schema: {properties: {list: {items: {%s}}}}}}]}"
	for _, test := range [][3]string{
		{"properties: {a: {}}", "properties: {a: {}, b: {default: 1, minimum: 1}}", ""},
		{"properties: {a: {}}", "", `"NoExistingFieldRemoved" validation failed: version "v1", field ^.list[*].a may not be removed`},
		{"description: a", "description: b, nullable: false", ""},
		{"", "enum: [a]", "enums added"},
		{"enum: [a, b]", "enum: [a]", "enum values removed: [b]"},
		{"enum: [a]", "enum: [b, a]", ""},
		{"enum: [a]", "", ""},
		{"required: [a]", "required: [a, b]", "new required fields added: [b]"},
		{"required: [a]", "", ""},
		{"", "maxLength: 5", "maxLength constraint added"},
		{"minimum: 1", "minimum: 1.5", "minimum constraint tightened"},
		{"maxItems: 5", "maxItems: 4", "maxItems constraint tightened"},
		{"minProperties: 2, maximum: 5, minLength: 1", "minProperties: 1, maximum: 6", ""},
		{"", "default: false", "default value added"},
		{"default: a", "default: b", "default value changed"},
		{"default: a", "", "default value removed"},
		{"type: string", "type: integer", "type changed"},
		{"additionalProperties: {}", "additionalProperties: {pattern: a}", "^.list[*][*]: pattern changed"},
	} {
		upgrade(t, fmt.Sprintf(crd, test[0]), fmt.Sprintf(crd, test[1]), test[2])
	}
}

func TestFlagGivesTheWholeSet(t *testing.T) {
	rules := configtest.Rules(t, "preflightRules: [{name: CRDUpgradeSafety}]")
	for want, names := range map[string][]string{
		"[preflight check CRDUpgradeSafety]":     nil,
		"[]":                                     {},
		"[preflight check PermissionValidation]": {"PermissionValidation", "PermissionValidation"},
		`unknown preflight check "Other"`:        {"Other"},
	} {
		stages, err := preflight.Stages(rules, names)
		var got []pipeline.Origin
		for _, stage := range stages {
			got = append(got, stage.Stage())
		}
		configtest.Says(t, fmt.Sprint(got, err), want)
	}
}

package preflight_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/builtin/internal/config/configtest"
	"davit.dev/davit/builtin/internal/preflight"
	"davit.dev/davit/pipeline"
)

// reviewer allows all but some accesses, written as "verb resource-or-URL namespace".
type reviewer struct {
	pipeline.Cluster
	denied []string
}

func (reviewer) Kind(string, string) (pipeline.KindInfo, bool) { return pipeline.KindInfo{}, false }

func (r reviewer) DryRun(_ context.Context, _ pipeline.Op, review *pipeline.Object) (*pipeline.Object, []string, error) {
	part := func(key string) string {
		return review.Text("spec", "resourceAttributes", key) + review.Text("spec", "nonResourceAttributes", key)
	}
	asked := strings.TrimSpace(fmt.Sprint(part("verb"), " ", part("resource"), part("path"), " ", part("namespace")))
	return review.With(pipeline.Path{"status", "allowed"}, !slices.Contains(r.denied, asked)), nil, nil
}

func TestRightsThatAnUpdateTakes(t *testing.T) {
	const (
		role       = "rbac.authorization.k8s.io/v1 ClusterRole"
		plain      = "rules: []"
		aggregated = "aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}"
	)
	stages, err := preflight.Stages(configtest.Rules(t, ""), []string{"PermissionValidation"})
	if err != nil {
		t.Fatal(err)
	}
	noAdmin := []string{"escalate clusterroles", "* *"}
	for name, c := range map[string]struct {
		kind, live, desired string
		denied              []string
		refused             bool
	}{
		"a plain role":                   {role, plain, plain, noAdmin, false},
		"starting to aggregate":          {role, plain, aggregated, noAdmin, true},
		"ceasing to aggregate":           {role, aggregated, plain, noAdmin, true},
		"aggregating as an admin":        {role, plain, aggregated, noAdmin[:1], false},
		"a namespace, by a Role in it":   {"v1 Namespace", "metadata: {name: shop}", "metadata: {name: shop}", []string{"update namespaces"}, false},
		"a namespace, without the right": {"v1 Namespace", "metadata: {name: shop}", "metadata: {name: shop}", []string{"update namespaces shop"}, true},
	} {
		object := func(fields string) *pipeline.Object {
			return configtest.Object(t, c.kind, fields).Without(pipeline.Path{"metadata", "namespace"})
		}
		var findings []pipeline.Finding
		env := &pipeline.Env{Cluster: reviewer{denied: c.denied}, OnFinding: func(f pipeline.Finding) { findings = append(findings, f) }}
		change := &pipeline.Change{Op: pipeline.Update, ID: object(c.live).ID(), Live: object(c.live), Desired: object(c.desired)}
		if err := stages[0].Check(t.Context(), env, &pipeline.Plan{Changes: []*pipeline.Change{change}}); err != nil || len(findings) > 0 != c.refused {
			t.Errorf("%s: got %v, %v; want refused to be %t", name, findings, err, c.refused)
		}
	}
}

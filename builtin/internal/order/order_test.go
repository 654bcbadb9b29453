package order_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/builtin/internal/config/configtest"
	"davit.dev/davit/builtin/internal/order"
	"davit.dev/davit/pipeline"
)

// step is one change: "OP APIVERSION KIND NAME [FIELDS]". Names that start with a
// capital are outside any namespace; the op "unready" is an unchanged object that
// is waited for.
func step(t testing.TB, text string) *pipeline.Change {
	words := append(strings.SplitN(text, " ", 5), "")
	obj := configtest.Object(t, words[1]+" "+words[2], words[4]).With(pipeline.Path{"metadata", "name"}, strings.ToLower(words[3]))
	if words[3][0] < 'a' {
		obj = obj.Without(pipeline.Path{"metadata", "namespace"})
	}
	change := &pipeline.Change{ID: obj.ID(), Op: pipeline.Op(words[0]), Wait: pipeline.WaitReconcile, Desired: obj}
	switch change.Op {
	case pipeline.Delete:
		change.Desired, change.Live, change.Wait = nil, obj, pipeline.WaitDelete
	case "unready":
		change.Op = pipeline.Noop
	}
	return change
}

func marked(annotations string) string {
	return " metadata: {annotations: {" + strings.NewReplacer("group:", "kapp.k14s.io/change-group:", "rule:", "kapp.k14s.io/change-rule:").Replace(annotations) + "}}"
}

type scenario struct {
	rules      string
	pruneFirst bool
	steps      []string
	refs       [][2]int
	// want lists every "a<b", where b waits for a, directly or not.
	want string
}

func (s scenario) review(t testing.TB, env *pipeline.Env) (*pipeline.Plan, error) {
	plan := &pipeline.Plan{}
	for _, text := range s.steps {
		plan.Changes = append(plan.Changes, step(t, text))
	}
	for _, ref := range s.refs {
		to := plan.Changes[ref[1]].ID
		to.Namespace = "ns"
		plan.Refs = append(plan.Refs, pipeline.Ref{From: plan.Changes[ref[0]].ID, To: to})
	}
	return plan, pipeline.Pipeline{Order: order.Stages(configtest.Rules(t, s.rules), s.pruneFirst, true)}.Review(t.Context(), env, plan)
}

func waits(graph pipeline.Graph) string {
	var pairs []string
	before := make([][]string, len(graph))
	for i, step := range graph {
		for _, dependency := range step.After {
			before[i] = append(before[i], before[dependency.Step]...)
			if change := graph[dependency.Step].Change; change != nil {
				before[i] = append(before[i], change.ID.Name)
			}
		}
		for _, name := range before[i] {
			if step.Change != nil {
				pairs = append(pairs, name+"<"+step.Change.ID.Name)
			}
		}
	}
	slices.Sort(pairs)
	return strings.Join(slices.Compact(pairs), " ")
}

const (
	crd    = "apiextensions.k8s.io/v1 CustomResourceDefinition Crd spec: {group: example.test, names: {kind: Thing}}"
	thing  = "example.test/v1 Thing "
	pod    = "v1 Pod "
	rbac   = "rbac.authorization.k8s.io/v1 "
	pods   = "resourceMatchers: [{apiGroupKindMatcher: {kind: Pod}}]"
	things = "resourceMatchers: [{customResourceMatcher: {}}]"
)

func TestOrder(t *testing.T) {
	for name, s := range map[string]scenario{
		"a CRD and a Namespace precede only their own": {
			steps: []string{"create " + crd, "create v1 Namespace Ns", "create v1 Namespace Other", "create " + thing + "a", "create other.test/v1 Thing B"},
			want:  "crd<a ns<a"},
		"unless the object is exempt": {
			steps: []string{"create " + crd, "create v1 Namespace Ns", "create " + thing + "a" + marked("kapp.k14s.io/disable-default-change-group-and-rules: ''")}},
		"custom resources go before their CRD, and controllers after it": {
			steps: []string{"delete " + crd, "delete " + thing + "a", "delete " + pod + "p"}, want: "a<crd a<p crd<p"},
		"accounts go before their Namespace": {steps: []string{"delete v1 Namespace Ns", "delete v1 ServiceAccount a"}, want: "a<ns"},
		"roles precede bindings, and both pods": {
			steps: []string{"create " + pod + "p", "create " + rbac + "RoleBinding b", "update " + rbac + "ClusterRole R"}, want: "b<p r<b r<p"},
		"storage in today's API versions": {
			steps: []string{"create " + pod + "p", "create v1 PersistentVolumeClaim c", "create storage.k8s.io/v1 StorageClass S"}, want: "c<p s<c s<p"},
		"what pods need, which is not a Service": {
			steps: []string{"create " + pod + "p", "create policy/v1 PodDisruptionBudget b", "create node.k8s.io/v1 RuntimeClass R", "unready v1 Secret x"}, want: "b<p r<p"},
		"an aggregated role is deleted before its parts": {
			steps: []string{"delete " + rbac + "ClusterRole Part", "delete " + rbac + "ClusterRole Whole aggregationRule: {clusterRoleSelectors: []}", "delete " + rbac + "Role r"}, want: "whole<part"},
		"an App goes before its account": {steps: []string{"delete kappctrl.k14s.io/v1alpha1 App a", "delete v1 ServiceAccount s"}, want: "a<s"},

		"before and after, with suffixes": {
			steps: []string{
				"create " + pod + "a" + marked("rule: upsert before upserting two"),
				"exists " + pod + "b" + marked("group: one, kapp.k14s.io/change-group.x: two"),
				"update " + pod + "c" + marked("kapp.k14s.io/change-rule.x: upsert after upserting one, kapp.k14s.io/change-rules: ignored")},
			want: "a<b a<c b<c"},
		"a rule counts only for its own op": {
			steps: []string{"create " + pod + "a" + marked("rule: delete after upserting g"), "create " + pod + "b" + marked("group: g"), "create " + pod + "c" + marked("rule: upsert after deleting g")}},
		"order does not carry through an unchanged object": {
			steps: []string{"create " + pod + "a" + marked("group: a"), "unready " + pod + "b" + marked("group: b, rule: upsert after upserting a"), "create " + pod + "c" + marked("rule: upsert after upserting b")}},
		"nothing waits for itself": {steps: []string{"create " + pod + "a" + marked("group: g, rule: upsert after upserting g"), "create " + pod + "b" + marked("group: g")}, want: "b<a"},
		"a user's rule beats a default": {
			steps: []string{"create v1 ConfigMap c" + marked("rule: upsert after upserting g"), "create " + pod + "a" + marked("group: g"), "create " + pod + "b"}, want: "a<b a<c c<b"},
		"bindings with placeholders": {
			rules: "changeGroupBindings: [{name: 'x.test/{kind}-{namespace}-{name}', " + pods + "}]\nchangeRuleBindings: [{rules: ['upsert after upserting x.test/Pod-ns-{name}'], " + things + "}]",
			steps: []string{"create " + pod + "a", "create " + pod + "b", "create " + thing + "a"}, want: "a<a"},
		"the later of two optional bindings wins": {
			rules: "changeGroupBindings: [{name: g, " + pods + "}]\nchangeRuleBindings: [{rules: [upsert after upserting g], ignoreIfCyclical: true, " + things + "}, {rules: [upsert before upserting g], ignoreIfCyclical: true, " + things + "}]",
			steps: []string{"create " + pod + "p", "create " + thing + "t"}, want: "t<p"},

		"references, to cluster scope too": {steps: []string{"create " + thing + "a", "create " + thing + "b", "create " + thing + "C"}, refs: [][2]int{{0, 1}, {1, 2}}, want: "b<a c<a c<b"},
		"references yield on a cycle":      {steps: []string{"create " + thing + "a", "create " + thing + "b"}, refs: [][2]int{{0, 1}, {1, 0}}, want: "b<a"},
		"an account precedes the token that it lists": {
			steps: []string{"create v1 ServiceAccount a", "create v1 Secret t" + marked("kubernetes.io/service-account.name: a")}, refs: [][2]int{{0, 1}}, want: "a<t"},

		"prunes come last":                   {steps: []string{"delete " + pod + "old", "create " + pod + "new"}, want: "new<old"},
		"also when a failed deploy is rerun": {steps: []string{"delete " + pod + "old", "unready " + pod + "new"}, want: "new<old"},
		"or first, if asked":                 {pruneFirst: true, steps: []string{"delete " + pod + "old", "create " + pod + "new"}, want: "old<new"},
		"a rule moves only the prune that it names": {
			steps: []string{"delete " + pod + "a" + marked("group: g"), "delete " + pod + "b", "create " + pod + "new" + marked("rule: upsert after deleting g")}, want: "a<b a<new new<b"},
		"a prune that holds a wanted node port goes first": {
			steps: []string{"delete v1 Service a spec: {ports: [{nodePort: 30001}]}", "delete v1 Service b spec: {clusterIP: None}", "create v1 Service new spec: {clusterIP: None, ports: [{nodePort: 30001}]}"},
			want:  "a<b a<new new<b"},
	} {
		t.Run(name, func(t *testing.T) {
			plan, err := s.review(t, &pipeline.Env{})
			if err != nil {
				t.Fatal(err)
			}
			if got := waits(plan.Graph); got != s.want {
				t.Errorf("got %q, want %q", got, s.want)
			}
		})
	}
}

func TestCycleNamesItsRules(t *testing.T) {
	_, err := scenario{steps: []string{
		"create " + pod + "a" + marked("group: a, rule: upsert after upserting b"),
		"create " + pod + "b" + marked("group: b, rule: upsert after upserting a"),
	}}.review(t, &pipeline.Env{})
	if _, ok := errors.AsType[*pipeline.CycleError](err); !ok {
		t.Fatalf("got %v, want a cycle", err)
	}
	configtest.Says(t, err.Error(), "Pod/ns/a waits for Pod/ns/b: upsert after upserting b, from annotation kapp.k14s.io/change-rule (app.yaml:1)")
}

func TestBadAnnotationsStopAnUpsertButNotADelete(t *testing.T) {
	for annotation, want := range map[string]string{
		"rule: after db":          "must be four words",
		"group: ''":               "must be a qualified name",
		"group: 'g-{api-group}'":  "has no value for {api-group}",
		"group: 'g-{crd-kind}'":   "has no value for {crd-kind}",
		"group: 'g-{apiVersion}'": "unknown placeholder",
	} {
		_, err := scenario{steps: []string{"create " + pod + "a" + marked(annotation)}}.review(t, &pipeline.Env{})
		configtest.Says(t, fmt.Sprint(err), "app.yaml:1", "Pod/ns/a", want)

		warned := ""
		env := &pipeline.Env{OnFinding: func(f pipeline.Finding) { warned += string(f.Severity) + " " + f.Error() }}
		if _, err := (scenario{steps: []string{"delete " + pod + "a" + marked(annotation)}}).review(t, env); err != nil {
			t.Error(err)
		}
		configtest.Says(t, warned, "warning", want)
	}
}

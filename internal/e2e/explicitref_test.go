package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"davit.dev/davit/internal/e2e"
)

const explicitRefVersioned = `kapp.k14s.io/versioned: ""`

func explicitRef(suffix, apiVersion, kind, name string) string {
	return fmt.Sprintf(`kapp.k14s.io/versioned-explicit-ref.%s: '{apiVersion: %s, kind: %s, name: %s}'`, suffix, apiVersion, kind, name)
}

func explicitRefWant(t *testing.T, env *e2e.Env, consumer, suffix, name string) {
	t.Helper()
	got := env.Get(consumer).GetAnnotations()["kapp.k14s.io/versioned-explicit-ref."+suffix]
	if want := env.Expand("name: " + name + "\n"); !strings.Contains(got, want) {
		t.Errorf("the reference %s of %s is %q, want it to have %q", suffix, consumer, got, want)
	}
}

func TestExplicitRefToAJobWaitsForItsNewVersion(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := func(command, run string) string {
		return e2e.Join(
			e2e.Deployment("web", "example.test/web:1", explicitRef("job", "batch/v1", "Job", "migrate"),
				"kapp.k14s.io/change-rule: upsert after upserting migrations"),
			e2e.Job("migrate", command, explicitRefVersioned, "run: "+run,
				"kapp.k14s.io/update-strategy: always-replace", "kapp.k14s.io/change-group: migrations"))
	}
	env.Deploy(app("sleep 1", "first"))
	explicitRefWant(t, env, "deploy/web", "job", "migrate-ver-1")
	env.Deploy(app("sleep 1", "first")).NoWrites()

	env.Deploy(app("sleep 1", "second")).Says("1 create, 0 delete, 1 update").
		Matches(`(?s)M: create job/migrate-ver-2 .*ok: reconcile job/migrate-ver-2 .*M: update deployment/web `)
	explicitRefWant(t, env, "deploy/web", "job", "migrate-ver-2")
	env.Deploy(app("sleep 1", "second")).NoWrites()

	env.TryDeploy(app("exit 1", "third")).Exit(1)
	explicitRefWant(t, env, "deploy/web", "job", "migrate-ver-2")
}

func TestExplicitRefWorksForEveryKind(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := func(service, role, widget string) string {
		metadata := func(name, edition string) string {
			return fmt.Sprintf("metadata: {name: %s, annotations: {%s, edition: %s}}\n", name, explicitRefVersioned, edition)
		}
		return e2e.Join(e2e.CRD("Widget"),
			e2e.Service("same", 80, explicitRefVersioned, "edition: "+service),
			"apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\n"+metadata("$NS", role),
			"apiVersion: $NS.example.test/v1\nkind: Widget\n"+metadata("same", widget),
			e2e.ConfigMap("consumer", "{}",
				explicitRef("service", "v1", "Service", "same"),
				explicitRef("role", "rbac.authorization.k8s.io/v1", "ClusterRole", "$NS"),
				explicitRef("widget", "$NS.example.test/v1", "Widget", "same")))
	}
	for _, step := range []struct {
		app                   string
		service, role, widget int
	}{
		{app("a", "a", "a"), 1, 1, 1},
		{app("b", "a", "a"), 2, 1, 1},
		{app("c", "b", "b"), 3, 2, 2},
	} {
		env.Deploy(step.app, "--wait-custom-resources=false").Omits("Warning")
		explicitRefWant(t, env, "cm/consumer", "service", fmt.Sprint("same-ver-", step.service))
		explicitRefWant(t, env, "cm/consumer", "role", fmt.Sprint("$NS-ver-", step.role))
		explicitRefWant(t, env, "cm/consumer", "widget", fmt.Sprint("same-ver-", step.widget))
		env.Deploy(step.app, "--wait-custom-resources=false").NoWrites()
	}
}

func TestExplicitRefChainRollsInOneDeploy(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := func(colour string) string {
		inTemplate := "metadata: {labels: {role: web}, annotations: {" + explicitRef("next", "v1", "Service", "third") + "}}"
		return e2e.Join(
			strings.Replace(e2e.Deployment("web", "example.test/web:1"), "metadata: {labels: {role: web}}", inTemplate, 1),
			e2e.Service("third", 80, explicitRefVersioned, explicitRef("next", "batch/v1", "Job", "second")),
			e2e.Job("second", "true", explicitRefVersioned, explicitRef("next", "v1", "ConfigMap", "first")),
			e2e.ConfigMap("first", "{colour: "+colour+"}", explicitRefVersioned))
	}
	env.Deploy(app("blue"))
	env.Deploy(app("red")).Says("3 create, 0 delete, 1 update")
	explicitRefWant(t, env, "job/second-ver-2", "next", "first-ver-2")
	explicitRefWant(t, env, "svc/third-ver-2", "next", "second-ver-2")
	if sets := env.Names("replicasets"); len(sets) != 2 {
		t.Errorf("got the ReplicaSets %v, want a second one for the new reference", sets)
	}
	env.Deploy(app("red")).NoWrites()
}

func TestExplicitRefToNothingWarns(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := e2e.Join(e2e.Job("migrate", "true", explicitRefVersioned), e2e.ConfigMap("consumer", "{}", explicitRef("job", "batch/v1", "Job", "migrat")))
	env.Diff(app).Exit(3).Matches(`Warning: .*app.yaml:23: .*Job/$NS/migrat,`)
	env.TryDeploy(app, "--strict").Exit(1).NoWrites()
}

package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"davit.dev/davit/internal/e2e"
)

func TestAnAccountThatKubernetesMakesFirstIsAdopted(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := e2e.Join("{apiVersion: v1, kind: Namespace, metadata: {name: $NS-new}}",
		e2e.Job("slow", "sleep 1", "kapp.k14s.io/change-group: first"), `
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: $NS-new, annotations: {kapp.k14s.io/change-rule: upsert after upserting first}}
imagePullSecrets: [{name: pull}]`)
	env.Deploy(app)
	env.Kubectl("get", "sa/default", "-n", "$NS-new", "-o", "yaml").OK().Says("name: pull", "kapp.k14s.io/app")
	env.Deploy(app).NoWrites()
}

func TestConversionCanLeaveACRD(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	// With one version and no objects, the server never calls the webhook.
	env.Deploy(e2e.CRD("Widget") + `  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1:1"}}`)
	env.Deploy(e2e.CRD("Widget"))
	env.Want("crd/widgets.$NS.example.test", ".spec.conversion", `{"strategy":"None"}`)
	env.Deploy(e2e.CRD("Widget")).NoWrites()
}

func TestRollbackOutlivesAnAPIVersion(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Apply(e2e.CRD("Widget"))
	env.Deploy(fmt.Sprintf(waitWidget, 1))
	env.Deploy(fmt.Sprintf(waitWidget, 2))
	const schema = "schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}"
	env.Patch("crd/widgets.$NS.example.test", "spec: {versions: [{name: v1, served: false, storage: false, "+schema+"}, {name: v2, served: true, storage: true, "+schema+"}]}")
	env.Eventually("only v2 is served", func() bool {
		served := env.Kubectl("api-versions").Stdout
		return strings.Contains(served, env.Expand("$NS.example.test/v2")) && !strings.Contains(served, env.Expand("$NS.example.test/v1"))
	})
	env.Run("rollback", "-a", "app", "-y").OK()
	env.Kubectl("get", "widgets.v2.$NS.example.test", "w", "-o", "jsonpath=size {.spec.size}").OK().Says("size 1")
}

func TestAnyValidNameIsTracked(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	kept := e2e.ConfigMap("kept", "{}")
	app := e2e.Join(kept, "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: 'read;write'}}")
	env.Deploy(app)
	env.Deploy(app).NoWrites()
	env.Deploy(kept)
	env.WantAbsent("role/read;write")
}

func TestDriftIsCleanAfterAPatch(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	versioned := func(data string) string { return e2e.ConfigMap("settings", data, `kapp.k14s.io/versioned: ""`) }
	env.Deploy(e2e.Join(versioned("{a: one}"), e2e.ConfigMap("other", "{}")))
	env.Deploy(versioned("{a: two}"), "--patch")
	env.Run("drift", "-a", "app").OK()

	env.Remove("cm/settings-ver-2")
	env.Run("drift", "-a", "app").Exit(3).Matches(`settings-ver-2.*missing|missing.*settings-ver-2`)
}

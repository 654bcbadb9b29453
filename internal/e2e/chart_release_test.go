package e2e_test

import (
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/internal/dev/proxy"
	"davit.dev/davit/internal/dev/tools"
	"davit.dev/davit/internal/e2e"
)

var generatedLogin = e2e.Secret("login", `{password: "{{ randAlphaNum 20 }}"}`)

func TestALiveReleasesObjectsAreTakenOnlyWithIt(t *testing.T) {
	t.Parallel()
	for _, driver := range []string{"secret", "configmap"} {
		t.Run(driver, func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			helm := func(args ...string) e2e.Result {
				return env.Program(e2e.Need(t, tools.Helm), args...).Env("HELM_DRIVER=" + driver).Run()
			}
			writeChart(env, "templates/settings.yaml", e2e.ConfigMap("settings", "{colour: blue}"), "templates/login.yaml", generatedLogin)
			helm("install", "old", "shop", "--set", "level=1").OK()
			for range 2 {
				helm("upgrade", "old", "shop").OK()
			}
			deployChart(env).Exit(1).NoWrites().Says("--release-name old")
			env.TryDeploy(e2e.ConfigMap("settings", "{colour: blue}")).Exit(1).NoWrites().Says("--release-name old")

			taken := env.Deploy(e2e.ConfigMap("settings", "{colour: blue}"), "--release-name", "old")
			var retired []string
			for _, r := range taken.Requests.Writes() {
				if strings.HasPrefix(r.Name, "sh.helm.release.v1.old.") {
					retired = append(retired, strings.TrimPrefix(r.Name, "sh.helm.release.v1.old."))
				}
			}
			if !slices.Equal(retired, []string{"v1", "v2", "v3"}) {
				t.Errorf("Helm's records were deleted in the order %v", retired)
			}
			helm("uninstall", "old").Exit(1).Says("not found")
			env.WantAbsent("secret/login")
			env.Run("values", "-a", "app", "--to", "1").OK().Says("level: 1")
		})
	}
}

func TestAReleaseWithNoValuesIsTakenOverAsTheManualSays(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	writeChart(env, "templates/settings.yaml", e2e.ConfigMap("settings", "{}"))
	env.Helm("install", "app", "shop")
	deployChart(env, "--values", env.File("values.yaml", env.Helm("get", "values", "app", "-o", "yaml").Stdout)).OK()
	env.WantAbsent("secret/sh.helm.release.v1.app.v1")
}

func TestAReleaseOfAnotherNamespaceIsTakenOverWhereItIs(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	other := env.Sibling(t)
	writeChart(env, "templates/login.yaml", generatedLogin, "templates/settings.yaml", e2e.ConfigMap("settings", "{in: {{ .Release.Namespace }} }"))
	env.Helm("install", "old", "shop", "-n", other.NS)
	password := other.Field("secret/login", ".data.password")

	deployChart(env, "--release-name", other.NS+"/old").OK()
	deployChart(env).OK().NoWrites()
	other.Want("secret/login", ".data.password", password)
	other.Want("cm/settings", ".data.in", other.NS)
	env.WantAbsent("secret/login")
	if left := other.Names("secrets", "owner=helm"); len(left) > 0 {
		t.Errorf("Helm still has %v", left)
	}
}

func TestTheWayBackToHelmKeepsPasswordsAndMeetsNoConflict(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	writeChart(env, "templates/web.yaml", e2e.Join(e2e.Deployment("web", "example.test/web:{{ .Values.tag }}"), e2e.Service("web", 80)),
		"templates/login.yaml", `{{ $old := lookup "v1" "Secret" .Release.Namespace "login" }}
{{- if ne (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $old) .Release.Name }}{{ $old = dict }}{{ end }}
{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {given: {{ .Values.given | b64enc }},
  password: {{ dig "data" "password" (randAlphaNum 20 | b64enc) $old }} } }`)
	deployChart(env, "--set", "tag=1,given=hunter2").OK()
	deployChart(env, "--set", "tag=2,given=hunter2").OK()
	data, template := env.Field("secret/login", ".data"), env.Field("deploy/web", ".spec.template")

	env.File("values.yaml", env.Run("values", "-a", "app").OK().Stdout)
	env.Run("forget", "-a", "app", "-y").OK()
	env.Helm("install", "app", "shop", "--values", "values.yaml", "--take-ownership")
	env.Want("deploy/web", ".spec.template", template)
	env.Helm("upgrade", "app", "shop", "--values", "values.yaml", "--set", "tag=3")
	env.Want("secret/login", ".data", data)
	env.Want("deploy/web", ".spec.template.spec.containers[0].image", "example.test/web:3")
}

func TestTheChartAndItsValuesAreInTheHistory(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	writeChart(env, "templates/settings.yaml", e2e.ConfigMap("settings", "{}"), "templates/login.yaml", generatedLogin)
	env.File("prod.yaml", "{db: {password: hunter2, port: 5432}, tag: '1.10', size: 1000000}")
	deployChart(env, "--values", "prod.yaml").OK()
	env.File("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.1.0}")
	deployChart(env).Exit(1).NoWrites().Says("db.password", "--reset-values").Omits("hunter2")
	env.File("prod.yaml", "")
	deployChart(env, "--values", "prod.yaml").Exit(1).NoWrites().Says("prod.yaml is empty")
	for _, format := range []string{"markdown", "json"} {
		deployChart(env, "--reset-values", "--regenerate", "--diff-run", "-o", format).OK().Says("made anew", "1.0.0", "1.1.0")
	}
	deployChart(env, "--reset-values").OK().Says("shop-1.0.0", "shop-1.1.0")

	env.Run("list").OK().Says("shop-1.1.0")
	env.Run("history", "-a", "app").OK().Matches(`^2\s.*shop-1\.1\.0`, `^1\s.*shop-1\.0\.0`)
	env.Run("history", "-a", "app", "-o", "json").OK().Says(`"digest": "sha256:`).Omits("hunter2")
	const values = "db:\n  password: hunter2\n  port: 5432\nsize: 1000000\ntag: \"1.10\"\n"
	if now, then := env.Run("values", "-a", "app").OK().Stdout, env.Run("values", "-a", "app", "--to", "1").OK().Stdout; now != "{}\n" || then != values {
		t.Errorf("the values are %q, and were %q", now, then)
	}
	env.Run("rollback", "-a", "app", "-y").OK()
	env.Run("values", "-a", "app").OK().Says("hunter2")
	env.Run("list").OK().Says("shop-1.0.0")
}

func TestAChartLeavesOthersCRDsTheirFields(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	crd := func(fields string) string {
		return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$NS.example.test}, spec: {
  group: $NS.example.test, names: {kind: Widget, plural: widgets}, scope: Namespaced,
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {` + fields + `}}}}]}}`
	}
	const name, properties = "crd/widgets.$NS.example.test", ".spec.versions[0].schema.openAPIV3Schema.properties"
	writeChart(env, "crds/widget.yaml", crd("a: {type: string}"), "templates/settings.yaml", e2e.ConfigMap("settings", "{}"))
	deployChart(env, "--skip-crds").OK()
	env.WantAbsent(name)

	env.Apply(crd("b: {type: string}"))
	deployChart(env).OK().Says("lacks the field b of v1")
	deployChart(env).OK().NoWrites()
	env.File("shop/crds/widget.yaml", crd("a: {type: string}, b: {type: string}"))
	deployChart(env).OK()
	env.Want(name, properties+".a.type", "string")

	env.Apply(crd("a: {type: string}, b: {type: string}, c: {type: string}"))
	deployChart(env).OK().Says("lacks the field c of v1")
	env.Want(name, properties+".c.type", "string")
}

func TestAKeyThatCannotBeStoredStopsTheDeploy(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	writeChart(env, "templates/login.yaml", generatedLogin, "templates/tls.yaml",
		`{{ if .Values.tls }}{{ $ca := genCA "ca" 365 }}`+"\n"+e2e.Secret("tls", `{ca: {{ $ca.Cert | quote }}, crt: {{ (genSignedCert "a" nil nil 90 $ca).Cert | quote }} }`)+"{{ end }}")
	env.Proxy.Inject(proxy.Once(proxy.Forbid, func(r proxy.Request) bool { return r.IsWrite() && r.Resource == "secrets" }))
	deployChart(env, "--set", "tls=true").Exit(1).Says("revision")
	env.WantAbsent("secret/login", "secret/tls")

	// A password needs no revision.
	recordless := []string{"deploy", "-a", "label:case=$NS", "-y", "--chart", "shop", "--release-name", "shop"}
	env.Run(recordless...).OK()
	env.Run(recordless...).OK().NoWrites()
	env.Run(append(recordless, "--set", "tls=true")...).Exit(1).NoWrites()
}

func TestAPasswordInASecretThatAPluginRenamesIsNotOverwritten(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	writeChart(env, "templates/login.yaml", generatedLogin)
	env.File("prefix.star", "def transform(call, obj):\n    obj['metadata']['name'] = 'prod-' + obj['metadata']['name']\n")
	deployChart(env, "--plugin", "prefix.star").OK()
	password := env.Field("secret/prod-login", ".data.password")
	deployChart(env, "--plugin", "prefix.star", "--set", "edit=1").OK()
	env.Kubectl("delete", "secrets", "-l", revisionLabel)
	deployChart(env, "--plugin", "prefix.star", "--set", "edit=1").Exit(1).NoWrites().Says("newly generated value")
	env.Want("secret/prod-login", ".data.password", password)
}

func TestAnUnchangedChartLooksItsOwnSecretsUpForFree(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	writeChart(env, "templates/users.yaml", `{{ range until 100 }}{{ $name := print "user-" . }}
---
{apiVersion: v1, kind: Secret, metadata: {name: {{ $name }} },
  data: {password: {{ dig "data" "password" (randAlphaNum 20 | b64enc) (lookup "v1" "Secret" $.Release.Namespace $name) }} } }
{{ end }}`)
	for _, values := range []string{"edit=1", "edit=2"} {
		deployChart(env, "--set", values).OK()
		if requests := deployChart(env, "--set", values).OK().NoWrites().Requests; len(requests) > 9 {
			t.Errorf("it took %d requests:\n%s", len(requests), requests)
		}
	}
}

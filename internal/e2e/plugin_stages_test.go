package e2e_test

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/internal/e2e"
)

func TestParsePluginReadsItsFiles(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.File("config/settings.yaml", e2e.ConfigMap("settings", "{}"))
	env.File("config/login.env", "# the database\nPASSWORD=swordfish\n")
	deploy := append([]string{"deploy", "-a", "app", "-y", "-c", "-f", "config"}, pluginExample(t, "dotenv")...)
	env.Run(deploy...).OK().Omits("swordfish")
	env.Want("secret/login", ".data.PASSWORD", base64.StdEncoding.EncodeToString([]byte("swordfish")))
	env.Run(deploy...).OK().NoWrites()
	env.Run(append([]string{"render", "--trace", "-f", "config"}, pluginExample(t, "dotenv")...)...).OK().Says("plugin dotenv: 1", "secret/login").Omits("swordfish")
	env.Run("deploy", "-a", "app", "-y", "-f", "config").Exit(1).NoWrites().Says("plugin dotenv", "--without-plugins")

	env.File("config/login.env", "A=b\nswordfish\n")
	env.Run(deploy...).Exit(1).NoWrites().Says("login.env:2", "expected KEY=VALUE")
}

func TestDiffPluginCannotHideAWrite(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	flags := pluginExample(t, "same-json")
	env.Deploy(e2e.ConfigMap("settings", `{json: '{"a":1,"b":2}', colour: blue}`), flags...)
	env.Diff(e2e.ConfigMap("settings", `{json: '{"b": 2, "a": 1}', colour: blue}`), flags...).Exit(2)
	env.Diff(e2e.ConfigMap("settings", `{json: '{"b": 2, "a": 1}', colour: red}`), flags...).Exit(3).Matches(`\+ +json: `)
	env.Diff(e2e.ConfigMap("settings", `{json: '{"a":1,"b":3}', colour: blue}`), flags...).Exit(3)
}

func TestGatePluginHoldsAWrite(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	flags := append(pluginExample(t, "canary"), "--plugin-grant", "canary=lookup", "--wait-check-interval", "200ms")
	app := func(image string) string {
		return e2e.Join(e2e.Deployment("web", image, "example.com/canary: trial"), e2e.Deployment("trial", image))
	}
	const image = ".spec.template.spec.containers[0].image"
	env.Deploy(app("web:1"), flags...)

	held := env.Command(env.DeployArgs(app("web:2"), flags...)...).Start()
	held.AwaitOutput("to approve:")
	env.Await("deploy/trial", image, "web:2")
	env.Want("deploy/web", image, "web:1")
	env.Patch("deploy/trial", `metadata: {annotations: {example.com/approved: "web:2"}}`)
	held.Wait().OK()
	env.Want("deploy/web", image, "web:2")

	env.Patch("deploy/trial", `metadata: {annotations: {example.com/approved: "no"}}`)
	env.TryDeploy(app("web:3"), flags...).Exit(1).Says("plugin canary", "the canary was rejected")
	env.Want("deploy/web", image, "web:2")
}

func TestAFailedMigrationHoldsTheSecondRunToo(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	job := strings.Replace(e2e.Job("migrate", "exit 1"), "metadata:\n", "metadata:\n  labels: {app.kubernetes.io/component: migration}\n", 1)
	for range 2 {
		env.TryDeploy(e2e.Join(job, e2e.Deployment("web", "web:1")), pluginExample(t, "migrate-first")...).Exit(1)
		env.WantAbsent("deploy/web")
	}
}

func TestGeneratedKeysSurviveDeploysPlansAndRollbacks(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: $NS-records}}")
	target := []string{"--app-namespace", "$NS-records"}
	flags := append([]string{"--plugin", "builtin:generate", "--plugin", "builtin:checksum", "--revision-all-secrets"}, target...)
	app := func(user string) string {
		return e2e.Join(e2e.Secret("login", "{user: "+user+"}", "davit.dev/generate: password"),
			e2e.Deployment("web", "web:1")+"        envFrom: [{secretRef: {name: login}}]\n")
	}
	env.Deploy(app("ada"), flags...)
	password := env.Field("secret/login", ".data.password")
	if len(password) < 32 {
		t.Fatalf("the password is %q", password)
	}
	env.Deploy(app("ada"), flags...).NoWrites()
	env.Diff(e2e.Join(e2e.Secret("another", "{a: b}"), app("ada")), flags...).Exit(3).Says("0 update")
	env.Diff(app("grace"), flags...).Exit(3).Says("Restarts pods").Omits(password)
	env.TryDeploy(app("grace"), target...).Exit(1).NoWrites().Says("--plugin builtin:generate")

	planfileMake(env, app("grace"), flags...).OK()
	env.Run("apply", "plan.json").OK()
	env.Want("secret/login", ".data.password", password)
	env.Run(append([]string{"rollback", "-a", "app", "-y"}, target...)...).OK()
	env.Want("secret/login", ".data.password", password)

	env.Patch("secret/login", "data: {password: cm90YXRlZA==}")
	env.Run(append([]string{"drift", "-a", "app"}, target...)...).OK()
	env.Run(append([]string{"rollback", "-a", "app", "-y", "--to", "2"}, target...)...).OK()
	env.Want("secret/login", ".data", `{"password":"cm90YXRlZA==","user":"Z3JhY2U="}`)
}

func TestChecksumFollowsObjectsIntoOneNamespace(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := func(colour string) string {
		return e2e.Join("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: elsewhere}, data: {colour: "+colour+"}}",
			e2e.Deployment("web", "web:1")+"        envFrom: [{configMapRef: {name: settings}}]\n")
	}
	flags := []string{"--plugin", "builtin:checksum", "--into-ns", "$NS"}
	env.Deploy(app("blue"), flags...)
	env.Diff(app("red"), flags...).Exit(3).Says("Restarts pods")
}

func TestReadyMadePluginsRefuseBadConfigAndQuoteNoSecret(t *testing.T) {
	t.Parallel()
	env := e2e.Offline(t)
	env.File("app.yaml", e2e.Deployment("web", "index.docker.io/library/nginx:1")+"      volumes: [{name: site, image: {reference: nginx}}]\n")
	images := func(config string) e2e.Result {
		return env.Run("render", "-f", "app.yaml", "--plugin", "builtin:images", "--plugin-config", "images."+config)
	}
	images("tags.nginx=2").OK().Says("library/nginx:2", "reference: nginx:2").Omits("Warning")
	images("tags.ngnix=2").OK().Says("names no image")
	images("tags.nginx=").Exit(1).Says("the tag of nginx")
	images("mirror=https://m.test").Exit(1).Says("mirror must be a host")

	for _, op := range []string{"add", "replace"} {
		env.File("patch.yaml", "{format: 1, plugins: [{ref: 'builtin:patch', config: {patches: [{json: [{op: "+op+", path: /spec/template, vaule: {}}]}]}}]}")
		env.Run("render", "-f", "app.yaml", "--pipeline", "patch.yaml").Exit(1).Says("patches[0]: the operation " + op + " needs a value")
	}

	env.File("login.yaml", e2e.Secret("login", `{a: "${PASSWORD}", b: "xy${piece}z"}`))
	env.Run("render", "-f", "login.yaml", "--plugin", "builtin:subst").Exit(1).Says("subst.vars.PASSWORD=").Omits("piece")
	env.File("number.yaml", "{format: 1, plugins: [{ref: 'builtin:subst', config: {vars: {PIN: 98765432}}}]}")
	env.Run("render", "-f", "login.yaml", "--pipeline", "number.yaml").Exit(1).Says(`want "string"`).Omits("98765432")
}

func TestADeployWithNoChangeRemembersThePluginThatGuardsDelete(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(revisionSettings("blue"), pluginExample(t, "guard")...)
	env.Deploy(revisionSettings("blue")).NoWrites()
	env.Run("delete", "-a", "app", "-y").Exit(1).NoWrites().Says("plugin guard")
}

func TestOtherPluginConfigStopsARollback(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(revisionSettings("blue"), pluginGuest(t, "keep-data")...)
	env.Deploy(e2e.Join(revisionSettings("blue"), e2e.ConfigMap("more", "{}")), pluginGuest(t, "keep-data")...)
	rollback := []string{"rollback", "-a", "app", "-y"}
	env.Run(slices.Concat(rollback, pluginGuest(t, "nothing"))...).Exit(1).NoWrites().Says("other config")
	env.Run(slices.Concat(rollback, pluginGuest(t, "keep-data"))...).OK()
}

func TestPipelineFilesTakeConfigFromElsewhereAndOverrideSteps(t *testing.T) {
	t.Parallel()
	env := e2e.Offline(t)
	digest := "sha256:" + strings.Repeat("ab", 32)
	env.File("app.yaml", e2e.Deployment("web", "quay.io/web:1", "region: ${REGION}"))
	env.File("ci/images.lock", "quay.io/web:1: "+digest+"\n")
	env.File("ci/base.yaml", `format: 1
plugins:
- {ref: "builtin:subst", configFrom: {vars.REGION: {env: REGION}}}
- {ref: "builtin:images", configFrom: {digests: {file: images.lock}}}
- {ref: "builtin:metadata", config: {labels: {team: shop}}}
`)
	env.File("ci/dev.yaml", "format: 1\nplugins:\n- {name: images, enabled: false}\n- {name: metadata, config: {labels: {stage: dev}}}\n")
	render := func(flags ...string) e2e.Result {
		return env.Command(append([]string{"render", "-f", "app.yaml"}, flags...)...).Env("REGION=1.10", "DAVIT_PIPELINE="+filepath.FromSlash("ci/base.yaml")).Run().OK()
	}
	render().Says(`region: "1.10"`, "quay.io/web:1@"+digest, "team: shop")
	render("--pipeline", "ci/base.yaml", "--pipeline", "ci/dev.yaml").Says("team: shop", "stage: dev").Omits(digest)
	render("--trace").Matches(`(?s)plugin subst.*\+ +region: "1.10".*plugin images.*@sha256.*plugin metadata.*\+ +team: shop`)

	env.Run("render", "-f", "app.yaml", "--pipeline", "ci/base.yaml").Exit(1).Says("$REGION is not set")
	env.Run("render", "-f", "app.yaml", "--pipeline", "ci/base.yaml", "--plugin-config", "subst.vars.REGION=flag").OK().Says("region: flag")
	env.File("ci/north.yaml", "{format: 1, plugins: [{name: subst, config: {vars: {REGION: north}}}]}")
	render("--pipeline", "ci/base.yaml", "--pipeline", "ci/north.yaml").Says("region: north")
	env.Run("render", "-f", "app.yaml", "--plugin", "builtin:subst").Exit(1).Says("app.yaml:6", "${REGION} is not set")
	env.Run("render", "-f", "app.yaml", "--plugin", "builtin:images", "--plugin-config-file", "images.digests=ci/images.lock").OK().Says(digest)
	env.Run("plugin", "list").OK().Says("images", "metadata", "subst", "patch", "checksum", "generate")
}

func TestAModuleIsCompiledAtOnceForALargeAppFromAnySource(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	var large strings.Builder
	for i := range 200 {
		large.WriteString(e2e.ConfigMap(fmt.Sprint("settings-", i), "{}") + "\n---\n")
	}
	env.File("chart/Chart.yaml", "{apiVersion: v2, name: large, version: 1.0.0}")
	env.File("chart/templates/all.yaml", large.String())
	// The plugin takes no ConfigMap, so nothing but the size of the app compiles it.
	render := func(stdin string, source ...string) e2e.Result {
		args := slices.Concat([]string{"render"}, source, pluginExample(t, "mirror", "registry=mirror.example.test"))
		return env.Command(args...).Stdin(stdin).Env("DAVIT_CACHE_DIR=" + t.TempDir()).Run().OK()
	}
	render(e2e.ConfigMap("settings", "{}"), "-f", "-").Omits("compiling plugin")
	render(large.String(), "-f", "-").Says("compiling plugin")
	render("", "--chart", "chart").Says("compiling plugin")
}

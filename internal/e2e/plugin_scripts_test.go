package e2e_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"davit.dev/davit/internal/e2e"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/pipeline"
)

// scriptExample returns the flags that run one of sdk/scripts.
func scriptExample(t *testing.T, name string, more ...string) []string {
	return append([]string{"--plugin", e2e.Path(t, "sdk/scripts/"+name+".star")}, more...)
}

func TestScriptExamplesAreShort(t *testing.T) {
	t.Parallel()
	env := e2e.Offline(t)
	scripts, _ := filepath.Glob(e2e.Path(t, "sdk/scripts/*.star"))
	for _, script := range scripts {
		if lines := strings.Count(env.ReadFile(script), "\n"); lines > 25 {
			t.Errorf("%s has %d lines", script, lines)
		}
	}
	if len(scripts) < 6 {
		t.Errorf("found only %v", scripts)
	}
}

func TestScriptSetsDefaultLimits(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := e2e.Join(e2e.Deployment("web", "web:1"), e2e.Deployment("big", "web:1")+"        resources: {limits: {memory: 4Gi}}\n")
	flags := scriptExample(t, "default-limits", "--plugin-config", "default-limits.$NS.memory=1Gi",
		"--plugin-config", "default-limits.default.memory=256Mi", "--plugin-config", "default-limits.default.cpu=2")
	env.Deploy(app, flags...)
	env.Want("deployment/web", ".spec.template.spec.containers[0].resources.limits", `{"cpu":"2","memory":"1Gi"}`)
	env.Want("deployment/big", ".spec.template.spec.containers[0].resources.limits", `{"cpu":"2","memory":"4Gi"}`)
	env.Deploy(app, flags...).NoWrites()
	env.Diff(e2e.Deployment("new", "web:1"), flags...).Exit(3).Says("plugin default-limits")
}

func TestScriptRefusesLatest(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	flags := scriptExample(t, "no-latest")
	for _, image := range []string{"web:latest", "example.test:5000/web"} {
		env.TryDeploy(e2e.Deployment("web", image), flags...).Exit(1).NoWrites().Says("pin a version of " + image)
	}
	env.Deploy(e2e.Deployment("web", "example.test:5000/web:1"), flags...)
	env.Delete(flags...)
}

func TestScriptWantsABudgetForEveryDeployment(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	flags := scriptExample(t, "needs-budget")
	const web = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {role: web}},
  template: {metadata: {labels: {role: web}}, spec: {containers: [{name: web, image: "web:1"}]}}}}`
	const budget = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {maxUnavailable: 1, selector: {matchLabels: {role: web}}}}"
	env.TryDeploy(web, flags...).Exit(1).NoWrites().Says("add a PodDisruptionBudget")
	env.Deploy(e2e.Join(web, budget), flags...)
	env.TryDeploy(web, flags...).Exit(1).NoWrites().Says("add a PodDisruptionBudget")
}

func TestScriptExpandsAKind(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	const app = `{apiVersion: example.com/v1, kind: WebApp, metadata: {name: shop, annotations: {davit.dev/needs-plugin: webapp}},
  spec: {image: "shop:1", host: shop.example.test}}`
	env.TryDeploy(app).Exit(1).NoWrites().Says("needs the plugin webapp")
	env.Deploy(app, scriptExample(t, "webapp")...)
	env.Want("deployment/shop", ".spec.template.spec.containers[0].image", "shop:1")
	env.Want("service/shop", ".spec.ports[0].targetPort", "8080")
	env.Want("ingress/shop", ".spec.rules[0].host", "shop.example.test")
	env.Deploy(app, scriptExample(t, "webapp")...).NoWrites()
}

func TestScriptReadsEnvFiles(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	deploy := append([]string{"deploy", "-a", "app", "-y", "-c", "-f", "config"}, scriptExample(t, "dotenv")...)
	env.File("config/login.env", "\ufeff# the shop's\r\nUSER=shop\r\nexport PASSWORD=\"a=b c-long\"\r\n")
	env.Run(deploy...).OK().Omits("c-long")
	env.Want("secret/login", ".data", `{"PASSWORD":"YT1iIGMtbG9uZw==","USER":"c2hvcA=="}`)
	env.File("config/.env", "MOTTO=\"x y\" # not \"z\"\n")
	env.Run(deploy...).OK()
	env.Want("secret/env", ".data", `{"MOTTO":"eCB5"}`)
	env.File("config/login.env", "USER=shop\nhunter2\n")
	env.Run(deploy...).Exit(1).NoWrites().Says("login.env:2", "write KEY=VALUE").Omits("hunter2")
}

func TestScriptWaitsForAnApprovalOfThisVeryPlan(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	flags := scriptExample(t, "approval", "--plugin-grant", "approval=lookup", "--wait-check-interval", "100ms")
	app := func(colour string) string {
		return e2e.Join(e2e.ConfigMap("settings", "{colour: "+colour+"}", `kapp.k14s.io/nonce: ""`), e2e.Service("web", 80), e2e.Job("once", "exit 0"))
	}
	var diff struct{ PlanDigest string }
	env.Diff(app("blue"), slices.Concat(flags, []string{"-o", "json"})...).Exit(3).JSON(&diff)
	env.Diff(app("blue"), flags...).Says("Plan digest: " + diff.PlanDigest)

	deploy := env.Command(env.DeployArgs(app("blue"), flags...)...).Start()
	deploy.AwaitOutput("to approve, set plan=" + diff.PlanDigest)
	env.Kubectl("create", "configmap", "app-approval", "--from-literal=plan="+diff.PlanDigest).OK()
	deploy.Wait().OK()

	env.TryDeploy(app("red"), append(flags, "--wait-timeout", "1s")...).Exit(1).Says("to approve").Omits(diff.PlanDigest)
	env.Want("configmap/settings", ".data.colour", "blue")

	env.File("red.yaml", app("red"))
	planned := env.Run(slices.Concat([]string{"plan", "-a", "app", "-f", "red.yaml", "--out", "plan.json"}, flags[:4])...)
	for range 2 { // An approval may take longer than a job waits.
		env.Run(append([]string{"apply", "plan.json", "--wait-timeout", "1s", "--rollback-on-failure"}, flags...)...).Exit(1).Says("to approve")
	}
	env.Patch("configmap/app-approval", "data: {plan: '"+regexp.MustCompile(`Plan digest: (\S+)`).FindStringSubmatch(planned.Output())[1]+"'}")
	env.Run(append([]string{"apply", "plan.json", "--wait-timeout", "30s"}, flags...)...).OK()
	env.Want("configmap/settings", ".data.colour", "red")
	env.Run(append([]string{"apply", "plan.json"}, flags...)...).Exit(1).NoWrites().Says("the plan is stale")
}

func TestTestHooksPassTheAppsChecksAndGates(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	policy := func(hook, body string) []string {
		env.File("policy.star", "def "+hook+"(call, change):\n    if call.operation == 'test' and call.partial:\n        "+body+"\n")
		return []string{"--plugin", "policy.star"}
	}
	app := e2e.Join(e2e.ConfigMap("settings", "{}"), e2e.Job("probe", "exit 0", "helm.sh/hook: test"))
	test := []string{"test", "-a", "app"}
	for hook, body := range map[string]string{"check": "call.refuse('not today')", "gate": "return 'failed', 'not today'"} {
		flags := policy(hook, body)
		env.Deploy(app, append(flags, "--without-plugins")...)
		env.Run(test...).Exit(1).NoWrites().Says("plugin policy", "--without-plugins")
		env.Run(append(test, flags...)...).Exit(1).Says("not today")
		env.WantAbsent("job/probe")
	}
	env.Run(append(test, "--without-plugins")...).OK()
	env.WantPresent("job/probe")
}

func TestRenderShowsChecksTheNamespaceOfADeploy(t *testing.T) {
	t.Parallel()
	env := e2e.Offline(t)
	env.File("where.star", "def check(call, change):\n"+
		"    call.warn(change.object['kind'] + ' is in ' + get(change.object, 'metadata', 'namespace', default='none'))\n")
	env.File("app.yaml", e2e.Join(e2e.ConfigMap("a", "{}"), "{apiVersion: v1, kind: Service, metadata: {name: b, namespace: other}}",
		"{apiVersion: v1, kind: Namespace, metadata: {name: c}}", "{apiVersion: example.test/v1, kind: Widget, metadata: {name: d}}",
		"{apiVersion: example.test/v1, kind: Planet, metadata: {name: e}}",
		"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: f}, "+
			"spec: {group: example.test, names: {kind: Planet}, scope: Cluster}}"))
	env.Run("render", "-f", "app.yaml", "-n", "shop", "--plugin", "where.star").OK().Omits("namespace: shop").
		Says("ConfigMap is in shop", "Service is in other", "Namespace is in none", "Widget is in shop", "Planet is in none")
	env.File("davit.yaml", "{format: 1, name: p, envs: {prod: {}}, apps: {a: "+
		"{file: [app.yaml], namespace: shop, map-ns: {shop: store, other: other}, plugins: [{ref: where.star}]}}}")
	env.Run("render", "-e", "prod").OK().Says("ConfigMap is in store", "Service is in other")
}

func TestTheScopeOfABuiltInKindIsKnownWithoutACluster(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	for namespaced, known := range map[bool]string{true: "ConfigMap", false: "Namespace"} {
		listed := env.Kubectl("api-resources", "--no-headers", "--verbs=list", "--namespaced="+strconv.FormatBool(namespaced)).Says(known)
		for line := range strings.Lines(listed.Stdout) {
			cells := strings.Fields(line)
			id := pipeline.ID{Group: pipeline.GroupOf(cells[len(cells)-3]), Kind: cells[len(cells)-1]}
			if !id.IsCustom() && kinds.SeemsNamespaced(id, nil) != namespaced {
				t.Errorf("%s is taken for namespaced: %t", id.Kind, !namespaced)
			}
		}
	}
}

func TestRenderRunsChecks(t *testing.T) {
	t.Parallel()
	env := e2e.Offline(t)
	render := func(image string, flags ...string) e2e.Result {
		return env.Run(append([]string{"render", "-f", env.File("app.yaml", e2e.Deployment("web", image))}, flags...)...)
	}
	flags := scriptExample(t, "no-latest")
	render("web:latest", flags...).Exit(1).Matches(`app.yaml:\d+: .*pin a version of web:latest`).Omits("kind: Deployment")
	render("web:latest", append(flags, "--plugin", "builtin:images", "--plugin-config", "images.tags.web=2")...).OK().Says("image: web:2")

	env.File("quota.star", `plugin = {"lookups": [{"apiVersion": "v1", "kind": "ResourceQuota"}]}
def check(call, change):
    if not call.list("v1", "ResourceQuota"):
        call.refuse("no quota")
`)
	quota := []string{"--plugin", "quota.star", "--plugin-grant", "quota=lookup"}
	render("web:1", quota...).OK().Says("the check of plugin quota is skipped", "kind: Deployment")
	render("web:1", append(quota, "--strict")...).Exit(1)
	render("web:latest", append(quota, flags...)...).Exit(1).Says("pin a version")

	env.File("quota.star", `plugin = {"lookups": [{"apiVersion": "v1", "kind": "ResourceQuota"}]}
def check(call, change):
    call.refuse("found with no cluster")
    call.lookup("v1", "ResourceQuota", "main")
`)
	render("web:1", quota...).Exit(1).Says("found with no cluster", "is skipped").Omits("kind: Deployment")
}

func TestAScriptNeedsNoToolchain(t *testing.T) {
	t.Parallel()
	env := e2e.Offline(t)
	run := func(args ...string) e2e.Result { return env.Command(args...).Env("PATH=").Run() }
	run("plugin", "new", "label", "--lang", "star").OK().Says("label.star")
	script := filepath.Join("label", "label.star")
	run("plugin", "test", "label").OK().Says("ok       labels-everything")
	run("plugin", "test", script).OK()
	run("plugin", "build", "label", "-o", "label.wasm").Exit(1).Says("needs no build")
	run("plugin", "describe", script).OK().Matches(`Name: +label`, `transform +every object`, `team +string +default "platform"`)

	env.File("pipeline.yaml", "format: 1\nplugins:\n- ref: label/label.star\n")
	run("plugin", "lock", "pipeline.yaml").OK().Says("pinned").Omits("gains")
	env.File(script, gainingScript)
	run("render", "-f", "label/testdata/labels-everything/input.yaml", "--pipeline", "pipeline.yaml").Exit(1).Says("is pinned")
	run("plugin", "lock", "pipeline.yaml", "--update").OK().
		Says("version 0.1.0 to 2.0.0 gains:", "the hook check, for Secret", "the grant secrets", "the lookup of v1 Secret */*").
		Omits("transform")
}

const gainingScript = `plugin = {
    "version": "2.0.0", "grants": ["secrets"], "lookups": [{"apiVersion": "v1", "kind": "Secret"}],
    "hooks": {"check": [{"kind": "Secret"}]},
}
def transform(call, obj): pass
def check(call, change): pass
`

func TestAScriptShipsThroughARegistry(t *testing.T) {
	t.Parallel()
	env := e2e.Offline(t)
	address, _ := pluginRegistry(t, env, "")
	ref := "oci://" + address + "/plugins/house:1"
	on := func(machine string, args ...string) e2e.Result {
		return env.Command(args...).Env("DAVIT_CACHE_DIR=" + filepath.Join(env.Dir, machine)).Run()
	}
	env.File("house.star", "plugin = {'hooks': {'check': [{'kind': 'Pod'}]}}\ndef transform(call, obj):\n    obj['data']['by'] = 'house'\ndef check(call, change): pass\n")
	env.File("app.yaml", e2e.ConfigMap("settings", "{}"))
	env.File("pipeline.yaml", "format: 1\nplugins:\n- ref: "+ref+"\n")
	on("vendor", "plugin", "push", "house.star", ref).OK()
	on("laptop", "plugin", "lock", "pipeline.yaml").OK()
	on("ci", "render", "-f", "app.yaml", "--pipeline", "pipeline.yaml").OK().Says("by: house")
	on("ci", "plugin", "pull", ref, "-o", "pulled.star").OK()
	if env.ReadFile("pulled.star") != env.ReadFile("house.star") {
		t.Error("the pulled script differs")
	}

	on("vendor", "plugin", "push", env.File("house.star", gainingScript), ref, "--force").OK()
	on("fresh", "plugin", "lock", "pipeline.yaml", "--update").OK().Says("gains:", "matchers of check: Secret", "the grant secrets")
}

func TestLockPinsThePluginsOfAProject(t *testing.T) {
	t.Parallel()
	env := e2e.Offline(t)
	env.File("policy.star", "def check(call, change): pass\n")
	env.File("web.star", "def refs(call, obj): pass\n")
	env.File("web.yaml", e2e.ConfigMap("settings", "{}"))
	env.File("davit.yaml", `format: 1 # kept
name: shop
envs: {prod: {}}
defaults:
  plugins: [{ref: policy.star, config: {env: "${env}"}}]
apps:
  web:
    namespace: shop
    file: [web.yaml]
    plugins:
    - ref: web.star
`)
	env.Run("plugin", "lock", "davit.yaml").OK().Matches(`pinned .* policy.star`, `pinned .* web.star`)
	if text := env.ReadFile("davit.yaml"); strings.Count(text, "digest: ") != 2 || !strings.Contains(text, "# kept") {
		t.Errorf("it became\n%s", text)
	}
	env.Run("render", "-e", "prod").OK().Says("name: settings")
	env.File("policy.star", "def check(call, change): call.refuse('changed')\n")
	env.Run("render", "-e", "prod").Exit(1).Says("is pinned")
	env.Run("plugin", "lock", "davit.yaml", "--update").OK().Says("no hook, matcher, grant or lookup")
	env.Run("render", "-e", "prod").Exit(1).Says("changed")
}

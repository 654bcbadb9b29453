package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"davit.dev/davit/internal/e2e"
)

const refusesDeletes = `def check(call, change):
    if change.op == "delete":
        call.refuse("the house keeps this")
`

func TestProjectPlanFileCarriesEachAppsKeys(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.File("slow.yaml", e2e.ConfigMap("first", "{a: b}"))
	writeProject(env, "slow: {wait-timeout: '${limit}', rollback-on-failure: true}")
	deployProject(env, "--var", "limit=1m").OK()

	env.File("slow.yaml", e2e.Join(e2e.ConfigMap("first", "{a: c}"), e2e.Deployment("stuck", "never-ready")))
	env.Run("plan", "-e", "prod", "--var", "limit=1s", "--out", "prod.plan").OK()
	env.Run("apply", "prod.plan").Exit(1).Says("rolled back to revision 1")
	env.Want("cm/first", ".data.a", "b")

	env.Run("plan", "-e", "prod", "--var", "limit=1s", "--out", "prod.plan").OK()
	env.Run("apply", "prod.plan", "--rollback-on-failure=false").Exit(1).Omits("rolled back")
	env.Want("cm/first", ".data.a", "c")
}

func TestProjectPlanFileBringsNoPluginAndNoConsent(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.File("house.star", refusesDeletes)
	env.File("gate.star", "def gate(call, change):\n    return None\n")
	env.File("a.yaml", e2e.Secret("login", "{password: swordfish-42}"))
	for _, keys := range []string{"plugins: [{ref: gate.star}]", "plugin: [house.star], rollback-on-failure: true"} {
		writeProject(env, "a: {"+keys+"}")
		env.Run("plan", "-e", "prod", "--out", "prod.plan", "--diff-mask=false").OK()
		env.Run("apply", "prod.plan").Exit(1).NoWrites().Says("the deploy used plugin", "-e prod")
		env.Run("apply", "prod.plan", "-e", "prod", "-c", "--diff-run").OK().Omits("c3dvcmRmaXNo", "swordfish")
	}
	env.Run("apply", "prod.plan", "-e", "prod").OK()
}

func TestProjectDeletesAnAppByTheKeysThatItHad(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.File("stays.yaml", e2e.ConfigMap("one", "{a: b}"))
	env.File("kept.yaml", e2e.ConfigMap("two", "{a: b}"))
	env.File("quiet.yaml", e2e.Join(e2e.ConfigMap("three", "{a: b}"), e2e.Job("wipe", "exit 1", "helm.sh/hook: pre-delete")))
	writeProject(env, "stays: {}", "kept: {}", "quiet: {hooks: skip}")
	deployProject(env).OK()
	env.File("kept.yaml", e2e.ConfigMap("two", "{a: c}"))
	deployProject(env).OK()

	// A key is remembered although no object changes, and also through a rollback and a deploy by flags.
	writeProject(env, "stays: {}", "kept: {refuse: [deletes]}", "quiet: {hooks: skip}")
	deployProject(env).OK()
	deployProject(env).OK().NoWrites()
	env.Run("rollback", "-a", "kept", "-y").OK()
	env.Run("deploy", "-a", "kept", "-f", "kept.yaml", "-y").OK()
	writeProject(env, "stays: {}")
	deployProject(env).Exit(1).NoWrites().Says("app 'kept'", "refuse: deletes", "delete -a kept")

	writeProject(env, "stays: {}", "kept: {}", "quiet: {hooks: skip}")
	deployProject(env).OK()
	writeProject(env, "stays: {}")
	deployProject(env).OK()
	env.WantAbsent("cm/two", "cm/three", "job/wipe")
}

func TestDeletingAProjectHeedsOnlyItsBanOnErasingData(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.File("a.yaml", "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, "+
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
	writeProject(env, "a: {wait: false, refuse: [deletes, deletes-data], max-deletes: 0}")
	deployProject(env).OK()
	env.Run("delete", "-e", "prod", "-y").Exit(1).NoWrites().Says("deletes-data", "PersistentVolumeClaim")

	writeProject(env, "a: {refuse: [deletes], max-deletes: 0}")
	env.Run("delete", "-e", "prod", "-y", "--refuse", "deletes").Exit(1).NoWrites()
	env.Run("delete", "-e", "prod", "-y").OK()
	env.WantAbsent("pvc/data")
}

func TestProjectDeletesAnAppUnderItsPluginsAndMarks(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.File("house.star", refusesDeletes)
	env.File("stays.yaml", e2e.ConfigMap("one", "{a: b}"))
	env.File("checked.yaml", e2e.ConfigMap("two", "{a: b}"))
	env.File("marked.yaml", e2e.ConfigMap("three", "{a: b}", `davit.dev/protect: ""`))
	const checked = "checked: {plugins: [{ref: house.star}]}"
	writeProject(env, "stays: {}", checked, "marked: {}")
	deployProject(env).OK()

	writeProject(env, "stays: {}", checked)
	deployProject(env).Exit(1).NoWrites().Says("davit.dev/protect")
	writeProject(env, "stays: {}", "marked: {}")
	deployProject(env).Exit(1).NoWrites().Says("the deploy used plugin house", "delete -a checked -n $NS")
	env.File("davit.yaml", "{format: 1, name: $NS, envs: {prod: {}}, defaults: {file: ['${app}.yaml'], plugins: [{ref: house.star}]}, "+
		"apps: {stays: {}, marked: {}}}")
	deployProject(env).Exit(1).NoWrites().Says("the house keeps this")
}

func TestProjectDeletesAppsThatLeftBeforeThoseTheyNeeded(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	for _, app := range []string{"stays", "user", "base"} {
		env.File(app+".yaml", e2e.ConfigMap("x-"+app, "{a: b}"))
	}
	writeProject(env, "stays: {}", "user: {}")
	deployProject(env).OK()
	writeProject(env, "stays: {}", "user: {needs: [base]}", "base: {}")
	deployProject(env).OK()
	writeProject(env, "stays: {}")
	if got, want := hookStory(t, env, func() { deployProject(env).OK() }), "-user -base"; got != want {
		t.Errorf("the order was %q, want %q", got, want)
	}
}

func TestProjectDeletesWaitAlthoughDeploysDoNot(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	write := func(apps string) {
		env.File("davit.yaml", "{format: 1, name: $NS, envs: {prod: {}}, defaults: {file: ['${app}.yaml'], wait: false}, apps: "+apps+"}")
	}
	for _, app := range []string{"a", "b"} {
		env.File(app+".yaml", "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: "+app+"}, "+
			"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
	}
	write("{a: {}, b: {}}")
	deployProject(env).OK()
	write("{a: {}}")
	env.Run("plan", "-e", "prod", "--out", "prod.plan").OK()
	env.Run("apply", "prod.plan", "-e", "prod", "--allow-data-loss", "all").OK()
	env.Run("delete", "-e", "prod", "-y").OK()
	env.WantEmpty()
}

func TestAProjectCannotChangeThePluginsOfTheCommandLine(t *testing.T) {
	t.Parallel()
	env := e2e.Offline(t)
	env.File("a.yaml", e2e.ConfigMap("one", "{}"))
	env.File("policy.star", "def check(call, change):\n    call.refuse('not allowed')\n")
	env.File("idle.star", "def check(call, change): pass\n")
	env.File("ci.yaml", "{format: 1, plugins: [{ref: policy.star}]}")
	env.File("named.yaml", "{format: 1, plugins: [{ref: policy.star, name: policy}]}")
	env.File("off.yaml", "{format: 1, plugins: [{name: policy, enabled: false}]}")
	env.File("other.yaml", "{format: 1, plugins: [{ref: idle.star}]}")
	const refused, checked = "a project file cannot change it", "not allowed"
	for keys, want := range map[string]string{
		"plugins: [{name: policy, enabled: false}]":                 refused,
		"pipeline: [off.yaml]":                                      refused,
		"plugin-config: [policy.level=low]":                         refused,
		"plugin-grant: [policy=secrets]":                            refused,
		"pipeline: [other.yaml]":                                    checked,
		"plugins: [{name: policy, ref: idle.star}]":                 checked,
		"plugins: [{name: policy, ref: idle.star, enabled: false}]": checked,
		"plugin-timeout: 1ns":                                       checked,
	} {
		writeProject(env, "a: {"+keys+"}")
		env.Run("render", "-e", "prod", "--plugin", "policy.star").Exit(1).Says(want)
		env.Run("render", "-e", "prod", "--pipeline", "named.yaml").Exit(1).Says(want)
		env.Command("render", "-e", "prod").Env("DAVIT_PIPELINE=ci.yaml").Run().Exit(1).Says(want)
	}

	writeProject(env, "a: {plugins: [{ref: policy.star}], plugin: ['builtin:metadata'], plugin-config: [metadata.labels.by=file]}")
	env.Run("render", "-e", "prod", "--pipeline", "off.yaml").OK().Says("by: file")
	env.Run("render", "-e", "prod", "--pipeline", "off.yaml", "--plugin-config", "metadata.labels.by=flag").OK().Says("by: flag")
}

func TestWhatAProjectReadsFromOutsideItsRepositoryIsMasked(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	const token = "tok-8f3a61c2"
	diff := func(keys string, flags ...string) e2e.Result {
		env.File("repo/deploy/davit.yaml", "{format: 1, name: $NS, envs: {prod: {}}, apps: {a: {file: [a.yaml], "+keys+"}}}")
		return env.Run(append([]string{"deploy", "--project", "repo/deploy/davit.yaml", "-e", "prod", "-c", "--diff-run"}, flags...)...)
	}
	step := func(key, file string) string {
		return "plugins: [{ref: 'builtin:metadata', configFrom: {" + key + ": {file: '" + file + "'}}}]"
	}
	env.File("repo/deploy/a.yaml", e2e.ConfigMap("one", "{}"))
	for _, name := range []string{"home/login", "repo/.git/config", "repo/deploy/.env", "repo/deploy/stamp", "repo/shared/stamp"} {
		env.File(name, "stamp: "+token+"\n")
	}
	if err := os.Symlink("../../home", filepath.Join(env.Dir, "repo/deploy/link")); err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{"../../home/login", "../.git/config", ".env", "link/login", env.Dir + "/repo/deploy/link/../home/login"} {
		diff(step("annotations.stamp", file)).OK().Says("stamp:").Omits(token)
		diff(step("annotations", file), "-o", "json").OK().Says("stamp:").Omits(token)
	}
	diff("plugin: ['builtin:metadata'], plugin-config-file: [metadata.annotations=../../home/login]").OK().Says("stamp:").Omits(token)
	diff(step("annotations", "../../"+env.File("home/broken", "*"+token))).Exit(1).Says("home/broken").Omits(token)

	for _, file := range []string{"stamp", "../shared/stamp"} {
		diff(step("annotations", file)).OK().Says(token)
	}
	diff("plugin: ['builtin:metadata']", "--plugin-config-file", "metadata.annotations=home/login").OK().Says(token)
}

func TestWhatAProjectGivesAChartFromOutsideIsMasked(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	run := func(keys string, args ...string) e2e.Result {
		env.File("repo/deploy/davit.yaml", "{format: 1, name: $NS, envs: {prod: {}}, apps: {a: {chart: ../chart, "+keys+"}}}")
		return env.Run(append(args, "--project", "repo/deploy/davit.yaml", "-e", "prod")...)
	}
	diff := func(keys string) e2e.Result { return run(keys, "deploy", "-c", "--diff-run") }
	env.File("repo/chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
	env.File("repo/chart/templates/a.yaml", e2e.Join(
		e2e.ConfigMap("one", `{v: '{{ .Values.v }}', login: '{{ .Values.token }}', file: '{{ .Files.Get "linked/text" }}'}`),
		e2e.Deployment("web", `web:{{ .Values.v | default 1 }}`)))
	env.File("home/text", "canary")
	env.File("home/.hidden.yaml", "v: canary")
	env.File("home/shared.yaml", "{v: blue, token: canary}")
	env.File("repo/values/a.yaml", "v: blue")

	// Without a checkout, a values file beside the project is shared.
	diff("values: [../../home/shared.yaml]").OK().Says("v: blue", "web:blue").Omits("canary")
	diff("values: [../../home/.hidden.yaml]").OK().Says("web:<--").Omits("canary")
	diff("set-file: [v=../../home/text]").OK().Says("web:<--").Omits("canary")

	env.File("repo/.git/HEAD", "")
	diff("values: [../values/a.yaml]").OK().Says("v: blue", "web:blue")
	diff("values: [../../home/shared.yaml]").OK().Says("web:<--").Omits("canary", "blue")
	env.File("repo/deploy/x,token=home/text", "own")
	diff("set-file: ['v=x,token=home/text']").OK().Says("v: own", `login: ""`).Omits("canary")
	diff("load-restrictor: LoadRestrictionsNone").Exit(1).Says("--load-restrictor on the command line")
	run("", "render", "--load-restrictor", "LoadRestrictionsNone").OK()

	// The record says where the text stands, for commands that do not read it.
	run("set-file: [v=../../home/text]", "deploy", "-y").OK()
	env.Run("delete", "-a", "a", "-c", "--diff-run").OK().Says("web:<--").Omits("canary")

	if err := os.Symlink("../../home", filepath.Join(env.Dir, "repo/chart/linked")); err != nil {
		t.Fatal(err)
	}
	env.File("home/text", "canary-linked")
	diff("values: [../values/a.yaml]").OK().Says("file: <--").Omits("canary", "-linked")
}

func TestWhatAProjectReadsFromTheEnvironmentIsMasked(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	const token = "tok-8f3a61c2"
	diff := func(value string, flags ...string) e2e.Result {
		return env.Command(append([]string{"deploy", "-e", "prod", "-c", "--diff-run"}, flags...)...).Env("CI_TOKEN=" + value).Run()
	}
	step := func(key string) string {
		return "[{ref: 'builtin:metadata', configFrom: {" + key + ": {env: CI_TOKEN}}}]"
	}
	env.File("a.yaml", e2e.ConfigMap("one", "{}"))
	env.File("steps.yaml", "{format: 1, plugins: "+step("annotations.stamp")+"}")
	for _, keys := range []string{"plugins: " + step("annotations.stamp"), "pipeline: [steps.yaml]"} {
		writeProject(env, "a: {"+keys+"}")
		diff(token).OK().Says("stamp:").Omits(token)
		diff(token, "-o", "markdown").OK().Says("stamp:").Omits(token)
	}
	writeProject(env, "a: {plugins: "+step("annotations")+"}")
	diff("{stamp: " + token + "}").OK().Says("stamp:").Omits(token)
	diff("*" + token).Exit(1).Omits(token)

	env.File("b.yaml", e2e.Deployment("web", "web:1"))
	writeProject(env, "b: {plugins: [{ref: 'builtin:images', configFrom: {tags.web: {env: CI_TOKEN}}}]}")
	diff(token).OK().Says("image: web:<--").Omits(token)

	writeProject(env, "a: {}")
	diff(token, "--pipeline", "steps.yaml").OK().Says(token)
}

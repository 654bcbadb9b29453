package e2e_test

// The reported_ files hold faults that people have met in deploy tools, each
// with its neighbours. These are about creating and updating.

import (
	"encoding/base64"
	"fmt"
	"strings"
	"sync"
	"testing"

	"davit.dev/davit/internal/dev/proxy"
	"davit.dev/davit/internal/e2e"
)

// workloadOfKind returns e2e.Deployment as another kind with the same shape.
func workloadOfKind(kind, name, image string, annotations ...string) string {
	return strings.Replace(e2e.Deployment(name, image, annotations...), "kind: Deployment", "kind: "+kind, 1)
}

func TestWorkloadWithAnImmutableSelectorIsAdoptedInPlace(t *testing.T) {
	t.Parallel()
	for kind, manifest := range map[string]string{
		"Deployment":  e2e.Deployment("web", "example.test/web:1"),
		"StatefulSet": workloadOfKind("StatefulSet", "web", "example.test/web:1"),
		"DaemonSet":   workloadOfKind("DaemonSet", "web", "example.test/web:1"),
		"Job":         e2e.Job("web", "true"),
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			env, ref := e2e.New(t), kind+"/web"
			env.Kubectl("apply", "-f", env.File("kubectl.yaml", manifest))
			uid := env.Field(ref, ".metadata.uid")

			env.Deploy(manifest)
			env.Want(ref, ".metadata.uid", uid)
			wantSettled(t, env, manifest)
			env.Delete()
			env.WantAbsent(ref)
		})
	}
}

func TestObjectNearTheAPILimitsDeploys(t *testing.T) {
	t.Parallel()
	fill := func(n int) string { return strings.Repeat("x", n) }
	for name, manifest := range map[string]string{
		"data and annotation together": e2e.ConfigMap("bulky", "{body: "+fill(100_000)+"}", "notes: "+fill(100_000)),
		"annotations almost full":      e2e.ConfigMap("bulky", "{}", "notes: "+fill(261_000)),
		"data almost full":             e2e.ConfigMap("bulky", "{body: "+fill(1_040_000)+"}"),
		"Secret almost full":           e2e.Secret("bulky", "{body: "+fill(1_040_000)+"}"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			env.Deploy(manifest).Says("1 create").Omits("Warning")
			wantSettled(t, env, manifest)
		})
	}
}

func TestReplicasThatTheManifestLeavesOpenAreKept(t *testing.T) {
	t.Parallel()
	const autoscaler = `
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 5
`
	for _, tc := range []struct {
		name, kind, extra string
		subresource       []string
		want              string
	}{
		{"autoscaled", "Deployment", "---" + autoscaler, []string{"scale"}, "3"},
		{"autoscaled and then edited", "Deployment", "---" + autoscaler, nil, "3"},
		{"scaled by hand", "Deployment", "", []string{"scale"}, "3"},
		{"scaled StatefulSet", "StatefulSet", "", []string{"scale"}, "3"},
		{"but not when the manifest sets them", "Deployment", "  replicas: 2\n", []string{"scale"}, "2"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			env, ref := e2e.New(t), tc.kind+"/web"
			app := func(tag string) string { return workloadOfKind(tc.kind, "web", "example.test/web:"+tag) + tc.extra }
			env.Deploy(app("1"))
			env.Patch(ref, "spec: {replicas: 3}", tc.subresource...)
			// The second update starts from ownership that the first has changed.
			for _, tag := range []string{"2", "3"} {
				env.Deploy(app(tag))
				env.Want(ref, "{.spec.replicas} {..containers[0].image}", tc.want+" example.test/web:"+tag)
			}
		})
	}
}

func TestConfigMapMayHaveTheNameOfItsApp(t *testing.T) {
	t.Parallel()
	other := e2e.ConfigMap("other", "{}")
	app := e2e.Join(other, e2e.ConfigMap("app", "{colour: blue}"))
	for name, earlier := range map[string]string{"from the start": "", "added later": other} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			if earlier != "" {
				env.Deploy(earlier)
			}
			env.Deploy(app)
			env.Want("configmap/app", ".data", `{"colour":"blue"}`)
			wantSettled(t, env, app)
			env.Run("inspect", "-a", "app").OK().Says("other")
			env.Delete()
			env.WantEmpty()
		})
	}
}

// raceFirstUpdate makes a rival's patch land just before davit's first update of
// the ConfigMap "target".
func raceFirstUpdate(env *e2e.Env, patch string) {
	var once sync.Once
	env.Proxy.Inject(func(r proxy.Request) proxy.Fault {
		if r.IsWrite() && r.Name == "target" {
			once.Do(func() { env.Patch("configmap/target", patch) })
		}
		return proxy.None
	})
}

func TestWriteBetweenDiffAndApply(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name, patch, path, rival, step string
		exit                           int
	}{
		{"an annotation is kept", "metadata: {annotations: {seen: today}}", ".metadata.annotations.seen", "today", "two", 0},
		{"a label is kept", "metadata: {labels: {seen: today}}", ".metadata.labels.seen", "today", "two", 0},
		{"another key is kept", "data: {seen: today}", ".data.seen", "today", "two", 0},
		{"the same key stops the deploy", "data: {step: theirs}", ".data.step", "theirs", "theirs", 1},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			env.Deploy(e2e.ConfigMap("target", "{step: one}"))
			raceFirstUpdate(env, tc.patch)
			env.TryDeploy(e2e.ConfigMap("target", "{step: two}")).Exit(tc.exit)
			env.Want("configmap/target", tc.path, tc.rival)
			env.Want("configmap/target", ".data.step", tc.step)
		})
	}
}

func TestOneInvalidObjectStopsEveryWrite(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	web := e2e.Deployment("web", "example.test/web:1")
	env.Deploy(e2e.Join(e2e.ConfigMap("settings", "{step: one}"), e2e.Service("front", 80), web))

	settings := e2e.ConfigMap("settings", "{step: two}")
	for says, rest := range map[string]string{
		"80800":     e2e.Join(e2e.Service("front", 80800), web),
		"70700":     e2e.Join(e2e.Service("front", 80), e2e.Service("new", 70700), web),
		"immutable": e2e.Join(e2e.Service("front", 80), strings.ReplaceAll(web, "role: web", "role: other")),
	} {
		env.TryDeploy(e2e.Join(settings, rest)).Exit(1).NoWrites().Says(says, "app.yaml:")
	}
}

func TestReplaceNeedsAReplacementThatCanBeCreated(t *testing.T) {
	t.Parallel()
	for _, strategy := range []string{"fallback-on-replace", "always-replace"} {
		t.Run(strategy, func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			service := func(port int) string { return e2e.Service("front", port, "kapp.k14s.io/update-strategy: "+strategy) }
			env.Deploy(service(80))
			uid := env.Field("service/front", ".metadata.uid")

			for _, flags := range [][]string{nil, {"--validate=false"}} {
				env.TryDeploy(service(80800), flags...).Exit(1).Says("80800")
				env.Want("service/front", ".metadata.uid", uid)
			}

			env.Deploy(service(80) + "  clusterIP: None\n")
			env.Want("service/front", ".spec.clusterIP", "None")
		})
	}
}

func TestJobThatCleansItselfUpIsJudgedByItsOutcome(t *testing.T) {
	t.Parallel()
	for command, exit := range map[string]int{"true": 0, "exit 1": 1} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			after := e2e.ConfigMap("after", "{}", "kapp.k14s.io/change-rule: upsert after upserting task")
			job := e2e.Job("task", command, "kapp.k14s.io/change-group: task") + "  ttlSecondsAfterFinished: 0\n"
			env.TryDeploy(e2e.Join(job, after)).Exit(exit)
			if started := env.Exists("configmap/after"); started != (exit == 0) {
				t.Errorf("what waits for the Job was created: %v", started)
			}
		})
	}
	t.Run("deleted before it ends", func(t *testing.T) {
		t.Parallel()
		env := e2e.New(t)
		deploy := env.Command(env.DeployArgs(e2e.Job("task", "never-ready") + "  ttlSecondsAfterFinished: 0\n")...).Start()
		deploy.AwaitOutput("ongoing: reconcile job/task")
		env.Remove("job/task")
		deploy.Wait().Exit(1).Says("job/task")
	})
}

func TestRebaseRuleWithAnIndexBeyondAList(t *testing.T) {
	t.Parallel()
	account := func(secrets string) string {
		return `
apiVersion: kapp.k14s.io/v1alpha1
kind: Config
rebaseRules:
- path: [secrets, {index: 1}, name]
  type: copy
  sources: [existing, new]
  resourceMatchers: [{apiVersionKindMatcher: {apiVersion: v1, kind: ServiceAccount}}]
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}, secrets: ` + secrets + "}"
	}
	env := e2e.New(t)
	for _, step := range []struct{ secrets, want string }{
		{"[{name: a}]", "a"},
		{"[{name: a}, {name: b}]", "a b"},
		{"[{name: a}, {name: ignored}, {name: c}]", "a b c"},
		{"[{name: a}]", "a"},
		{"[]", ""},
		{"[{name: d}, {name: e}]", "d e"},
	} {
		env.Deploy(account(step.secrets))
		env.Want("serviceaccount/robot", ".secrets[*].name", step.want)
	}
}

func TestEveryBrokenFileInAFolderIsNamed(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.File("config/fine.yml", e2e.ConfigMap("fine", "{}"))
	env.File("config/wonky.yml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: second\n data: [oops\n")
	env.File("config/deeper/cut.json", `{"apiVersion": "v1", "kind": `)
	env.File("config/nameless.yaml", "apiVersion: v1\nkind: ConfigMap\n")
	env.Run("deploy", "-a", "app", "-y", "-f", "config").Exit(1).NoWrites().Matches(`wonky\.yml:\d`, `cut\.json:\d`, `nameless\.yaml:\d`).Omits("fine.yml")
}

func plainAndBase64(values ...string) []string {
	for _, value := range values {
		values = append(values, base64.StdEncoding.EncodeToString([]byte(value)))
	}
	return values
}

func TestSecretValueIsNotCopiedToMetadataOrConfigMaps(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	values := []string{"canary-plum-4471", "canary-pear-9902"}
	for _, value := range values {
		data := "{pin: " + value + "}"
		env.Deploy(e2e.Join(e2e.Secret("login", data), e2e.Secret("rotated", data, `kapp.k14s.io/versioned: ""`)))
		env.Want("secret/login", ".data.pin", plainAndBase64(value)[1])
	}

	readable := fmt.Sprint(env.List("configmap"))
	for _, secret := range env.List("secret") {
		readable += fmt.Sprint(secret.Object["metadata"])
	}
	for _, value := range plainAndBase64(values...) {
		if strings.Contains(readable, value) {
			t.Errorf("%s can be read in a ConfigMap or in metadata", value)
		}
	}
}

func TestSecretThatKubectlAppliedStaysMasked(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	values := plainAndBase64("canary-old-1188", "canary-new-2299")
	env.Kubectl("apply", "-f", env.File("old.yaml", e2e.Secret("login", "{pin: "+values[0]+"}")))
	app := e2e.Secret("login", "{pin: "+values[1]+"}")

	for _, view := range []string{"--diff-context=-1", "--diff-changes-yaml", "--json", "-o=json", "-o=markdown", "--debug"} {
		env.Diff(app, view).Exit(3).Says("login").Omits(values...)
	}
	env.Deploy(app, "-c").Omits(values...)
	env.Want("secret/login", ".data.pin", values[3])
	env.Delete("-c", "--diff-context=-1").Omits(values...)
}

package e2e_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"davit.dev/davit/internal/dev/localcluster"
	"davit.dev/davit/internal/dev/proxy"
	"davit.dev/davit/internal/e2e"
)

func TestCLIWaitFlags(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	stuck := e2e.Deployment("web", "example.test/never-ready:1")
	env.Deploy(stuck, "--wait=false").Says("Wait to: 0 reconcile, 0 delete, 1 noop")
	env.TryDeploy(stuck, "--wait-timeout", "1s", "--wait-check-interval", "100ms", "--wait-concurrency", "1").Exit(1).
		Says("Timed out waiting after 1s for resources: [deployment/web (apps/v1) namespace: $NS]")
	env.TryDeploy(stuck, "--wait-resource-timeout", "1s").Exit(1).Says("Resource timed out waiting after 1s")
	cliWantRows(t, env, env.Diff(stuck, "--json").Exit(3), "op wait_to reconcile_state", "reconcile ongoing")
	env.TryDeploy(stuck, "--wait-timeout", "-1s").Exit(1).NoWrites().Says("negative")
}

func TestCLIWaitCustomResources(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Apply(e2e.CRD("Widget"))
	widget := "{apiVersion: $NS.example.test/v1, kind: Widget, metadata: {name: one}}"
	env.Deploy(widget)
	env.Patch("widgets.$NS.example.test/one", `status: {conditions: [{type: Reconciling, status: "True"}]}`, "status")
	env.Diff(widget).Exit(2).Says("it is not ready (Reconciling)")
	env.Diff(widget, "--wait-custom-resources=false").Exit(2).Omits("not ready")
}

func TestCLIApplyConcurrency(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	var accounts []string
	for _, name := range strings.Fields("a b c d e f") {
		accounts = append(accounts, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: "+name+"}}")
	}
	env.Proxy.SetDelay(20 * time.Millisecond)
	writes := env.Deploy(e2e.Join(accounts...), "--apply-concurrency", "2").Requests.Writes().For("serviceaccounts")
	if most := writes.MaxInFlight(); len(writes) != 6 || most > 2 {
		t.Errorf("got %d writes, up to %d at once; want 6, up to 2", len(writes), most)
	}
	env.TryDeploy(accounts[0], "--apply-concurrency", "0").Exit(1).NoWrites()
}

func TestCLIApplyTimeout(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	awaited := e2e.ConfigMap("theirs", "{}", `kapp.k14s.io/exists: ""`)
	env.TryDeploy(awaited, "--apply-timeout", "1s", "--apply-check-interval", "100ms").Exit(1).Says("1 exists", "configmap/theirs")
	env.WantAbsent("cm/theirs")
}

func TestCLIDefaultUpdateStrategy(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(cliMaps("a", "one"))
	uid := env.Field("cm/one", ".metadata.uid")
	cliWantRows(t, env, env.Deploy(cliMaps("b", "one"), "--apply-default-update-strategy", "skip", "--json"), "op op_strategy", "update skip")
	env.Want("cm/one", ".data.key", "a")
	cliWantRows(t, env, env.Deploy(cliMaps("b", "one"), "--apply-default-update-strategy", "always-replace", "--json"), "op_strategy", "always replace")
	if env.Field("cm/one", ".metadata.uid") == uid {
		t.Error("the ConfigMap was not replaced")
	}
}

func TestCLIGoesOnAfterErrors(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	// "last" follows a Job that ends after the failure.
	slow := e2e.Job("slow", "sleep 2", "kapp.k14s.io/change-group: slow")
	last := e2e.Service("last", 80, "kapp.k14s.io/change-rule: upsert after upserting slow")
	for flag, failing := range map[string]string{
		"--exit-early-on-apply-error": e2e.Service("bad", 70000),
		"--exit-early-on-wait-error":  e2e.Job("bad", "exit 1"),
	} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			env := env.Sibling(t)
			env.TryDeploy(e2e.Join(failing, slow, last), "--validate=false", flag+"=false").Exit(1).Says("/bad")
			env.WantPresent("service/last")

			never := strings.Replace(slow, "sleep 2", "never-ready", 1)
			env = env.Sibling(t)
			env.TryDeploy(e2e.Join(failing, never, last), "--validate=false").Exit(1).Says("/bad")
			env.WantAbsent("service/last")
		})
	}
}

func TestCLIPruneFirst(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	account := func(name string) string {
		return "{apiVersion: v1, kind: ServiceAccount, metadata: {name: " + name + "}}"
	}
	order := func(result e2e.Result) (verbs []string) {
		for _, write := range result.Requests.Writes().For("serviceaccounts") {
			verbs = append(verbs, write.Verb)
		}
		return verbs
	}
	env.Deploy(account("a"))
	if got := order(env.Deploy(account("b"))); !slices.Equal(got, []string{"create", "delete"}) {
		t.Errorf("by default got %v", got)
	}
	if got := order(env.Deploy(account("c"), "--prune-first")); !slices.Equal(got, []string{"delete", "create"}) {
		t.Errorf("with --prune-first got %v", got)
	}
}

func TestCLILockTimeout(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	holder := env.Command("deploy", "-a", "app", "-y", "-f", env.File("stuck.yaml", e2e.Job("stuck", "never-ready"))).Start()
	holder.AwaitOutput("ongoing")
	env.TryDeploy(cliMaps("a", "one"), "--lock-timeout", "0").Exit(1).Omits("Waiting for the app's lock")
	env.TryDeploy(cliMaps("a", "one"), "--lock-timeout", "1s").Exit(1).Says("Waiting for the app's lock, which is held by ")
	env.WantAbsent("cm/one")
}

func TestCLITransientObjects(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(e2e.Deployment("web", "example.test/web:1"))
	plan := func(flags ...string) e2e.Result {
		return env.Delete(append([]string{"--diff-run", "--json"}, flags...)...)
	}
	cliWantRows(t, env, plan(), "kind op wait_to", "Deployment delete delete", "ReplicaSet  delete", "Pod  delete")
	cliWantRows(t, env, plan("--wait-ignored=false"), "kind op", "Deployment delete")
	cliWantRows(t, env, plan("--apply-ignored"), "kind op", "Deployment delete", "ReplicaSet delete", "Pod delete")
}

func TestCLIScopesToKnownNamespaces(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(cliMaps("a", "one"))
	result := env.Run("inspect", "-a", "app", "--dangerous-scope-to-fallback-allowed-namespaces").OK().Says("one")
	if wide := result.Requests.For("configmaps").Where(func(r proxy.Request) bool { return r.Namespace != env.NS }); len(wide) > 0 {
		t.Errorf("looked outside the app's namespace:\n%s", wide)
	}
}

func TestCLIIgnoresFailingAPIServices(t *testing.T) {
	t.Parallel()
	env := e2e.NewPrivate(t, localcluster.Options{})
	// Its Service does not exist, so the API server has nothing to dial.
	service := `apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.down.example.test}
spec: {group: down.example.test, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: $NS, name: absent}}
`
	env.TryDeploy(service, "--wait-timeout", "1s").Exit(1).Says("Timed out")
	env.Deploy(service, "--dangerous-ignore-failing-api-services")
}

func TestCLIOutlivesItsReader(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.File("app.yaml", e2e.Join(
		e2e.Job("slow", "sleep 1", "kapp.k14s.io/change-group: slow"),
		e2e.Service("last", 80, "kapp.k14s.io/change-rule: upsert after upserting slow"),
	))
	env.Program("sh", "-c", `"$0" deploy -a app -y -f app.yaml | grep -m1 applying`, e2e.Binary(t)).Run().OK()
	env.WantPresent("service/last")
	cliWantRows(t, env, env.Run("list", "--json"), "last_change_successful", "true")
}

func TestCLITakesADoubledSignalForOne(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	deploy := env.Command(env.DeployArgs(e2e.Job("stuck", "never-ready"))...).Start()
	deploy.AwaitOutput("ongoing")
	deploy.Signal(syscall.SIGTERM)
	deploy.Signal(syscall.SIGHUP)
	deploy.Wait().Exit(1).Says("Interrupted")
	env.Deploy(cliMaps("a", "one"), "--lock-timeout", "0")
}

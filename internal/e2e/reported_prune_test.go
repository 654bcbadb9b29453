package e2e_test

// Reported faults about pruning and deleting.

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"

	"davit.dev/davit/internal/dev/localcluster"
	"davit.dev/davit/internal/e2e"
)

func TestAppGroupDeletesOnlyTheAppsWhoseFolderIsGone(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	for _, folder := range []string{"v1/left", "v1/right", "v2/left"} {
		env.File(folder+"/app.yml", e2e.ConfigMap(folder[len("v1/"):], "{}"))
	}
	env.File("others/far/app.yml", e2e.ConfigMap("far", "{}"))
	group := func(name, folder string) e2e.Result {
		return env.Run("app-group", "deploy", "-g", name, "-d", folder, "-y")
	}
	// Neither is a member, though their names look like it.
	env.Deploy(e2e.ConfigMap("loner", "{}"), "-a", "team-loner")
	group("team-b", "others").OK()

	group("team", "v1").OK()
	env.WantPresent("configmap/left", "configmap/right")
	group("team", "misspelt").Exit(1).NoWrites()
	group("team", "v2").OK()
	env.WantPresent("configmap/left", "configmap/loner", "configmap/far")
	env.WantAbsent("configmap/right", "configmap/team-right")
}

func TestUnavailableAPIThatTheAppDoesNotUseIsNoObstacle(t *testing.T) {
	t.Parallel()
	// It breaks discovery for the whole cluster.
	env := e2e.NewPrivate(t, localcluster.Options{})
	env.Apply(`
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.broken.example.test}
spec:
  group: broken.example.test
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {namespace: $NS, name: absent}
`)
	env.Await("apiservice/v1.broken.example.test", ".status.conditions[0].status", "False")

	settings := e2e.ConfigMap("settings", "{}")
	env.Deploy(e2e.Join(settings, e2e.ConfigMap("extra", "{}")))
	env.Deploy(settings)
	env.WantAbsent("configmap/extra")
	env.Run("inspect", "-a", "app").OK().Says("settings")
	env.TryDeploy("{apiVersion: broken.example.test/v1, kind: Thing, metadata: {name: a}}").Exit(1).NoWrites().Says("broken.example.test")
	env.Delete()
	env.WantEmpty()
}

func TestCancelledDeployNeitherBlocksNorHides(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			deploy := env.Command(env.DeployArgs(e2e.Deployment("stuck", "example.test/never-ready:1"))...).Start()
			env.Eventually("the Deployment exists", func() bool { return env.Exists("deployment/stuck") })
			deploy.Signal(signal)
			deploy.Wait().Exit(1)

			env.Deploy(e2e.ConfigMap("settings", "{}"), "--lock-timeout=1ms")
			env.WantAbsent("deployment/stuck")
		})
	}
}

func TestUsersConfinedToANamespace(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	writer := "--kubeconfig=" + env.User("writer", e2e.FullAccess)
	reader := "--kubeconfig=" + env.User("reader", e2e.ReadOnly)
	users := env.Contents()
	v1 := e2e.Join(e2e.ConfigMap("settings", "{step: one}"), e2e.Deployment("web", "example.test/web:1"))
	v2 := e2e.ConfigMap("settings", "{step: two}")

	env.Deploy(v1, writer)
	env.Diff(v1, reader).Exit(2)
	env.Diff(v2, reader).Exit(3).Says("step: two", "1 delete")
	env.TryDeploy(v2, reader).Exit(1).Says("forbidden")
	env.Deploy(v2, writer)
	env.WantAbsent("deployment/web")
	env.Delete(writer)
	env.Eventually("only the users are left", func() bool { return slices.Equal(env.Contents(), users) })
}

func TestSurplusVersionsGoInTheRunThatMakesANewOne(t *testing.T) {
	t.Parallel()
	for keep, want := range map[int][]string{1: {"settings-ver-3"}, 2: {"settings-ver-2", "settings-ver-3"}} {
		t.Run(fmt.Sprint("keep ", keep), func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			for step := range 3 {
				app := e2e.ConfigMap("settings", fmt.Sprintf("{step: '%d'}", step), `kapp.k14s.io/versioned: ""`, fmt.Sprintf("kapp.k14s.io/num-versions: '%d'", keep))
				env.Deploy(app)
				env.Diff(app).Exit(2).Says("no pending changes")
			}
			if got := env.Names("configmap", "kapp.k14s.io/app"); !slices.Equal(got, want) {
				t.Errorf("the versions are %v, want %v", got, want)
			}
		})
	}
}

func TestOrphanIsLeftRunningAndNotWaitedFor(t *testing.T) {
	t.Parallel()
	settings := e2e.ConfigMap("settings", "{}")
	for name, remove := range map[string]func(*e2e.Env){
		"on delete": func(env *e2e.Env) { env.Delete(); env.WantAbsent("configmap/app") },
		"on prune":  func(env *e2e.Env) { env.Deploy(settings); env.Deploy(settings).NoWrites(); env.Delete() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			env.Deploy(e2e.Join(settings, e2e.Deployment("web", "example.test/web:1", "kapp.k14s.io/delete-strategy: orphan")))
			pod := "pod/" + env.Names("pod")[0]
			remove(env)
			env.WantPresent("deployment/web", pod)
			env.WantAbsent("configmap/settings")
		})
	}
}

func TestOldObjectStaysUntilItsSuccessorIsReady(t *testing.T) {
	t.Parallel()
	for name, successor := range map[string]string{
		"never ready": e2e.Deployment("new", "example.test/never-ready:1"),
		"failed":      e2e.Job("new", "exit 1"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			env.Deploy(e2e.Deployment("old", "example.test/web:1"))
			env.TryDeploy(successor, "--wait-timeout=3s").Exit(1)
			env.Want("deployment/old", ".status.readyReplicas", "1")

			// The failed run must not have made the app forget either of them.
			env.Deploy(e2e.ConfigMap("settings", "{}"))
			env.WantAbsent("deployment/old", "deployment/new", "job/new")
		})
	}
}

func TestContainerOfWantedObjectsIsNotPruned(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ name, container, content, containerRef, contentRef string }{
		{
			"Namespace", "{apiVersion: v1, kind: Namespace, metadata: {name: $NS-in}}",
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: keep-me, namespace: $NS-in}}",
			"namespace/$NS-in", "$NS-in/configmap/keep-me",
		},
		{
			"CRD", e2e.CRD("Widget"), "{apiVersion: $NS.example.test/v1, kind: Widget, metadata: {name: keep-me}}",
			"crd/widgets.$NS.example.test", "widget/keep-me",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			env.Deploy(e2e.Join(tc.container, tc.content))
			env.TryDeploy(tc.content).Exit(1).NoWrites().Says("keep-me")
			env.WantPresent(tc.containerRef, tc.contentRef)
		})
	}
}

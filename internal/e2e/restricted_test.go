package e2e_test

import (
	"fmt"
	"testing"

	"davit.dev/davit/internal/dev/proxy"
	"davit.dev/davit/internal/e2e"
)

// restrictedRules is the least that kapp needs for these resources: no watch, no patch, and nothing outside the namespace.
func restrictedRules(resources string) string {
	return fmt.Sprintf(`[{apiGroups: ["", apps, batch], resources: [configmaps, %s], verbs: [get, list, create, update, delete]}]`, resources)
}

func TestRestrictedKappsRightsAreEnough(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	as := []string{"--kubeconfig", env.User("deployer", restrictedRules("deployments, services, jobs")), "--wait-check-interval", "200ms"}
	release := func(n int) string {
		return e2e.Join(
			e2e.ConfigMap("settings", fmt.Sprintf("{n: %q}", fmt.Sprint(n)), `kapp.k14s.io/versioned: ""`),
			e2e.Deployment(fmt.Sprint("web-", n), "example.test/web:1"), e2e.Service("web", 80+n),
			e2e.Job("migrate", fmt.Sprintf("sleep 1; echo %d;", n), "kapp.k14s.io/update-strategy: always-replace"),
		)
	}
	env.Deploy(release(1), as...)
	env.Want("deploy/web-1", ".status.readyReplicas", "1")
	env.Want("job/migrate", ".status.succeeded", "1")
	env.Deploy(release(1), append(as, "--strict")...).NoWrites()
	env.Deploy(release(2), as...)
	env.WantAbsent("deploy/web-1")
	env.Run("inspect", "-a", "app", as[0], as[1]).OK().Says("web-2")
	env.Run("list", as[0], as[1]).OK().Says("app")
	env.Run("rename", "-a", "app", "--new-name", "shop", "-y", as[0], as[1]).OK()
	env.Delete(append(as, "-a", "shop")...)
	env.WantAbsent("deploy/web-2", "svc/web", "job/migrate", "cm/settings-ver-2", "cm/shop")
}

func TestRestrictedReaderGetsADiff(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	reader := []string{"--kubeconfig", env.User("reader", e2e.ReadOnly)}
	app := e2e.Join(e2e.Deployment("web", "example.test/web:1"), e2e.Secret("login", "{pin: sesame}"))
	env.Diff(app, reader...).Exit(3).Says("2 create")
	env.Deploy(app)
	env.Diff(app, reader...).Exit(2)
	env.Deploy(app, reader...).NoWrites()
	changed := e2e.Deployment("web", "example.test/web:2")
	env.Diff(changed, reader...).Exit(3).Says("1 delete, 1 update", "web:2")
	env.TryDeploy(changed, reader...).Exit(1).Says("forbidden")
	env.WantPresent("secret/login")
}

func TestRestrictedForbiddenIsNotAbsent(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	as := []string{"--kubeconfig", env.User("deployer", restrictedRules("services"))}
	settings, login := e2e.ConfigMap("settings", "{}"), e2e.Secret("login", "{}")
	env.TryDeploy(e2e.Join(settings, login), as...).Exit(1).Says("secret/login", "forbidden").NoWrites()

	env.Deploy(e2e.Join(settings, login))
	changed := e2e.ConfigMap("settings", "{a: b}")
	env.Deploy(changed, as...).Says("cannot list Secret in namespace $NS", "not pruned")
	env.Run(append([]string{"delete", "-a", "app", "-y"}, as...)...).Exit(1).Says("cannot list Secret in namespace $NS").NoWrites()

	// The record still leads to the Secret, for a user who may see it.
	env.Deploy(changed).Says("1 delete")
	env.WantAbsent("secret/login")
	env.Delete(as...)
}

func TestRestrictedDifferentKindsInTwoNamespaces(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	far := env.Sibling(t)
	env.Grant(far, "deployer", `[{apiGroups: [""], resources: [secrets], verbs: [get, list, create, update, delete]}]`)
	as := []string{"--kubeconfig", env.User("deployer", restrictedRules("services"))}
	settings := e2e.ConfigMap("settings", "{}")
	app := e2e.Join(settings, "apiVersion: v1\nkind: Secret\nmetadata: {name: far, namespace: "+far.NS+"}")

	env.Deploy(app, as...)
	env.Deploy(app, as...).NoWrites().Omits("cannot list Secret", "cannot list ConfigMap")

	// A failed deploy, and then a failed delete, must not forget the other namespace.
	env.Proxy.Inject(func(r proxy.Request) proxy.Fault {
		if r.Verb == "delete" && r.Name == "far" {
			return proxy.Forbid
		}
		return proxy.None
	})
	env.TryDeploy(settings, as...).Exit(1)
	env.Run(append([]string{"delete", "-a", "app", "-y"}, as...)...).Exit(1)
	env.Proxy.Inject(nil)
	env.Delete(as...).Omits("cannot list Secret", "cannot list ConfigMap")
	far.WantAbsent("secret/far")
}

func TestRestrictedRefusedCreateDoesNotBlockDelete(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	as := []string{"--kubeconfig", env.User("deployer", restrictedRules("services"))}
	env.TryDeploy(e2e.Secret("login", "{}"), append(as, "--existing-non-labeled-resources-check=false")...).Exit(1).Says("forbidden")
	env.Delete(as...)
	env.WantAbsent("cm/app")
}

func TestRestrictedScopeToKnownNamespaces(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(e2e.ConfigMap("settings", "{}"))
	result := env.Delete("--dangerous-scope-to-fallback-allowed-namespaces")
	if wide := result.Requests.For("configmaps").Where(func(r proxy.Request) bool { return r.Namespace != env.NS }); len(wide) > 0 {
		t.Errorf("it looked beyond its namespace:\n%s", wide)
	}
	env.WantEmpty()
}

func TestRestrictedJobThatCleansItselfUpUnseen(t *testing.T) {
	t.Parallel()
	const rights = `[{apiGroups: ["", batch], resources: [configmaps, secrets, jobs%s], verbs: [get, list, create, update, delete]}]`
	for name, c := range map[string]struct {
		command, more string
		exit          int
		says          string
	}{
		"its events tell of success": {"true", ", events", 0, "Completed, and cleaned itself up"},
		"its events tell of failure": {"exit 1", ", events", 1, "BackoffLimitExceeded"},
		"nothing tells":              {"true", "", 1, "its outcome is unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			user := env.User("poller", fmt.Sprintf(rights, c.more))
			env.Proxy.Inject(func(r proxy.Request) (none proxy.Fault) {
				if r.Verb == "get" && r.Resource == "jobs" {
					env.Eventually("the Job has cleaned itself up", func() bool { return !env.Exists("job/task") })
				}
				return none
			})
			env.TryDeploy(e2e.Job("task", c.command)+"  ttlSecondsAfterFinished: 0\n", "--kubeconfig", user, "--tty").Exit(c.exit).Says(c.says)
		})
	}
}

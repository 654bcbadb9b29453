package e2e_test

import (
	"strings"
	"testing"

	"davit.dev/davit/internal/dev/proxy"
	"davit.dev/davit/internal/e2e"
)

const everyDeploy = "helm.sh/hook: pre-install,pre-upgrade"

func TestAHookThatIsNoJobIsUpdatedInPlace(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := func(colour, tag string) string {
		return e2e.Join(e2e.ConfigMap("settings", "{colour: "+colour+"}"), e2e.Service("db", 5432, everyDeploy),
			e2e.Deployment("db", "example.test/db:"+tag, everyDeploy))
	}
	env.Deploy(app("blue", "1"))
	env.PatchAs("db-operator", "deploy/db", "metadata: {annotations: {example.test/leader: a}}")
	uid := env.Field("deploy/db", ".metadata.uid")

	result := env.Deploy(app("red", "1"), "--refuse", "replaces,restarts,deletes-data")
	if writes := result.Requests.Writes().Where(func(r proxy.Request) bool { return r.Name == "db" }); len(writes) > 0 {
		t.Errorf("it wrote the unchanged hooks:\n%s", writes)
	}
	env.TryDeploy(app("red", "2"), "--refuse", "restarts").Exit(1).NoWrites().Says("db: its pods would restart")
	env.Deploy(app("red", "2"))
	env.Want("deploy/db", ".spec.template.spec.containers[0].image", "example.test/db:2")
	env.Want("deploy/db", ".metadata.uid", uid)
	env.Want("deploy/db", `.metadata.annotations.example\.test/leader`, "a")
}

func TestAHooksDataOutlivesTheAppAndIsAdoptedAgain(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := e2e.Join(e2e.ConfigMap("settings", "{}"), e2e.Secret("login", "{pin: abcdefgh}", "helm.sh/hook: pre-install"), `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: ledger, annotations: {helm.sh/hook: pre-install}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`)
	env.Deploy(app)
	uid := env.Field("pvc/ledger", ".metadata.uid")
	env.Delete()
	env.WantAbsent("cm/settings", "cm/app")
	env.WantPresent("secret/login")
	env.Deploy(app).Says("Adopts")
	env.Want("pvc/ledger", ".metadata.uid", uid)
	env.Deploy(app).NoWrites()
}

func TestAHookSecretOutlivesAnAppThatHasData(t *testing.T) {
	t.Parallel()
	for data, stays := range map[string]bool{
		e2e.ConfigMap("settings", "{}"): false,
		`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: ledger, annotations: {helm.sh/resource-policy: keep}},
			spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`: true,
		`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 0, selector: {matchLabels: {a: b}},
			template: {metadata: {labels: {a: b}}, spec: {containers: [{name: db, image: example.test/db}]}},
			volumeClaimTemplates: [{metadata: {name: d}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}`: true,
	} {
		env := e2e.New(t)
		env.Deploy(e2e.Join(data, e2e.Secret("login", "{pin: abcdefgh}", "helm.sh/hook: pre-install")), "--wait=false")
		env.Delete()
		if stays {
			env.WantPresent("secret/login")
		} else {
			env.WantAbsent("secret/login")
		}
	}
}

func TestADeployAfterARollbackRestoresAHookThatIsUpdatedInPlace(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := func(level string) string {
		return withColour(level, e2e.ConfigMap("seed", "{level: "+level+"}", `helm.sh/hook: "pre-install,pre-upgrade"`))
	}
	env.Deploy(app("one"))
	env.Deploy(app("two"))
	rollback(env).OK()
	env.Deploy(app("one"))
	env.Want("cm/seed", ".data.level", "one")
	env.Deploy(app("one")).NoWrites()

	env.Deploy(withColour("three", e2e.ConfigMap("seed", "{level: one}", `helm.sh/hook: "pre-install,pre-upgrade"`)))
	rollback(env).OK()
	env.Deploy(app("one")).NoWrites()
}

func TestADeployRestoresAHookThatAPersonHasDeletedOrEdited(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	const always = `helm.sh/hook: "pre-install,pre-upgrade"`
	app := withColour("red", e2e.Join(
		e2e.ConfigMap("seed", "{level: one}", always), e2e.Secret("login", "{pin: abcdefgh}", "argocd.argoproj.io/hook: PreSync"),
		e2e.ConfigMap("passing", "{}", always, "helm.sh/hook-delete-policy: hook-succeeded"),
		e2e.ConfigMap("later", "{}", "helm.sh/hook: pre-upgrade"),
	))
	env.Deploy(app)
	env.Deploy(app).NoWrites()
	for _, hook := range []string{"cm/seed", "secret/login"} {
		env.Kubectl("delete", hook)
		env.Deploy(app)
		env.WantPresent(hook)
	}
	env.Kubectl("patch", "cm/seed", "-p", `{"data": {"level": "two"}}`)
	env.Deploy(app)
	env.Want("cm/seed", ".data.level", "one")
	env.Deploy(app).NoWrites()
}

func TestHooksStayDueUnderAFilter(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := func(colour string) string {
		return e2e.Join(e2e.ConfigMap("settings", "{colour: "+colour+"}"),
			e2e.Job("seed", "exit 0", "helm.sh/hook: post-install"), e2e.Job("migrate", "exit 0", "helm.sh/hook: post-upgrade"))
	}
	env.Deploy(app("blue"), "--filter-kind", "ConfigMap")
	env.WantAbsent("job/seed")
	env.Deploy(app("blue"))
	env.WantPresent("job/seed")
	env.Deploy(app("red"), "--filter-kind", "ConfigMap")
	env.WantAbsent("job/migrate")
	env.Deploy(app("red"))
	env.WantPresent("job/migrate")
	env.Deploy(app("red")).NoWrites()
}

func TestAFailedDeleteHookKeepsTheApp(t *testing.T) {
	t.Parallel()
	for _, event := range []string{"pre-delete", "post-delete"} {
		t.Run(event, func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			env.Deploy(e2e.Join(e2e.ConfigMap("settings", "{}"), e2e.Job("backup", "exit 1", "helm.sh/hook: "+event)))
			env.Run("delete", "-a", "app", "-y").Exit(1).Says("--hooks skip")
			env.WantPresent("cm/app")
			env.Delete("--hooks", "skip")
			env.WantAbsent("cm/app", "cm/settings", "job/backup")
		})
	}
}

func TestADeleteStopsIfItCannotReadItsHooks(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(e2e.Join(e2e.ConfigMap("settings", "{}"), e2e.Job("backup", "exit 0", "helm.sh/hook: pre-delete")))
	env.Proxy.Inject(func(r proxy.Request) proxy.Fault {
		if r.Resource == "secrets" {
			return proxy.Forbid
		}
		return proxy.None
	})
	env.Run("delete", "-a", "app", "-y").Exit(1).NoWrites().Says("delete hooks", "--hooks skip")
}

func TestEarlyHooksStartBeforeTheAppIsReady(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := e2e.Join(e2e.Deployment("web", "example.test/never-ready:1"), e2e.Job("migrate", "exit 0", "helm.sh/hook: post-install"))
	env.TryDeploy(app, "--wait-timeout", "1s").Exit(1).Says("migrate", "--hooks early")
	env.WantAbsent("job/migrate")

	early := env.Command(env.DeployArgs(app, "--hooks", "early")...).Start()
	env.Eventually("the hook has run", func() bool { return env.Exists("job/migrate") })
	env.Patch("deploy/web", "spec: {replicas: 0}") // It is ready at last, which the deploy has gone on waiting for.
	early.Wait().OK()
	env.Want("cm/app", `.metadata.annotations.davit\.dev/settings`, `{"hooks":"early"}`)
}

func TestAPatchThroughAPlanFileKeepsTheAppsHooks(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(e2e.Join(e2e.ConfigMap("settings", "{a: b}"), e2e.Job("backup", "exit 0", "helm.sh/hook: pre-delete")))
	env.Run("plan", "-a", "app", "--patch", "-f", env.File("patch.yaml", e2e.ConfigMap("settings", "{a: c}")), "--out", "plan").OK()
	env.Run("apply", "plan").OK()
	env.Run("drift", "-a", "app").OK()
	env.Run("delete", "-a", "app", "--diff-run").OK().Says("backup", "hook pre-delete")
}

func TestRenamingAGroupsFolderRunsNoHook(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := e2e.Join(e2e.ConfigMap("settings", "{}"),
		e2e.Job("seed", "exit 0", "helm.sh/hook: post-install"), e2e.Job("erase", "exit 0", "helm.sh/hook: pre-delete"))
	deploy := func(root, folder string) e2e.Result {
		env.File(root+"/"+folder+"/app.yaml", app)
		return env.Run("app-group", "deploy", "-g", "team", "-d", root, "-y").OK()
	}
	deploy("before", "old")
	uid := env.Field("job/seed", ".metadata.uid")
	deploy("after", "new")
	env.Want("job/seed", ".metadata.uid", uid)
	env.WantAbsent("job/erase", "cm/team-old")
	deploy("after", "new").NoWrites()

	env.Run("app-group", "delete", "-g", "team", "-y").OK().Says("erase")
	if jobs := env.Names("job"); len(jobs) > 0 {
		t.Errorf("the delete left %s", strings.Join(jobs, ", "))
	}
}

func TestNoDeleteHookRunsWhileTheAppsWorkloadLivesOn(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	deploy := func(folder string) e2e.Result {
		env.File(folder+"s/"+folder+"/app.yaml", e2e.Join(e2e.Deployment("web", "web:1"),
			e2e.ConfigMap(folder+"-one", "{}"), e2e.ConfigMap(folder+"-two", "{}"), e2e.Job("erase", "exit 1", "helm.sh/hook: pre-delete")))
		return env.Run("app-group", "deploy", "-g", "team", "-d", folder+"s", "-y").OK()
	}
	deploy("old")
	deploy("new").Says("Its delete hooks do not run")
	env.WantAbsent("job/erase", "cm/team-old", "cm/old-one")
}

func TestANewAppThatTakesAClaimIsAskedAboutItsInstallHook(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	const claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: ledger, annotations: {kapp.k14s.io/disable-wait: ''}}, " +
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	deploy := []string{"app-group", "deploy", "-g", "team", "-d", "apps", "-y"}
	env.File("apps/shop/app.yaml", e2e.Join(e2e.ConfigMap("settings", "{}"), claim))
	env.Run(deploy...).OK()

	env.File("apps/shop/app.yaml", e2e.ConfigMap("settings", "{}"))
	env.File("apps/tax/app.yaml", e2e.Join(claim, e2e.Deployment("tax", "tax:1"), e2e.Job("seed", "exit 0", "helm.sh/hook: pre-install")))
	env.Run(deploy...).Exit(1).Says("app 'team-tax' (namespace: "+env.NS+"): it takes", "ledger", "--moved-hooks skip").NoWrites()
	env.Run(append(deploy, "--moved-hooks", "run")...).OK()
	env.Want("job/seed", ".status.succeeded", "1")
	env.Run(deploy...).OK().NoWrites()
}

func TestNoDeleteHookRunsOnVersionsThatAnotherAppHasTaken(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.File("app.yaml", e2e.Join(e2e.ConfigMap("settings", "{}", `kapp.k14s.io/versioned: ""`), e2e.Job("erase", "exit 1", "helm.sh/hook: pre-delete")))
	env.Run("deploy", "-a", "old", "-f", "app.yaml", "-y").OK()
	env.Run("deploy", "-a", "new", "-f", "app.yaml", "-y", "--dangerous-ownership-override-allowed-apps", "old").OK()
	env.Run("delete", "-a", "old", "-y").OK().Says("Its delete hooks do not run")
	env.WantAbsent("job/erase")
}

func TestARenameStaysInDoubtIfTheOldInstallNeverSucceeded(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	deploy := func(folder, seed string, flags ...string) e2e.Result {
		env.File(folder+"s/"+folder+"/app.yaml", e2e.Join(e2e.ConfigMap("settings", "{}"), e2e.Job("seed", seed, "helm.sh/hook: post-install")))
		return env.Run(append([]string{"app-group", "deploy", "-g", "team", "-d", folder + "s", "-y"}, flags...)...)
	}
	deploy("old", "exit 1").Exit(1)
	deploy("new", "exit 0").Exit(1).Says("--moved-hooks run").NoWrites()
	deploy("new", "exit 0", "--moved-hooks", "run").OK()
	env.Want("job/seed", ".status.succeeded", "1")
}

func TestNoPolicyDeletesAHooksData(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	claim := func(name, annotations string) string {
		return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: " + name + ", annotations: {" + annotations + "}}, " +
			"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	}
	app := func(colour, ledger string) string {
		return e2e.Join(e2e.ConfigMap("settings", "{colour: "+colour+"}"), claim("ledger", ledger), claim("backup", "helm.sh/hook: pre-delete"),
			e2e.Secret("login", "{pin: abcdefgh}", "helm.sh/hook: pre-install,pre-delete"))
	}
	env.Deploy(app("blue", "helm.sh/hook: pre-install"))
	env.Deploy(app("red", "helm.sh/hook: 'pre-upgrade,post-upgrade', helm.sh/hook-delete-policy: hook-succeeded"))
	env.Delete()
	for _, ref := range []string{"pvc/ledger", "pvc/backup", "secret/login"} {
		env.Want(ref, `{.metadata.deletionTimestamp}{.metadata.labels.kapp\.k14s\.io/app}`, "")
	}
}

func TestAHookMayHaveTheAppsName(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := e2e.Join(e2e.ConfigMap("settings", "{}"), e2e.ConfigMap("app", "{colour: blue}", everyDeploy))
	env.Deploy(app)
	env.Want("cm/app", ".data.colour", "blue")
	env.Deploy(app).NoWrites()

	// The record is there first, and moves out of the way.
	later := env.Sibling(t)
	later.Deploy(e2e.ConfigMap("settings", "{}"))
	later.Deploy(strings.Replace(app, "{}", "{a: b}", 1))
	later.Want("cm/app", ".data.colour", "blue")
	later.Delete()
	later.WantAbsent("cm/settings")
}

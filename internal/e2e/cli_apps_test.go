package e2e_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"davit.dev/davit/internal/e2e"
)

func TestCLIList(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(cliMaps("a", "one"), "-a", "red", "--labels", "team=$NS")
	env.TryDeploy(e2e.Job("bad", "exit 1"), "-a", "blue").Exit(1)

	env.Run("list").OK().Matches(`\Ablue\t$NS\tfalse\t\d+[sm] *\t-\t\nred \t$NS\ttrue \t\d+[sm] *\t-\t\n\z`)
	env.Run("ls", "--tty").Says("Apps in namespace '$NS'\n\nName  Namespaces    Lcs    Lca  Version  \n",
		"\n\nLcs: Last Change Successful\nLca: Last Change Age\n\n2 apps\n\nSucceeded\n")
	env.Run("l", "--column", "label,name").Matches(`^red \tkapp.k14s.io/app=\d+\t$`)
	env.Run("list", "--column", "colour").Exit(1).Says("Unknown column 'colour'", "last_change_age")
	cliWantRows(t, env, env.Run("list", "--json", "--all-namespaces", "--filter-labels", "team=$NS"), "namespace name last_change_successful", "$NS red true")
	cliWantRows(t, env, env.Run("list", "--json", "--filter-age", "1h+"), "name")
	cliWantRows(t, env, env.Run("list", "--json", "--filter-age", "1h-"), "name", "blue", "red")

	var list struct {
		APIVersion, Kind string
		Apps             []struct {
			Name       string
			CreatedAt  time.Time
			LastChange struct{ Successful bool }
		}
	}
	result := env.Run("list", "-o", "json").OK().JSON(&list)
	if list.APIVersion != "davit.dev/v1" || list.Kind != "AppList" || len(list.Apps) != 2 ||
		list.Apps[1].Name != "red" || !list.Apps[1].LastChange.Successful || list.Apps[1].CreatedAt.IsZero() {
		t.Errorf("got %+v\n%s", list, result)
	}
}

func TestCLIInspect(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Run("inspect", "-a", "app").Exit(1).Says("App 'app' (namespace: $NS) does not exist")
	env.Deploy(e2e.Join(e2e.Deployment("web", "example.test/web:1"), e2e.Secret("key", "{password: hidden-value}")))

	cliWantRows(t, env, env.Run("inspect", "-a", "app", "--json"), "kind owner reconcile_state",
		"Secret kapp ok", "Deployment kapp ok", "ReplicaSet cluster ok", "Pod cluster ok")
	env.Run("i", "-a", "app", "--tree", "--tty").Says("Resources in app 'app'", "4 resources").
		Matches(`^$NS  web +Deployment .*\n$NS   L web-\S+ +ReplicaSet .*\n$NS   L\.\. web-\S+ +Pod `)
	env.Run("is", "-a", "app", "--status", "-t", "--tty", "--filter-kind", "Deployment").
		Matches(`^Kind +Deployment  \nStatus +availableReplicas: 1  \n +conditions:`)
	env.Run("insp", "-a", "app", "--raw", "--status", "--filter-kind", "Secret").
		Matches(`\A---\napiVersion: v1\ndata:\n  password: aGlkZGVuLXZhbHVl\n`).Omits("managedFields", "kapp.k14s.io/identity")
	env.Run("inspect", "-a", "app", "--raw", "--managed-fields").Says("managedFields:")

	var inspection struct {
		Kind      string
		Resources []struct {
			Kind, State string
			Deployed    bool
		}
	}
	result := env.Run("inspect", "-a", "app", "-o", "json", "--status").OK().Omits("aGlkZGVu").Says(`"availableReplicas": 1`).JSON(&inspection)
	if all := inspection.Resources; inspection.Kind != "Inspection" || len(all) != 4 || !all[1].Deployed || all[3].Deployed || all[3].State != "ready" {
		t.Errorf("got %+v\n%s", inspection, result)
	}
}

func TestCLIRename(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	other := env.Sibling(t)
	env.Deploy(cliMaps("a", "one"))
	label := "kapp.k14s.io/app=" + env.Field("cm/one", `.metadata.labels.kapp\.k14s\.io/app`)
	env.Run("label", "-a", "app").OK().Matches(`\A` + label + `\z`)

	env.Run("rename", "-a", "app", "-y").Exit(1).Says("--new-name")
	env.Run("rename", "-a", "absent", "--new-name", "next", "-y").Exit(1).Says("does not exist")
	env.Command("rename", "-a", "app", "--new-name", "next").Stdin("n\n").Run().Exit(1).NoWrites()
	env.Run("rename", "-a", "app", "--new-name", "next", "-y", "--tty").OK().Says("Renaming 'app' (namespace: $NS) to 'next' (namespace: $NS)")
	cliWantApps(t, env, "next")

	env.Run("rename", "-a", "next", "--new-namespace", other.NS, "-y").OK()
	cliWantApps(t, env)
	other.Run("label", "-a", "next", "-o", "json").OK().Says(`"selector": "` + label + `"`)
	cliWantRows(t, other, other.Run("app-change", "list", "-a", "next", "--json"), "successful", "true")
	other.Delete("-a", "next")
	env.WantEmpty()
	other.WantEmpty()
}

func TestCLIAppChanges(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(cliMaps("a", "one"))
	env.Deploy(cliMaps("b", "one"))
	const created = "update: Op: 1 create, 0 delete, 0 update, 0 noop, 0 exists / Wait to: 1 reconcile, 0 delete, 0 noop"
	const updated = "update: Op: 0 create, 0 delete, 1 update, 0 noop, 0 exists / Wait to: 1 reconcile, 0 delete, 0 noop"
	list := func(flags ...string) e2e.Result {
		return env.Run(append([]string{"app-change", "list", "-a", "app"}, flags...)...)
	}
	cliWantRows(t, env, list("--json"), "description", updated, created)
	list("--tty").Matches(`^app-change-\w+  \d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ  \S+Z  true `, `^2 app changes$`)

	var typed struct {
		Items []struct{ StartedAt time.Time }
	}
	list("-o", "json").JSON(&typed)
	second := typed.Items[0].StartedAt
	cliWantRows(t, env, list("--json", "--before", second.Format(time.RFC3339Nano)), "description", created)
	cliWantRows(t, env, list("--json", "--after", second.Add(-time.Nanosecond).Format(time.RFC3339Nano)), "description", updated)
	cliWantRows(t, env, list("--json", "--before", "2001-01-01"), "description")
	list("--before", "2001-01-01", "--after", "2002-01-01").Exit(1)
	list("--after", "yesterday").Exit(1).Says("--after")

	env.Run("ac", "gc", "-a", "app", "--max", "1").Exit(1).NoWrites()
	env.Run("app-change", "garbage-collect", "-a", "app", "--max", "1", "-y", "--tty").OK().Says("Kept 1, deleted 1 app changes")
	cliWantRows(t, env, list("--json"), "description", updated)
}

func TestCLIAppGroup(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	deploy := func(flags ...string) e2e.Result {
		return env.Run(append([]string{"app-group", "deploy", "--group", "team", "--directory", "apps", "-y"}, flags...)...)
	}
	remove := func(folder string) {
		if err := os.RemoveAll(filepath.Join(env.Dir, "apps", folder)); err != nil {
			t.Fatal(err)
		}
	}
	env.Deploy(cliMaps("a", "alone"), "-a", "team-not")
	env.File("apps/left/a.yaml", cliMaps("a", "left"))
	env.File("apps/.git/config.yaml", "not: a manifest")
	env.File("apps/README.md", "Not an app.")
	env.File("apps/right/a.yaml", "broken: [")
	deploy().Exit(1).NoWrites().Says(filepath.FromSlash("apps/right/a.yaml"))

	env.File("apps/right/a.yaml", cliMaps("a", "right"))
	deploy().OK().Says("--- deploying app 'team-left' (namespace: $NS) from apps/left")
	cliWantApps(t, env, "team-left", "team-not", "team-right")
	deploy("--diff-run", "--diff-exit-status").Exit(2)
	env.Run("__complete", "app-group", "delete", "-g", "").Matches(`\Ateam\n:4\n`)

	remove("right")
	var group struct {
		Kind  string
		Items []struct{ Summary struct{ Delete int } }
	}
	result := deploy("--diff-run", "--diff-exit-status", "-o", "json").Exit(3).NoWrites().JSON(&group)
	if group.Kind != "AppGroup" || len(group.Items) != 2 || group.Items[1].Summary.Delete != 1 {
		t.Errorf("got %+v\n%s", group, result)
	}
	deploy("--diff-run", "--delete-wait=false").OK().Says("Wait to: 0 reconcile, 0 delete, 1 noop")
	deploy("--apply-exit-status").Exit(3).Says("--- deleting app 'team-right' (namespace: $NS)")
	env.WantPresent("cm/left")
	env.WantAbsent("cm/right")

	remove("left")
	deploy().Exit(1).NoWrites().Says("no subfolders")
	env.Run("ag", "delete", "-g", "team", "-y").OK()
	cliWantApps(t, env, "team-not")
	env.WantAbsent("cm/left")
}

func TestCLIConfigMapsAndServiceAccounts(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	const rbac = "apiVersion: rbac.authorization.k8s.io/v1, "
	binding := func(name, role, account string) string {
		return "{" + rbac + "kind: RoleBinding, metadata: {name: " + name + "}, subjects: [{kind: ServiceAccount, name: " + account +
			"}], roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: " + role + "}}"
	}
	env.Deploy(e2e.Join(
		e2e.ConfigMap("full", `{b: "two\nlines", a: "\e[31mred"}`), e2e.ConfigMap("empty", "{}"),
		"{apiVersion: v1, kind: ServiceAccount, metadata: {name: bound}}",
		"{apiVersion: v1, kind: ServiceAccount, metadata: {name: idle}}",
		"{"+rbac+"kind: Role, metadata: {name: used}}", "{"+rbac+"kind: Role, metadata: {name: spare}}",
		binding("whole", "used", "bound"), binding("loose", "used", "stranger"),
	))
	cliWantRows(t, env, env.Run("config-map", "list", "-a", "app", "--json"), "name key", "empty", "full a", "full b")
	env.Run("cm", "ls", "-a", "app").Omits("lines")
	env.Run("cm", "ls", "-a", "app", "--values", "--tty").Says(`\x1b[31mred`, "3 config map items").Omits("\x1b").Matches(`two  \n +lines  $`)
	env.Run("cm", "ls", "-a", "app", "--values", "-o", "json").Says(`"kind": "ConfigMapItemList"`, `"value": "two\nlines"`)

	cliWantRows(t, env, env.Run("service-account", "list", "-a", "app", "--json"), "namespace name binding_role_namespace binding role",
		"? ? $NS ? spare", "? ? $NS loose ?", "$NS bound $NS whole used", "$NS idle ? ? ?")
	env.Run("sa", "ls", "-a", "app", "-o", "json").Says(`"kind": "ServiceAccountList"`, `"kind": "RoleBinding"`)
}

func TestCLIListLabels(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: one, labels: {$NS: a}, annotations: {$NS/note: hello}}}`)
	env.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: two, labels: {$NS: b},
  ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: one, uid: ` + env.Field("cm/one", ".metadata.uid") + `}]}}`)
	env.Kubectl("apply", "-f", env.File("secret.yaml", e2e.Secret("key", "{password: hidden-$NS}")))
	env.Run("tools", "list-labels", "-f", "ignored").OK().Matches(`^$NS *\t2\t$`)
	env.Run("tools", "ls-labels", "--values").Matches(`^$NS *\ta *\t1\t$`)
	env.Run("tools", "list-labels", "--accessor", "annotations", "--values", "-o", "json").Says(`"name": "$NS/note"`).Omits("hidden-$NS")
	env.Run("tools", "list-labels", "--accessor", "ownerrefs").Matches(`^$NS/v1/ConfigMap/one *\t1\t$`)
}

func TestCLIInspectFollowsTheAppsMaskRules(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Apply(e2e.CRD("Widget"))
	env.Deploy(e2e.Join("{apiVersion: $NS.example.test/v1, kind: Widget, metadata: {name: w}}",
		rulesConfig("diffMaskRules: [{path: [status, login], "+rulesForAll+"}]")), "--wait=false")
	env.Patch("widgets.$NS.example.test/w", "status: {login: {password: hidden-value}}", "status")
	env.Run("inspect", "-a", "app", "--status").OK().Says("password: <-- value not shown").Omits("hidden-value")
}

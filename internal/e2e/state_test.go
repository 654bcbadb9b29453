package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/internal/dev/proxy"
	"davit.dev/davit/internal/e2e"
)

const stateChanges = "kapp.k14s.io/is-app-change"

func stateKinds(t *testing.T, env *e2e.Env) string {
	t.Helper()
	var kinds []string
	for _, gk := range lockSpec(t, env, "app").UsedGKs {
		kinds = append(kinds, gk.Kind)
	}
	return strings.Join(kinds, " ")
}

func TestStateRecordAndHistoryAreKapps(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(e2e.Join(e2e.Deployment("web", "example.test/web:1"), e2e.Secret("login", "{}")), "--labels", "team=shop")
	spec := lockSpec(t, env, "app")
	env.Want("cm/app", ".metadata.labels", `{"kapp.k14s.io/is-app":"","team":"shop"}`)
	env.Want("cm/app", `.metadata.annotations.davit\.dev/format`, "1")
	env.Want("secret/login", `.metadata.labels.kapp\.k14s\.io/app`, spec.LabelValue)
	env.Want("secret/login", ".metadata.managedFields[*].manager", "kapp")
	env.Want("cm/"+spec.LastChangeName, ".metadata.labels",
		`{"kapp.k14s.io/app-change-app":"app","kapp.k14s.io/app-change-app-label":"`+spec.LabelValue+`","kapp.k14s.io/is-app-change":""}`)
	if change := env.Field("cm/"+spec.LastChangeName, ".data.spec"); !strings.Contains(env.Field("cm/app", ".data.spec"), `"lastChange":`+change) ||
		!strings.HasSuffix(change, `"successful":true,"description":"update: Op: 2 create, 0 delete, 0 update, 0 noop, 0 exists / Wait to: 2 reconcile, 0 delete, 0 noop","namespaces":["`+env.NS+`"]}`) {
		t.Errorf("the change is %s, and the record %s", change, env.Field("cm/app", ".data.spec"))
	}
	env.TryDeploy(e2e.Secret("login", "{}"), "--labels", "team=other").Exit(1).Says("team").NoWrites()
}

func TestStateKindsLeaveTheRecordOnlyWithTheirObjects(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	settings := func(n int) string { return e2e.ConfigMap("settings", fmt.Sprintf("{n: %q}", fmt.Sprint(n))) }
	env.Deploy(e2e.Join(settings(0), e2e.Secret("login", "{}")))
	for i, flags := range [][]string{{"-p"}, {"--filter-kind", "ConfigMap"}, {"--diff-filter", `{"ops":["update"]}`}} {
		env.Deploy(settings(i+1), flags...)
		if got := stateKinds(t, env); got != "ConfigMap Secret" {
			t.Errorf("after %v the record has %q", flags, got)
		}
	}
	env.Deploy(settings(3)).Says("1 delete")
	if got := stateKinds(t, env); got != "ConfigMap" {
		t.Errorf("after the prune the record has %q", got)
	}
}

func TestStateOfAnOldKapp(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	settings := e2e.ConfigMap("settings", "{}")
	env.Deploy(e2e.Join(settings, e2e.Secret("login", "{}")))
	// It lists no kinds, and its history is found by the app's name.
	env.Patch("cm/app", fmt.Sprintf(`{metadata: {annotations: null}, data: {spec: '{"labelKey":"kapp.k14s.io/app","labelValue":%q}'}}`, lockSpec(t, env, "app").LabelValue))
	env.Deploy(settings).Says("1 delete")
	env.Run("rename", "-a", "app", "--new-name", "shop", "-y").OK()
	if changes := env.Names("cm", "kapp.k14s.io/app-change-app=shop"); len(changes) != 2 {
		t.Errorf("the renamed app's history is %q, want both changes", changes)
	}
	env.Delete("-a", "shop")
	env.WantEmpty()
}

func TestStateThatCannotBeReadIsLeftAlone(t *testing.T) {
	t.Parallel()
	for patch, says := range map[string]string{
		`{metadata: {annotations: {davit.dev/format: "2"}}}`: "upgrade davit",
		`{data: {spec: "{"}}`:                                "damaged",
	} {
		env := e2e.New(t)
		env.Deploy(e2e.ConfigMap("settings", "{}"))
		env.Patch("cm/app", patch)
		env.TryDeploy(e2e.Secret("login", "{}")).Exit(1).Says(says).NoWrites()
		env.Run("delete", "-a", "app", "-y").Exit(1).Says(says).NoWrites()
		env.Run("rename", "-a", "app", "--new-name", "shop", "-y").Exit(1).Says(says).NoWrites()
		env.Run("list").OK().Says("app")
	}
}

func TestStateHistoryIsTrimmed(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	var made []string
	for i := range 4 {
		env.Deploy(e2e.ConfigMap("settings", fmt.Sprintf("{n: %q}", fmt.Sprint(i))), "--app-changes-max-to-keep", "2")
		made = append(made, lockSpec(t, env, "app").LastChangeName)
	}
	if got, want := env.Names("cm", stateChanges), slices.Sorted(slices.Values(made[2:])); !slices.Equal(got, want) {
		t.Errorf("the history is %q, want the last two of %q", got, made)
	}
	env.Deploy(e2e.ConfigMap("settings", "{}"), "--app-changes-max-to-keep", "0")
	if got, spec := env.Names("cm", stateChanges), lockSpec(t, env, "app"); len(got) > 0 || spec.LastChangeName != "" || spec.LastChange.Successful == nil {
		t.Errorf("with no history kept there are %q and %+v", got, spec)
	}
}

func TestStateAFailedDeployIsCompletedByAnUnchangedOne(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := e2e.Deployment("web", "example.test/never-ready")
	env.TryDeploy(app, "--wait-timeout", "1s").Exit(1)
	env.Deploy(app, "--wait=false")
	if last := lockSpec(t, env, "app").LastChange; last.Successful == nil || !*last.Successful {
		t.Errorf("the last change is %+v, want a success", last)
	}
	// Waiting alone is no change.
	env.TryDeploy(app, "--wait-timeout", "1s").Exit(1).NoWrites()
}

func TestStateRecordMovesToItsSuffixedName(t *testing.T) {
	t.Parallel()
	settings := e2e.ConfigMap("settings", "{}")
	for name, move := range map[string]func(*e2e.Env){
		"on request": func(env *e2e.Env) {
			env.Command(env.DeployArgs(settings)...).Env("KAPP_FQ_CONFIGMAP_NAMES=True").Run().OK()
			env.WantAbsent("cm/app")
			env.Deploy(settings, "-a", "app.apps.k14s.io").NoWrites()
		},
		"for a manifest of its name": func(env *e2e.Env) {
			app := e2e.Join(settings, e2e.ConfigMap("app", "{colour: blue}"))
			env.Diff(app).Exit(3).Says("1 create")
			env.Deploy(app)
			env.Want("cm/app", ".data", `{"colour":"blue"}`)
			env.Deploy(app).NoWrites()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			env.Deploy(settings)
			id := lockSpec(t, env, "app").LabelValue
			move(env)
			if got := lockSpec(t, env, "app.apps.k14s.io").LabelValue; got != id {
				t.Errorf("the app's id went from %s to %s", id, got)
			}
			env.Delete()
			env.WantEmpty()
		})
	}
}

func TestStateRecordSparesAForeignConfigMapOfItsName(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Apply(e2e.ConfigMap("app", "{spec: theirs}"))
	env.Delete().Says("does not exist").NoWrites()
	env.Deploy(e2e.Secret("login", "{}"))
	env.Delete()
	env.Want("cm/app", ".data.spec", "theirs")
	env.WantAbsent("secret/login", "cm/app.apps.k14s.io")
}

func TestStateNoAppOverwritesAnothersRecord(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(e2e.Secret("login", "{}"), "-a", "other")
	env.TryDeploy(e2e.ConfigMap("other", "{}"), "--dangerous-override-ownership-of-existing-resources").Exit(1).Says("Disallowed labels errors:").NoWrites()
	env.Deploy(e2e.Secret("mine", "{}"))
	env.Run("rename", "-a", "app", "--new-name", "other", "-y").Exit(1).Says("already exists").NoWrites()
}

func TestStateOwnershipCoversVersionedNames(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	versioned := e2e.ConfigMap("settings", "{}", `kapp.k14s.io/versioned: ""`)
	env.Deploy(versioned, "-a", "other")
	for _, flag := range []string{"--validate=true", "--validate=false", "--dangerous-ownership-override-allowed-apps=third"} {
		env.TryDeploy(versioned, flag).Exit(1).Says("settings-ver-1", "different app 'other' namespace: $NS").NoWrites()
	}
	env.Deploy(versioned, "--dangerous-ownership-override-allowed-apps=other")
	env.Delete("-a", "other")
	env.WantPresent("cm/settings-ver-1")
}

func TestStatePreviousApp(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	settings := e2e.ConfigMap("settings", "{}")
	env.Deploy(settings, "-a", "old")
	env.Diff(settings, "--prev-app", "old").Exit(2)
	env.Deploy(settings, "--prev-app", "old")
	env.WantAbsent("cm/old")
	env.Deploy(settings, "--prev-app", "old").NoWrites()
	env.Delete("-a", "newer", "--prev-app", "app")
	env.WantEmpty()
}

func TestStateLabelAppHasNone(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := []string{"-a", "label:team=$NS"}
	kept := e2e.ConfigMap("kept", "{}", "kapp.k14s.io/delete-strategy: orphan")
	env.Deploy(e2e.Join(kept, e2e.Secret("login", "{}"), e2e.Service("web", 80)), app...)
	env.Deploy(e2e.Join(kept, e2e.Secret("login", "{}")), app...).Says("1 delete")
	env.TryDeploy(kept, "-a", "label:team in ($NS,x)").Exit(1).Says("label:KEY=VALUE").NoWrites()
	env.Run("delete", "-y", "-a", "label:").Exit(1).NoWrites()
	env.Delete("-a", "label:team in ($NS,x)")
	env.Want("cm/kept", ".metadata.labels.team", "")
	if got := env.Contents(); !slices.Equal(got, []string{"ConfigMap/kept"}) {
		t.Errorf("the namespace holds %q, want only the orphan", got)
	}
}

func TestStateDeleteListsWhatItLeaves(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(e2e.Join(e2e.Deployment("web", "example.test/web:1"), e2e.Service("web", 80)))
	env.Apply(fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: stray, labels: {kapp.k14s.io/app: %q}}", lockSpec(t, env, "app").LabelValue))
	env.Delete("--filter-kind", "Service")
	env.WantPresent("cm/app", "deploy/web")
	env.Delete().Says("secret/stray")
	if got := env.Contents(); !slices.Equal(got, []string{"Secret/stray"}) {
		t.Errorf("the namespace holds %q, want only what the app did not deploy", got)
	}
}

func TestStateAppThatOwnsItsOwnNamespace(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	settings := e2e.ConfigMap("settings", "{}")
	app := e2e.Join(settings, "apiVersion: v1\nkind: Namespace\nmetadata: {name: $NS}",
		"apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: $NS}")
	env.TryDeploy(strings.ReplaceAll(app, "name: $NS", "name: $NS-new"), "-n", "$NS-new").Exit(1).Says("--app-namespace")
	env.Deploy(app)
	env.TryDeploy(settings).Exit(1).Says("would delete the app's record").NoWrites()
	env.Delete("--wait=false") // the namespace controller may have a long queue
	env.WantAbsent("cm/app", "clusterrole/$NS")
	if home := env.Find("ns/$NS"); home != nil && home.GetDeletionTimestamp() == nil {
		t.Error("the Namespace was not deleted")
	}
}

func TestStateAdoptionOfManyObjectsListsThem(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	var manifests []string
	for i := range 40 {
		manifests = append(manifests, e2e.Secret(fmt.Sprint("s", i), "{}"))
	}
	env.Apply(e2e.Join(manifests[:25]...))
	reads := env.Diff(e2e.Join(manifests...)).Says("15 create, 0 delete, 25 update").Requests.For("secrets")
	if reads = reads.Where(func(r proxy.Request) bool { return !r.DryRun }); len(reads) > 2 {
		t.Errorf("want a list of names and one of objects, got\n%s", reads)
	}
}

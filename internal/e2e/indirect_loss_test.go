package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"davit.dev/davit/internal/e2e"
)

func TestAProtectedClaimDoesNotGoWithItsStatefulSetOrNamespace(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	const home = "{apiVersion: v1, kind: Namespace, metadata: {name: $NS-db}}"
	db := func(replicas int, policy string) string {
		return e2e.Join(home, fmt.Sprintf(`
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: $NS-db}
spec:
  replicas: %d
  selector: {matchLabels: {role: db}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: %s, whenScaled: %[2]s}
  template: {metadata: {labels: {role: db}}, spec: {containers: [{name: main, image: db}]}}
  volumeClaimTemplates:
  - metadata: {name: data, annotations: {davit.dev/protect: ""}}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`, replicas, policy))
	}
	env.Deploy(db(2, "Delete"), "--label-pods=false")
	env.Await("$NS-db/pvc/data-db-1", ".metadata.ownerReferences[0].name", "db")
	env.TryDeploy(db(1, "Delete"), "--label-pods=false").Exit(1).NoWrites().Says("data-db-1", "davit.dev/protect").Omits("data-db-0")
	env.TryDeploy(home).Exit(1).NoWrites().Says("data-db-0", "davit.dev/protect")

	env.Deploy(db(1, "Retain"), "--label-pods=false")
	env.Run("delete", "-a", "app", "-y", "--dangerous-allow-deleting-contents").Exit(1).NoWrites().Says("data-db-1", "davit.dev/protect")
}

func TestAWantedClaimDoesNotGoWithAnOwnerThatIsPruned(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(e2e.Join(e2e.ConfigMap("owner", "{}"), safetyClaim("data")))
	env.PatchAs("operator", "pvc/data", "metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: "+env.Field("cm/owner", ".metadata.uid")+"}]}")
	env.TryDeploy(safetyClaim("data")).Exit(1).NoWrites().Says("would go with its owner ConfigMap/$NS/owner")
	env.Delete()
	env.WantAbsent("pvc/data")
}

func TestAReplaceThatLosesDataCountsAsADelete(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	claim := safetyClaim("data", "kapp.k14s.io/update-strategy: fallback-on-replace")
	env.Deploy(claim)
	for _, limit := range []string{"--refuse=deletes", "--max-deletes=0"} {
		env.TryDeploy(strings.Replace(claim, "ReadWriteOnce", "ReadWriteMany", 1), limit).Exit(1).NoWrites().Says("to allow that")
	}
}

func TestAnObjectThatSkipsUpdatesStillChangesHands(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	const skip = "kapp.k14s.io/update-strategy: skip"
	rest := e2e.ConfigMap("rest", "{}")
	env.Deploy(e2e.Join(rest, e2e.ConfigMap("state", "{at: first}", skip)))
	env.Apply(e2e.ConfigMap("foreign", "{}"))
	env.File("next.yaml", e2e.Join(e2e.ConfigMap("state", "{at: second}", skip), e2e.ConfigMap("foreign", "{}", skip)))
	env.Run("deploy", "-a", "next", "-y", "-f", "next.yaml", "--dangerous-ownership-override-allowed-apps", "app").OK()
	env.Deploy(rest)
	env.Want("cm/state", ".data.at", "first")
	env.Run("deploy", "-a", "next", "-y", "-f", "next.yaml", "--refuse", "adopts").OK()
	env.Run("delete", "-a", "next", "-y").OK()
	env.WantAbsent("cm/state")
	env.WantPresent("cm/foreign")
}

func TestAGroupDeletesNothingThatAnotherFolderNames(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	group := func(flags ...string) {
		env.Run(append([]string{"app-group", "deploy", "-g", "team", "-d", "apps", "-y"}, flags...)...).OK()
	}
	env.File("apps/a/app.yaml", e2e.Join(e2e.ConfigMap("a", "{}"), safetyClaim("data")))
	env.File("apps/b/app.yaml", e2e.ConfigMap("b", "{}"))
	group()
	env.File("apps/a/app.yaml", e2e.ConfigMap("a", "{}"))
	env.File("apps/b/data.yaml", safetyClaim("data"))
	group("--diff-filter", `{"not":{"ops":["update"]}}`)
	env.WantPresent("pvc/data")
	env.File("apps/b/data.yaml", safetyClaim("data", `kapp.k14s.io/exists: ""`))
	group()
	env.WantPresent("pvc/data")
}

func TestVersionsKeepTheirNumbersAndTheirUsers(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	group := func(flags ...string) e2e.Result {
		return env.Run(append([]string{"app-group", "deploy", "-g", "team", "-d", "apps", "-y", "--label-pods=false"}, flags...)...).OK()
	}
	for _, colour := range []string{"blue", "red"} {
		env.File("apps/a/app.yaml", e2e.Join(e2e.ConfigMap("settings", "{colour: "+colour+"}", `kapp.k14s.io/versioned: ""`),
			e2e.Deployment("web", "web:1")+"        envFrom: [{configMapRef: {name: settings}}]\n"))
		group()
	}
	uid := env.Field("cm/settings-ver-2", ".metadata.uid")
	if err := os.Rename(filepath.Join(env.Dir, "apps", "a"), filepath.Join(env.Dir, "apps", "b")); err != nil {
		t.Fatal(err)
	}
	group("--refuse", "restarts")
	group().NoWrites()
	env.Run("delete", "-a", "team-b", "-y", "--filter-kind", "ConfigMap").OK().Says("still uses it")
	env.Want("cm/settings-ver-2", ".metadata.uid", uid)
}

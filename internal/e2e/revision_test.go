package e2e_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"davit.dev/davit/internal/e2e"
)

const revisionLabel = "davit.dev/revision-of"

type revisionEntry struct {
	Number, Restores, Objects int
	By, AppVersion, Result    string
	Time                      time.Time
	Partial, Whole, Current   bool
	Plugins                   []struct {
		Name, Digest string
		Hooks        []string
	}
}

// revisionsOf returns the history of the app "app", newest first.
func revisionsOf(env *e2e.Env, flags ...string) []revisionEntry {
	var history struct{ Items []revisionEntry }
	env.Run(append([]string{"history", "-a", "app", "-o", "json"}, flags...)...).OK().NoWrites().JSON(&history)
	return history.Items
}

func revisionNumbers(entries []revisionEntry) []int {
	var numbers []int
	for _, entry := range entries {
		numbers = append(numbers, entry.Number)
	}
	return numbers
}

func revisionSettings(colour string) string { return e2e.ConfigMap("settings", "{colour: "+colour+"}") }

// revisionKappDeploys leaves on the record of the app "app" what a deploy by kapp would.
func revisionKappDeploys(t *testing.T, env *e2e.Env) {
	t.Helper()
	var spec map[string]any
	if err := json.Unmarshal([]byte(env.Field("cm/app", ".data.spec")), &spec); err != nil {
		t.Fatal(err)
	}
	spec["lastChangeName"] = "app-change-kapp"
	spec["lastChange"] = map[string]any{"startedAt": time.Now(), "finishedAt": time.Now(), "successful": true, "namespaces": []string{env.NS}}
	text, _ := json.Marshal(spec)
	env.PatchAs("kapp", "cm/app", fmt.Sprintf(`{"data": {"spec": %q}}`, text))
}

func TestHistoryTellsWhoDeployedWhat(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	mirror := []string{"--plugin", e2e.Plugin(t, "sdk/examples/mirror"), "--plugin-config", "mirror.registry=mirror.example.com"}
	first := e2e.Join(revisionSettings("blue"), e2e.ConfigMap("old", `{id: "934881e3"}`))
	env.Deploy(first, "--app-version", "1.10")
	env.Deploy(first, "--app-version", "1.10").NoWrites()
	env.Deploy(e2e.Join(revisionSettings("red"), e2e.Deployment("web", "example.test/web:1")), mirror...)
	env.TryDeploy(e2e.Join(revisionSettings("green"), e2e.Job("check", "exit 1")), "--without-plugins").Exit(1).Says("rollback -a app")

	got := revisionsOf(env)
	if !slices.Equal(revisionNumbers(got), []int{3, 2, 1}) {
		t.Fatalf("got %+v, want revisions 3, 2 and 1", got)
	}
	if got[0].Result != "failed" || !got[0].Current || got[1].Result != "succeeded" || got[1].Current || got[2].AppVersion != "1.10" {
		t.Errorf("got %+v", got)
	}
	if plugins := got[1].Plugins; len(plugins) != 1 || plugins[0].Name != "mirror" || !strings.HasPrefix(plugins[0].Digest, "sha256:") {
		t.Errorf("revision 2 has the plugins %+v", plugins)
	}
	if !strings.Contains(got[2].By, "@") || got[2].Time.IsZero() || got[2].Objects != 2 {
		t.Errorf("revision 1 is %+v", got[2])
	}
	env.Run("history", "-a", "app").OK().Says("1.10", "failed", "mirror", got[1].Plugins[0].Digest[:19])

	env.Run("history", "-a", "app", "--from", "1", "--to", "2").OK().NoWrites().
		Matches(`- +colour: blue`, `\+ +colour: red`, `@@ delete configmap/old`, `id: "934881e3"`, `image: mirror.example.com/`)
	env.Run("history", "-a", "app", "--to", "3").OK().Matches(`- +colour: red`, `\+ +colour: green`)
	env.Run("history", "-a", "app", "--from", "3", "--to", "1", "-o", "json").OK().Says(`"kind": "RevisionDiff"`, `"before": "green"`, `"after": "blue"`)
	env.Run("history", "-a", "app", "--from", "7").Exit(1).Says("no revision 7")
	env.Run("history", "-a", "absent").Exit(1).Says("does not exist")
	env.Run("history", "-a", "label:a=b").Exit(1).Says("no record")

	env.Delete()
	env.Eventually("nothing is left", func() bool { return len(env.Contents()) == 0 })
}

func TestTheLastTenRevisionsAreKept(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	for i := range 11 {
		env.Deploy(revisionSettings(fmt.Sprint("shade-", i+1)))
	}
	if requests := env.Deploy(revisionSettings("shade-12")).Requests.For("secrets"); len(requests) != 3 {
		t.Errorf("a revision cost %d requests, want a list, a create and a delete:\n%s", len(requests), requests)
	}
	if got := revisionNumbers(revisionsOf(env)); !slices.Equal(got, []int{12, 11, 10, 9, 8, 7, 6, 5, 4, 3}) {
		t.Errorf("kept %v", got)
	}
	for _, secret := range env.List("secrets") {
		if _, labelled := secret.GetLabels()["kapp.k14s.io/app"]; labelled || len(secret.GetOwnerReferences()) > 0 {
			t.Errorf("%s has the app's label or an owner", secret.GetName())
		}
	}
	env.Run("rollback", "-a", "app", "-y", "--to", "2").Exit(1).NoWrites().Says("no revision 2", "oldest is 3")
}

func TestALargeRevisionIsSplit(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	random := rand.NewChaCha8([32]byte{})
	var blobs, manifests []string
	for i := range 3 {
		noise := make([]byte, 500<<10)
		_, _ = random.Read(noise)
		blobs = append(blobs, "x"+base64.StdEncoding.EncodeToString(noise))
		manifests = append(manifests, e2e.ConfigMap(fmt.Sprint("blob-", i), "{data: "+blobs[i]+"}"))
	}
	env.Deploy(e2e.Join(manifests...))
	parts := env.Names("secrets", revisionLabel)
	if len(parts) < 2 {
		t.Fatalf("the revision is in %v", parts)
	}
	env.Deploy(revisionSettings("blue"))
	env.Run("rollback", "-a", "app", "-y").OK()
	if env.Field("cm/blob-2", ".data.data") != blobs[2] {
		t.Error("the rollback did not restore the data")
	}

	env.Remove("secret/" + parts[1])
	env.Run("rollback", "-a", "app", "-y", "--to", "1").Exit(1).NoWrites().Says("revision 1 is damaged", parts[1])
	env.Delete()
	env.WantEmpty()
}

func TestRevisionsFollowARename(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	other := env.Sibling(t)
	login := func(pin string) string { return e2e.Secret("login", "{pin: "+pin+"}") }
	env.Deploy(e2e.Join(revisionSettings("blue"), login("first")))
	env.Deploy(e2e.Join(revisionSettings("red"), login("second")))
	env.Run("rename", "-a", "app", "--new-name", "shop", "-y").OK()
	env.Run("drift", "-a", "shop").OK()
	env.Run("rename", "-a", "shop", "--new-name", "app", "--new-namespace", other.NS, "-y").OK()
	if left := env.Names("secrets", revisionLabel); len(left) > 0 {
		t.Errorf("the rename left %v behind", left)
	}

	// The Secret is in another namespace than the revisions now, so they no longer hold it.
	other.Run("rollback", "-a", "app", "-y").OK().Says("Secret/"+env.NS+"/login", "left as it is")
	env.Want("cm/settings", ".data.colour", "blue")
	env.Want("secret/login", ".data.pin", base64.StdEncoding.EncodeToString([]byte("second")))
	other.Delete()
	env.WantEmpty()
	other.WantEmpty()
}

func TestADeployWithoutRightsOnSecretsOnlyWarns(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	user := []string{"--kubeconfig", env.User("deployer", `[{apiGroups: [""], resources: [configmaps], verbs: [get, list, create, update, delete]}]`)}
	env.Deploy(revisionSettings("blue"))
	env.Deploy(revisionSettings("red"), append(user, "--strict")...).Says("rollback and drift are off")
	env.Want("cm/settings", ".data.colour", "red")
	env.Run(append([]string{"history", "-a", "app"}, user...)...).Exit(1).Says("forbidden")
	env.Run("drift", "-a", "app").Exit(1).Says("changed since revision 1")
	env.Delete(user...).Says("they stay", revisionLabel)
}

package e2e_test

import (
	"os"
	"strings"
	"testing"

	"davit.dev/davit/internal/dev/localcluster"
	"davit.dev/davit/internal/e2e"
)

// The files in testdata/format-1 were written by the first release, and every later one must open them: never regenerate them.
func TestStateOfFormatOneStillOpens(t *testing.T) {
	t.Parallel()
	env := e2e.NewPrivate(t, localcluster.Options{}) // The files name their namespace.
	env.Kubectl("create", "namespace", "format-1")
	env.Kubectl("create", "-n", "format-1", "--field-manager", "kapp", "-f", e2e.Path(t, "testdata/format-1/cluster.json"))
	run := func(args ...string) e2e.Result { return env.Run(append(args, "-a", "shop", "-n", "format-1", "-y")...) }

	env.Run("list", "-n", "format-1").OK().Says("shop", "1.10")
	run("history").OK().Matches(`^2\s.*\s1\.10\s.*succeeded`, `^1\s.*\s1\.9\s.*succeeded`)
	run("history", "--from", "1").OK().Matches(`- +colour: blue`, `\+ +colour: red`)
	run("drift").OK()

	plan, err := os.ReadFile(e2e.Path(t, "testdata/format-1/plan.json"))
	if err != nil {
		t.Fatal(err)
	}
	// The plan is for the cluster and the objects of its day, which go by their UIDs.
	env.File("plan.json", strings.NewReplacer(
		"UID-OF-KUBE-SYSTEM", env.Field("ns/kube-system", ".metadata.uid"),
		"UID-OF-SETTINGS", env.Field("format-1/cm/settings", ".metadata.uid"),
		"TIME-OF-SETTINGS", env.Field("format-1/cm/settings", ".metadata.creationTimestamp"),
		"UID-OF-LOGIN", env.Field("format-1/secret/login", ".metadata.uid"),
		"TIME-OF-LOGIN", env.Field("format-1/secret/login", ".metadata.creationTimestamp"),
	).Replace(string(plan)))
	run("apply", "plan.json").OK()
	env.Want("format-1/cm/settings", ".data.colour", "green")
	env.WantPresent("format-1/cm/extra")
	env.WantAbsent("format-1/secret/login")

	env.Patch("format-1/cm/settings", "data: {token: issued}") // The stored rules keep it.
	run("rollback", "--to", "1").OK()
	env.Want("format-1/cm/settings", ".data", `{"colour":"blue","id":"934881e3","token":"issued"}`)
	env.Want("format-1/cm/settings", `.metadata.annotations.example\.test/version`, "1.9")
	env.WantPresent("format-1/secret/login")
	run("delete").OK()
	if left := env.Kubectl("get", "cm,secret", "-n", "format-1", "-o", "name").Stdout; strings.Count(left, "\n") > 1 {
		t.Errorf("the delete left:\n%s", left)
	}
}

func TestANewerFormatIsRefusedAndLeftUntouched(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(revisionSettings("blue"))
	env.Deploy(revisionSettings("red"))
	planfileMake(env, revisionSettings("green")).OK()
	const format = `.metadata.annotations.davit\.dev/format`
	revision := "secret/" + env.Names("secrets", revisionLabel)[0]
	env.Want("cm/app", format, "1")
	env.Want(revision, format, "1")
	refused := func(commands ...string) {
		t.Helper()
		for _, command := range commands {
			env.Run(append(strings.Fields(command), "-a", "app", "-y")...).Exit(1).NoWrites().Says(`format "9"`, "upgrade davit")
		}
	}

	env.Patch("cm/app", `metadata: {annotations: {davit.dev/format: "9"}}`)
	refused("history", "rollback", "drift", "delete", "apply plan.json", "rename --new-name other")
	env.Patch("cm/app", `metadata: {annotations: {davit.dev/format: "1"}}`)

	env.Patch(revision, `metadata: {annotations: {davit.dev/format: "9"}}`)
	refused("history", "rollback", "drift", "delete", "rename --new-namespace default")
	deploy := env.Deploy(revisionSettings("green")).Says(`format "9"`, "rollback and drift are off")
	if writes := deploy.Requests.For("secrets").Writes(); len(writes) > 0 {
		t.Errorf("the deploy wrote revisions:\n%s", writes)
	}
}

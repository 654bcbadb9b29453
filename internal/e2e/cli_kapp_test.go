package e2e_test

import (
	"crypto/md5"
	"fmt"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/internal/e2e"
)

func TestKappsDiffsFollowTheFiles(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	kapp := cliAs(t, "kapp")
	app := func(value string, names ...string) string {
		return e2e.Join(cliMaps(value, names...), e2e.ConfigMap("v", "{key: "+value+"}", `kapp.k14s.io/versioned: ""`))
	}
	env.Deploy(app("one", "z", "a"))

	var output cliOutput
	env.Program(kapp, env.DeployArgs(app("two", "z", "m"), "--diff-run", "-c", "--json")...).Run().OK().JSON(&output)
	var want []string
	for _, change := range []string{"create configmap/v-ver-2", "update configmap/z", "create configmap/m", "delete configmap/a"} {
		want = append(want, "@@ "+change+" (v1) namespace: "+env.NS+" @@\n")
	}
	if got := output.Lines[1 : len(output.Lines)-1]; !slices.Equal(got, want) {
		t.Fatalf("got the headers %q, want %q", got, want)
	}
	const version = "  ...\n  1,  1   data:\n  2     -   key: one\n      2 +   key: two\n  3,  3   kind: ConfigMap\n  4,  4   metadata:\n"
	if output.Blocks[0] != version {
		t.Errorf("the new version's diff is\n%swant\n%s", output.Blocks[0], version)
	}

	env.Program(kapp, env.DeployArgs(app("one", "z", "m"), "--diff-run", "--diff-changes-yaml")...).Run().OK().
		Says("kind: ConfigMap\nmetadata:\n  labels:\n", "  namespace: $NS\n\n---\n# delete: configmap/a (v1) namespace: $NS\n\n")
}

func TestKappsRefusalIsTheSameFromADryRunAndAWrite(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	kapp := cliAs(t, "kapp")
	const lead = `kapp: Error: create service/web (v1) namespace: $NS:
  Creating resource service/web (v1) namespace: $NS:
    API server says:
      Service "web" is invalid: `
	for _, validate := range []string{"--validate=true", "--validate=false"} {
		env.Program(kapp, env.DeployArgs("{apiVersion: v1, kind: Service, metadata: {name: web}}", validate)...).Run().Exit(1).
			Says(lead + "spec.ports:\n        Required value (reason: Invalid)\n")
		env.Program(kapp, env.DeployArgs(e2e.Service("web", 70000), validate)...).Run().Exit(1).
			Says(lead+"\n\n  - spec.ports[0].port: Invalid value: 70000", "\n\n  - spec.ports[0].targetPort: ", "\n\n (reason: Invalid)\n")
	}
}

func TestKappsWordsForWhatIsMissing(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	kapp := cliAs(t, "kapp")
	refused := func(manifests string, flags ...string) e2e.Result {
		return env.Program(kapp, env.DeployArgs(manifests, flags...)...).Run().Exit(1)
	}
	refused(e2e.ConfigMap("theirs", "{}", `kapp.k14s.io/exists: ""`), "--apply-timeout", "2s").
		Says(":  ^ Retryable error: External resource doesn't exists\n", "kapp: Error: Timed out waiting after 2s:\n  Last error: exists configmap/theirs")
	refused(cliMaps("one", "a"), "--yes=false").Matches(`^kapp: Error: Asking for confirmation:\n  EOF\n\z`)
	refused("# nothing").Says("Trying to apply empty set of resources")
	refused(cliMaps("one", "a"), "--map-ns", "x=y").Says("Expected to find mapped namespace for '$NS'")
	refused("{apiVersion: absent.test/v1, kind: Thing, metadata: {name: a}}").Says("Expected to find kind 'absent.test/v1/Thing', but did not")
	env.Program(kapp, "delete", "-a", "new", "--prev-app", "old").Run().OK().
		Says("App 'old' (namespace: $NS) does not exist\n\nApp 'new' (namespace: $NS) does not exist\n")
}

func TestKappsDeleteSaysBelowTheTableThatItIsPartial(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(cliMaps("one", "a", "b"))
	env.Delete("--filter-name", "a").Says("0 noop\n\nApp 'app' (namespace: $NS) will not be fully deleted")
}

func TestKappsTimeoutOfOneObject(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Program(cliAs(t, "kapp"), env.DeployArgs(e2e.Deployment("web", "never-ready"), "--wait-resource-timeout", "1s")...).Run().Exit(1).
		Says(": error: reconcile deployment/web", "namespace: $NS:\n  Errored:\n    Resource timed out waiting after 1s\n").Omits(" ^ waiting on")
}

func TestKappsLineForPodsThatMayNotBeListed(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	other := env.Sibling(t)
	const rights = "[{apiGroups: [''], resources: [configmaps, secrets], verbs: ['*']}]"
	as := "--kubeconfig=" + env.User("limited", rights)
	env.Grant(other, "limited", rights)
	app := func(value string) string { return e2e.Join(cliMapIn(other.NS, "far"), cliMaps(value, "near")) }
	env.Eventually("the second Role is in force", func() bool { return env.Diff(app("a"), as).Code == 3 })
	kapp := cliAs(t, "kapp")
	deploy := func(value string, flags ...string) e2e.Result {
		return env.Program(kapp, env.DeployArgs(app(value), flags...)...).Run().OK()
	}
	line := env.Expand(`Pod watching error: pods is forbidden: User cannot list resource "pods" in API group "" in the namespace(s) "$NS", "` + other.NS + "\"\n")
	for value, tty := range map[string]string{"a": "--tty", "b": "--tty=false"} {
		if result := deploy(value, as, tty); !strings.Contains(result.Stdout, line) {
			t.Errorf("stdout lacks %q\n%s", line, result)
		}
	}
	deploy("c", as, "--logs=false").Omits("Pod watching")
	deploy("e").Omits("Pod watching")
}

func TestKappsLinesForWarningsOrphansAndOldChanges(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	kapp := cliAs(t, "kapp")
	deprecated := func(name string) string { return "{apiVersion: v1, kind: Endpoints, metadata: {name: " + name + "}}" }
	const warning = "Warning: v1 Endpoints is deprecated"
	if result := env.Program(kapp, env.DeployArgs(deprecated("a"))...).Run().OK(); strings.Count(result.Stdout, warning) != 1 || result.Stderr != "" {
		t.Errorf("want the warning once, on stdout\n%s", result)
	}
	var output cliOutput
	result := env.Deploy(e2e.Join(deprecated("b"), e2e.ConfigMap("kept", "{}", "kapp.k14s.io/delete-strategy: orphan")), "--json").JSON(&output)
	if !slices.ContainsFunc(output.Lines, func(line string) bool { return strings.HasPrefix(line, warning) }) {
		t.Errorf("want the warning among the lines\n%s", result)
	}

	result = env.Deploy(deprecated("b"), "--json", "--app-changes-max-to-keep", "1").JSON(&output).
		Says("Wait to: 0 reconcile, 1 delete, 0 noop", "ok: delete configmap/kept")
	cliWantRows(t, env, result, "op op_strategy wait_to", "delete orphan delete")
	if last := output.Lines[len(output.Lines)-2:]; !slices.Equal(last, []string{"Deleted 2 older app changes", "Succeeded"}) {
		t.Errorf("the last lines are %q", last)
	}
}

func TestKappsTreeIsInTheOrderOfAssociations(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	names := strings.Fields("a b c d e f g h")
	env.Deploy(cliMaps("one", names...))
	env.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: "0", labels: {kapp.k14s.io/app: "` + env.Field("cm/a", `.metadata.labels.kapp\.k14s\.io/app`) + `"}}}`)
	association := func(name string) string { return fmt.Sprintf("%x", md5.Sum([]byte(env.NS+"//ConfigMap/"+name))) }
	slices.SortFunc(names, func(a, b string) int { return strings.Compare(association(a), association(b)) })
	cliWantRows(t, env, env.Run("inspect", "-a", "app", "--tree", "--json"), "name", append(names, "0")...)
}

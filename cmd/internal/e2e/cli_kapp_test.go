package e2e_test

import (
	"slices"
	"testing"

	"davit.dev/davit/cmd/internal/e2e"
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

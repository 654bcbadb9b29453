package e2e_test

import (
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/internal/e2e"
)

const appVersionConfig = "apiVersion: kapp.k14s.io/v1alpha1\nkind: Config\nappVersion: "

func TestAppVersionShowsAsText(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := e2e.Join(appVersionConfig+"{value: 1.10}", e2e.ConfigMap("settings", "{}"))
	everywhere := func(version string) {
		t.Helper()
		for _, args := range [][]string{{"list"}, {"inspect", "-a", "app"}, {"history", "-a", "app"}, {"app-change", "list", "-a", "app"}} {
			env.Run(append(args, "--tty")...).OK().Says(version)
			env.Run(append(args, "-o", "json")...).OK().Says(`"` + version + `"`)
		}
	}
	env.Deploy(app)
	everywhere("1.10")
	stored := env.Get("cm/settings")

	env.Deploy(app, "--app-version", "2.0e1")
	everywhere("2.0e1")
	env.Want("cm/settings", ".metadata.resourceVersion", stored.GetResourceVersion())
	env.Deploy(app, "--app-version", "2.0e1").NoWrites()
	for key, value := range stored.GetAnnotations() {
		if value == "1.10" {
			t.Errorf("the annotation %s has the version, which is not stamped by default", key)
		}
	}
}

func TestAppVersionStampRestartsNothing(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := e2e.Join(
		appVersionConfig+"{annotation: example.test/version}",
		e2e.ConfigMap("settings", "{}", `kapp.k14s.io/versioned: ""`),
		e2e.Secret("login", "{pin: secret-pin}", `kapp.k14s.io/versioned: ""`),
		e2e.Job("migrate", "true", "kapp.k14s.io/update-strategy: always-replace"),
		e2e.Deployment("web", "example.test/web:1"))
	stamped := func(path, version string) {
		t.Helper()
		for _, ref := range []string{"cm/settings-ver-1", "secret/login-ver-1", "job/migrate", "deploy/web"} {
			env.Want(ref, ".metadata.annotations."+path, version)
		}
	}
	env.Deploy(app, "--app-version", "1.9")
	pods, job := env.Names("pods"), env.Field("job/migrate", ".metadata.uid")

	env.Deploy(app, "--app-version", "1.10").Says("0 create, 0 delete, 4 update")
	stamped(`example\.test/version`, "1.10")
	env.Deploy(app, "--app-version", "1.10").NoWrites()

	env.Deploy(app, "--app-version", "1.10", "--app-version-annotation", "release").Says("0 create, 0 delete")
	stamped("release", "1.10")
	stamped(`example\.test/version`, "")

	env.Want("job/migrate", ".metadata.uid", job)
	if now := env.Names("pods"); !slices.Equal(now, pods) {
		t.Errorf("the pods are %v, want %v still", now, pods)
	}
}

func TestAppVersionIsInferredButNeverOutdated(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := func(first, second string) string {
		labelled := func(name, version string) string {
			return strings.Replace(e2e.ConfigMap(name, "{}"), "metadata:\n", "metadata:\n  labels: {app.kubernetes.io/version: '"+version+"'}\n", 1)
		}
		return e2e.Join(labelled("first", first), labelled("second", second), e2e.ConfigMap("unlabelled", "{}"))
	}
	list := func() e2e.Result { return env.Run("list", "--tty").OK() }

	env.Deploy(app("1.10", "1.10"))
	list().Matches(`1\.10.*inferred`)
	env.Deploy(app("1.10", "1.10"), "--app-version", "v7.7")
	list().Says("v7.7").Omits("inferred")
	env.Deploy(app("1.11", "1.11"))
	list().Matches(`1\.11.*inferred`).Omits("v7.7")
	env.Deploy(app("1.11", "1.12"))
	list().Omits("1.11", "1.12", "v7.7")
}

package e2e_test

import (
	"slices"
	"testing"

	"davit.dev/davit/internal/dev/tools"
	"davit.dev/davit/internal/e2e"
)

func TestHelmReleaseIsTakenOver(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	writeChart(env, "values.yaml", "{extra: true, colour: blue}",
		"templates/web.yaml", e2e.Join(e2e.Deployment("web", "example.test/web:1"), e2e.Service("web", 80), e2e.ConfigMap("settings", "{colour: {{ .Values.colour }}}")),
		"templates/extra.yaml", "{{ if .Values.extra }}\n"+e2e.Join(e2e.ConfigMap("extra", "{}"), e2e.ConfigMap("precious", "{}", "helm.sh/resource-policy: keep"))+"{{ end }}",
		"templates/hook.yaml", e2e.Job("seed", "exit 0", "helm.sh/hook: pre-install"))
	env.Helm("install", "app", "shop", "--set", "colour=red")
	env.Await("deploy/web", ".status.readyReplicas", "1")
	pods, seed := env.Names("pods"), env.Field("job/seed", ".metadata.uid")

	deployChart(env, "--diff-run").OK().NoWrites().Says("takes over the Helm release 'app'", "go back to their defaults: colour")
	deployChart(env, "--filter-kind", "Service").Exit(1).NoWrites().Says("as a whole")
	env.Run("plan", "-a", "app", "--chart", "shop", "--out", "plan.json").OK()
	env.Helm("upgrade", "app", "shop")
	env.Run("apply", "plan.json").Exit(1).NoWrites().Says("Helm has changed the release")
	deployChart(env, "--set", "colour=red,extra=false").OK()
	env.Want("deploy/web", ".metadata.generation", env.Field("deploy/web", ".status.observedGeneration"))
	env.Want("job/seed", ".metadata.uid", seed)
	env.WantAbsent("cm/extra")
	env.WantPresent("cm/precious")
	if now := env.Names("pods"); !slices.Equal(now, pods) {
		t.Errorf("the pods were %v, and are %v", pods, now)
	}
	deployChart(env, "--set", "colour=red,extra=false").OK().NoWrites()
	env.Program(e2e.Need(t, tools.Helm), "uninstall", "app").Run().Exit(1).Says("not found")
	env.Run("rollback", "-a", "app", "-y").OK()
	env.WantPresent("cm/extra", "deploy/web")

	env.Apply(e2e.ConfigMap("theirs", "{}", "helm.sh/hook: pre-upgrade"))
	env.File("shop/templates/clash.yaml", e2e.ConfigMap("theirs", "{}", "helm.sh/hook: pre-upgrade"))
	deployChart(env).Exit(1).NoWrites().Says("not part of the app")
	env.Delete()
	env.WantAbsent("job/seed")
}

func TestAFailedHelmInstallIsTakenOverAsAnInstall(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	writeChart(env, "templates/settings.yaml", e2e.ConfigMap("settings", `{new: "{{ .Release.IsInstall }}"}`),
		"templates/hook.yaml", e2e.Job("seed", "exit {{ .Values.code }}", "helm.sh/hook: pre-install"))
	env.Program(e2e.Need(t, tools.Helm), "install", "app", "shop", "--set", "code=1").Run().Exit(1)
	deployChart(env, "--set", "code=0").OK()
	env.Want("job/seed", ".status.succeeded", "1")
	env.Want("cm/settings", ".data.new", "true")
	env.Run("history", "-a", "app").OK().Omits("helm")
}

package e2e_test

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"davit.dev/davit/builtin"
	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/engine"
	"davit.dev/davit/internal/e2e"
)

// embedBuild builds testdata/embed as a module of its own, which cannot reach our internal packages.
func embedBuild(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, source := range map[string]string{"main.go": "testdata/embed/main.go", "go.mod": "go.mod", "go.sum": "go.sum"} {
		data, err := os.ReadFile(e2e.Path(t, source))
		if err != nil {
			t.Fatal(err)
		}
		if name == "go.mod" {
			text := strings.Replace(string(data), "module davit.dev/davit", "module example.test/embed", 1)
			data = []byte(text + "\nrequire davit.dev/davit v0.0.0\n\nreplace davit.dev/davit => " + strconv.Quote(e2e.Path(t, ".")) + "\n")
		}
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	program := filepath.Join(dir, "embed.exe")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", program, ".")
	build.Dir, build.Env = dir, append(os.Environ(), "GOWORK=off")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build the example: %v\n%s", err, output)
	}
	return program
}

func TestEmbedInAnotherModule(t *testing.T) {
	t.Parallel()
	env, program := e2e.New(t), embedBuild(t)
	env.File("shop/app.yaml", e2e.Join(e2e.ConfigMap("settings", "{colour: blue}"), e2e.Deployment("web", "example.test/web:1")))

	env.Program(program, "$NS", "shop").Run().OK().Says("2 create", "create ConfigMap/$NS/settings", "create Deployment/$NS/web")
	env.Want("deploy/web", ".metadata.labels.team", "payments")
	env.Want("deploy/web", ".status.readyReplicas", "1")
	env.Program(program, "$NS", "shop").Run().OK().Says("0 create, 0 delete, 0 update").NoWrites()

	env.Deploy(e2e.ConfigMap("taken", "{}"), "-a", "other")
	env.File("shop/more.yaml", e2e.ConfigMap("taken", "{}"))
	env.Program(program, "$NS", "shop").Run().Exit(1).Says("ConfigMap/$NS/taken belongs to other").NoWrites()

	env.Delete("-a", "shop")
	env.WantAbsent("cm/settings", "deploy/web", "cm/shop")
}

func TestEmbedSeesEventsOutcomesAndTypedErrors(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	objects, _, err := manifest.Parse("app.yaml", []byte(e2e.Join(
		e2e.Job("broken", "exit 1", "kapp.k14s.io/change-group: jobs"),
		e2e.ConfigMap("blocked", "{}", "kapp.k14s.io/change-rule: upsert after upserting jobs"),
		e2e.Secret("free", "{}"),
	)))
	rules, _, _, loadErr := builtin.Load(nil)
	if err := errors.Join(err, loadErr); err != nil {
		t.Fatal(err)
	}
	stages, err := rules.Pipeline(builtin.Options{})
	seen := map[string][]engine.EventType{}
	client, newErr := engine.New(env.Config, engine.Options{OnEvent: func(event engine.Event) {
		if event.Change != nil {
			seen[event.Change.ID.Name] = slices.Compact(append(seen[event.Change.ID.Name], event.Type))
		}
	}})
	if err := errors.Join(err, newErr); err != nil {
		t.Fatal(err)
	}
	target := engine.Target{App: "shop", Namespace: env.NS}
	plan, err := client.Plan(t.Context(), engine.Deploy{Target: target, Objects: objects, Pipeline: stages})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.App(t.Context(), target); !errors.As(err, new(*engine.NotFoundError)) {
		t.Errorf("after planning, reading the app gives %v, want a NotFoundError", err)
	}

	result, err := client.Apply(t.Context(), plan, engine.ApplyOptions{ContinueOnWaitError: true})
	if failed, ok := errors.AsType[*engine.ChangeError](err); !ok || !failed.Waiting || failed.Change.ID.Name != "broken" {
		t.Errorf("got %v, want the failed wait for the Job", err)
	}
	states := map[string]engine.State{}
	for _, outcome := range result.Outcomes {
		states[outcome.Change.ID.Name] = outcome.State
	}
	if want := (map[string]engine.State{"broken": engine.Unhealthy, "blocked": engine.NotStarted, "free": engine.Done}); !maps.Equal(states, want) {
		t.Errorf("the outcomes are %v, want %v", states, want)
	}
	want := map[string][]engine.EventType{
		"broken": {engine.EventApplying, engine.EventApplied, engine.EventWaiting, engine.EventFailed},
		"free":   {engine.EventApplying, engine.EventApplied, engine.EventDone},
	}
	if !maps.EqualFunc(seen, want, slices.Equal) {
		t.Errorf("the events are %v, want %v", seen, want)
	}
}

func TestEmbeddingLinksNeitherHelmNorKustomize(t *testing.T) {
	t.Parallel()
	linked, err := exec.Command("go", "list", "-deps", "davit.dev/davit/engine", "davit.dev/davit/builtin", "davit.dev/davit/builtin/manifest").Output()
	if err != nil || strings.Contains(string(linked), "helm.sh/") || strings.Contains(string(linked), "sigs.k8s.io/kustomize") {
		t.Errorf("got %v and:\n%s", err, linked)
	}
}

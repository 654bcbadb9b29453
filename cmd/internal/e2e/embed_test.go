package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"davit.dev/davit/cmd/internal/e2e"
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

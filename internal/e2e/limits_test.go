package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"davit.dev/davit/internal/dev/proxy"
	"davit.dev/davit/internal/e2e"
)

func TestAnObjectThatOnlyEtcdRefusesReplacesNothing(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Apply(e2e.CRD("Widget"))
	widget := func(size int, annotation string) string {
		return fmt.Sprintf("{apiVersion: $NS.example.test/v1, kind: Widget, metadata: {name: w, annotations: {%s}}, body: %s}", annotation, strings.Repeat("x", size))
	}
	env.Deploy(widget(1_500_000, ""), "--wait=false").Omits("Warning")
	env.TryDeploy(widget(1_600_000, "kapp.k14s.io/update-strategy: always-replace")).Exit(1).NoWrites().Says("a replace could lose it")
	env.TryDeploy(widget(1_600_000, "")).Exit(1).Says("most clusters store no object over 1536", "too large")
	env.WantPresent("widgets.$NS.example.test/w")
}

func TestAppNamesOfEveryLength(t *testing.T) {
	t.Parallel()
	// A label value has at most 63 characters, and a ConfigMap's name 253.
	for _, length := range []int{64, 253} {
		t.Run(fmt.Sprint(length), func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			name := strings.Repeat("a", length)
			env.Deploy(e2e.ConfigMap("settings", "{colour: red}"))
			// As an old kapp left it, whose history is found by the app's name.
			env.Patch("cm/app", "{metadata: {annotations: {kapp.k14s.io/app-changes-use-app-label: null}}}")
			env.Run("rename", "-a", "app", "--new-name", name, "-y").OK()
			env.Deploy(e2e.ConfigMap("settings", "{colour: blue}"), "-a", name).Omits("Warning")
			env.Run("rollback", "-a", name, "-y").OK()
			env.Want("cm/settings", ".data.colour", "red")
			env.Delete("-a", name)
			env.WantEmpty()
		})
	}
	t.Run("too long", func(t *testing.T) {
		t.Parallel()
		env := e2e.New(t)
		env.TryDeploy(e2e.ConfigMap("settings", "{}"), "-a", strings.Repeat("a", 254)).Exit(1).NoWrites().Says("at most 253")
		name := strings.Repeat("a", 241)
		env.TryDeploy(e2e.ConfigMap(name, "{}"), "-a", name).Exit(1).NoWrites().Says("leaves 240 characters")
	})
}

func TestAPruneSeesEveryPageOfAList(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	var manifests []string
	for i := range 1001 {
		manifests = append(manifests, e2e.ConfigMap(fmt.Sprintf("n%04d", i), "{}"))
	}
	env.Deploy(e2e.Join(manifests...), "--validate=false")
	diff := env.Diff(e2e.Join(manifests[:1000]...)).Exit(3).Says("0 create, 1 delete, 0 update", "n1000")
	if len(diff.Requests.Where(func(r proxy.Request) bool { return r.URL.Query().Has("continue") })) == 0 {
		t.Errorf("the list had one page:\n%s", diff.Requests)
	}
}

package plugins_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins"
	"davit.dev/davit/sdk/abi"
)

func compiled(r *rig) bool { return strings.Contains(r.log.String(), "compiling plugin") }

func TestAColdCacheCompilesOnlyWhenThatPays(t *testing.T) {
	for ci, compiles := range map[string][]bool{
		"":     {false, true, false},
		"true": {false, false, false, false, false, true, false},
	} {
		t.Setenv("CI", ci)
		dir := t.TempDir()
		for i, want := range compiles {
			r := rigWithCache(t, dir)
			wantEqual(t, result(must(r.render(r.guest("append", "works"), settings))(t)), "works")
			if compiled(r) != want {
				t.Errorf("with CI=%s, command %d compiled: %t, want %t", ci, i+1, compiled(r), want)
			}
			r.Close()
		}
	}

	var large strings.Builder
	for i := range 40 {
		fmt.Fprintf(&large, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a%d}, data: {a: %s}}\n", i, strings.Repeat("x", 10_000))
	}
	r := rigWithCache(t, t.TempDir())
	must(r.render(r.guest("append", "works"), large.String()))(t)
	wantEqual(t, compiled(r), true)
}

func TestAModuleIsCompiledAtOnceForALargeApp(t *testing.T) {
	for objects, want := range map[int]bool{50: false, 1000: true} {
		r := rigWithCache(t, t.TempDir())
		r.Objects = objects
		must(r.Open(t.Context(), build(t, "testdata/guest"), ""))(t)
		if compiled(r) != want {
			t.Errorf("for %d objects, compiled: %t, want %t", objects, compiled(r), want)
		}
	}
}

func TestAModuleThatCarriesItsDescriptionIsNotAsked(t *testing.T) {
	r, path := newRig(t), build(t, "testdata/guest")
	plain := must(os.ReadFile(path))(t)
	carrying := must(r.WithDescription(t.Context(), path, plain))(t)
	wantEqual(t, string(must(r.WithDescription(t.Context(), path, carrying))(t)) == string(carrying), true)

	cold := rigWithCache(t, t.TempDir())
	cold.Executable = "no-such-program"
	ref := write(t, "guest.wasm", carrying)
	wantEqual(t, must(cold.Open(t.Context(), ref, ""))(t).Description, must(r.Open(t.Context(), path, ""))(t).Description)
	working := r.load(ref, plugins.Options{Config: map[string]any{"mode": "append", "text": "works"}})
	wantEqual(t, result(must(r.render(working, settings))(t)), "works")

	_, err := r.Open(t.Context(), write(t, "cut.wasm", carrying[:40]), "")
	wantError(t, err, "is not a valid WASM module")
}

func TestACallThatIsTooSlowInterpretedIsMadeAgain(t *testing.T) {
	r := rigWithCache(t, t.TempDir())
	slow := &slowUntilCompiled{rig: r, cluster: cluster{objects: parse(t, "{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}, data: {user: c2hvcA==}}")}}
	r.env.Cluster, r.env.Namespace = slow, "shop"
	p := r.load(build(t, "testdata/guest"), plugins.Options{
		Config: map[string]any{"mode": "fetch", "text": "db"}, Grants: []abi.Grant{abi.GrantLookup}, Timeout: time.Minute,
	})
	wantEqual(t, must(r.render(p, settings))(t)[1].Text("data", "user"), "c2hvcA==")
	wantEqual(t, compiled(r), true)
}

// slowUntilCompiled answers no lookup of an interpreted module.
type slowUntilCompiled struct {
	cluster
	rig *rig
}

func (c *slowUntilCompiled) Get(ctx context.Context, apiVersion string, id pipeline.ID) (*pipeline.Object, error) {
	if !compiled(c.rig) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return c.cluster.Get(ctx, apiVersion, id)
}

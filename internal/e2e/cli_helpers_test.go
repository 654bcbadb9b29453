package e2e_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/internal/e2e"
)

// cliOutput is what --json prints.
type cliOutput struct {
	Tables []struct {
		Content string
		Header  map[string]string
		Rows    []map[string]string
		Notes   []string
	}
	Blocks, Lines []string
}

// cliWantRows checks some columns, named with spaces between them, of the first
// table of a run with --json.
func cliWantRows(t *testing.T, env *e2e.Env, result e2e.Result, columns string, want ...string) {
	t.Helper()
	var output cliOutput
	if result.JSON(&output); len(output.Tables) == 0 {
		t.Fatalf("no table\n%s", result)
	}
	var got []string
	for _, row := range output.Tables[0].Rows {
		var cells []string
		for column := range strings.FieldsSeq(columns) {
			cell, ok := row[column]
			if !ok {
				t.Fatalf("no column %q\n%s", column, result)
			}
			cells = append(cells, cell)
		}
		got = append(got, strings.TrimSpace(strings.Join(cells, " ")))
	}
	if !slices.EqualFunc(got, want, func(got, want string) bool { return got == env.Expand(want) }) {
		t.Errorf("columns %s: got %q, want %q\n%s", columns, got, want, result)
	}
}

// cliWantApps checks the names that list prints.
func cliWantApps(t *testing.T, env *e2e.Env, want ...string) {
	t.Helper()
	cliWantRows(t, env, env.Run("list", "--json").OK(), "name", want...)
}

// cliAs returns a link to davit under another name.
func cliAs(t *testing.T, name string) string {
	t.Helper()
	link := filepath.Join(t.TempDir(), name)
	if err := os.Symlink(e2e.Binary(t), link); err != nil {
		t.Fatal(err)
	}
	return link
}

// cliMaps returns a ConfigMap for each name, all with the same value.
func cliMaps(value string, names ...string) string {
	var manifests []string
	for _, name := range names {
		manifests = append(manifests, e2e.ConfigMap(name, "{key: "+value+"}"))
	}
	return e2e.Join(manifests...)
}

func cliMapIn(namespace, name string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", namespace: " + namespace + "}}"
}

// cliPod returns a Pod whose containers, "setup" first, echo their own names.
func cliPod(name, annotations string) string {
	return `apiVersion: v1
kind: Pod
metadata: {name: ` + name + `, annotations: ` + annotations + `}
spec:
  initContainers: [{name: setup, image: example.test/a:1, args: ["echo from-setup;"]}]
  containers:
  - {name: main, image: example.test/a:1, args: ["echo first; echo from-main;"]}
  - {name: side, image: example.test/a:1, args: ["echo from-side;"]}
`
}

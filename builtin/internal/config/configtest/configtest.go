// Package configtest builds objects and rules from YAML, for tests.
package configtest

import (
	"maps"
	"strings"
	"testing"

	"davit.dev/davit/builtin/internal/config"
	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/pipeline"
)

// Header is the two lines that start a Config document.
const Header = "apiVersion: " + config.APIVersion + "\nkind: " + config.Kind + "\n"

// Objects reads text as the file app.yaml.
func Objects(t testing.TB, text string) []*pipeline.Object {
	t.Helper()
	objects, _, err := manifest.Parse("app.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

// Object returns the object ns/x of a kind such as "apps/v1 Deployment", with the
// fields of a YAML map. Those may give it another name and namespace.
func Object(t testing.TB, kind, fields string) *pipeline.Object {
	t.Helper()
	decoded, err := manifest.Decode("fields", []byte(fields))
	if err != nil {
		t.Fatal(err)
	}
	given, _ := decoded.(map[string]any)
	tree, metadata := map[string]any{}, map[string]any{"name": "x", "namespace": "ns"}
	maps.Copy(tree, given)
	givenMetadata, _ := given["metadata"].(map[string]any)
	maps.Copy(metadata, givenMetadata)
	tree["apiVersion"], tree["kind"], _ = strings.Cut(kind, " ")
	tree["metadata"] = metadata
	return pipeline.NewObject(tree, pipeline.Source{File: "app.yaml", Line: 1})
}

// Rules returns the defaults, and the rules of a Config document without its header.
func Rules(t testing.TB, text string) *config.Config {
	t.Helper()
	rules, _, warnings, err := config.Load(Objects(t, Header+text))
	if err != nil || len(warnings) > 0 {
		t.Fatalf("load rules: %v %v", err, warnings)
	}
	return rules
}

// Same fails the test unless two objects have the same content.
func Same(t testing.TB, got, want *pipeline.Object) {
	t.Helper()
	if !pipeline.Equal(got.Tree(), want.Tree()) {
		t.Errorf("got:\n%s\nwant:\n%s", manifest.YAML(got.Tree()), manifest.YAML(want.Tree()))
	}
}

// Says fails the test unless text holds each of some parts.
func Says(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

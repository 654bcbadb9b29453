package manifest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/pipeline"
)

func trees(objects []*pipeline.Object) []any {
	out := []any{}
	for _, obj := range objects {
		out = append(out, obj.Tree())
	}
	return out
}

func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// expectPair checks for the two ConfigMaps that all of testdata/same holds.
func expectPair(t *testing.T, objects []*pipeline.Object, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	want, err := pipeline.DecodeJSON([]byte(fixture(t, "expected.json")))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, any(trees(objects))); diff != "" {
		t.Errorf("objects differ (-want +got):\n%s", diff)
	}
}

func eachFixture(t *testing.T, folder string, test func(t *testing.T, path string)) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join("testdata", folder, "*"))
	if len(paths) == 0 {
		t.Fatalf("no files in testdata/%s", folder)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) { test(t, path) })
	}
}

func TestSavedFormsReadAlike(t *testing.T) {
	eachFixture(t, "same", func(t *testing.T, path string) {
		objects, _, err := manifest.Read(t.Context(), nil, path)
		expectPair(t, objects, err)
	})
}

// A file's name starts with the line that its error must name.
func TestAmbiguousFilesAreRefusedByLine(t *testing.T) {
	eachFixture(t, "refused", func(t *testing.T, path string) {
		line, _, _ := strings.Cut(strings.TrimPrefix(filepath.Base(path), "line-"), ".")
		objects, _, err := manifest.Read(t.Context(), nil, path)
		if want := path + ":" + line + ": "; objects != nil || err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %d objects and error %v, want an error at %s", len(objects), err, want)
		}
	})
}

package dev_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "davit.dev/davit/"

// floors gives each folder its floor. A folder imports itself and the floors below it.
var floors = map[string]int{
	"sdk": 1, "pipeline": 1,
	"internal": 2,
	"builtin":  3, "plugins": 3, "engine": 3,
	"cmd": 4,
}

// drivers use the product from outside. They may import any of it, and it imports none of them.
var drivers = []string{"internal/dev", "internal/e2e"}

func folderOf(file string) string {
	folder, _, _ := strings.Cut(file, "/")
	return folder
}

// onlyLibraries restricts the folders that everyone else builds on.
var onlyLibraries = map[string][]string{
	"sdk":      {},
	"pipeline": {"k8s.io/apimachinery"},
}

// confined lists the only places that may use a library.
var confined = map[string][]string{
	"github.com/tetratelabs/wazero": {"plugins"},
	"oras.land/oras-go":             {"plugins", "builtin/helm", "internal/registries"},
	"helm.sh/helm":                  {"builtin/helm"},
	"sigs.k8s.io/kustomize/api":     {"builtin/kustomize"},
	"k8s.io/client-go":              {"engine", "cmd", "internal/dev", "internal/e2e"},
	"github.com/spf13/cobra":        {"cmd"},
	"carvel.dev/ytt":                {"builtin"},
	"go.yaml.in/yaml/v3":            {"builtin/manifest", "plugins/internal/script", "plugins/internal/secrets", "cmd/internal/project"},
	"go.starlark.net":               {"plugins/internal/script"},
}

func within(path string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return path == prefix || strings.HasPrefix(path, prefix+"/") })
}

// objection returns why file may not import path, or "".
func objection(file, path string) string {
	folder := folderOf(file)
	floor, known := floors[folder]
	host, _, _ := strings.Cut(path, "/")
	switch own, isOwn := strings.CutPrefix(path, module); {
	case !known:
		return "Go code belongs in one of the folders of this test"
	case path == "C":
		return "davit builds without cgo"
	case !strings.Contains(host, "."):
		return ""
	case isOwn && within(file, drivers...):
		return ""
	case isOwn && within(own, drivers...):
		return "the product may not depend on its tooling"
	case isOwn && !within(own, folder) && floors[folderOf(own)] >= floor:
		return "it is not on a floor below " + folder
	case isOwn:
		return ""
	}
	if libraries, restricted := onlyLibraries[folder]; restricted && !within(path, libraries...) {
		return folder + " may not use this library"
	}
	for library, places := range confined {
		if within(path, library) && !within(file, places...) {
			return "it is confined to " + strings.Join(places, " and ")
		}
	}
	return ""
}

// TestImports reads the files themselves, so that it covers every platform.
// Tests, and generators that run by hand, may use what they like.
func TestImports(t *testing.T) {
	root, files := os.DirFS("../.."), 0
	err := fs.WalkDir(root, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "testdata" || entry.Name() == ".git"):
			return fs.SkipDir
		case !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(root, file)
		if err != nil || strings.Contains(string(source), "//go:build ignore\n") {
			return err
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file, source, parser.ImportsOnly)
		if err != nil {
			return err
		}
		files++
		for _, spec := range parsed.Imports {
			path, _ := strconv.Unquote(spec.Path.Value)
			if why := objection(file, path); why != "" {
				t.Errorf("%s imports %s: %s", file, path, why)
			}
		}
		return nil
	})
	if err != nil || files == 0 {
		t.Fatalf("read %d files: %v", files, err)
	}
}

func TestImportRulesRefuse(t *testing.T) {
	for file, path := range map[string]string{
		"sdk/a.go":                   "k8s.io/apimachinery/pkg/types",
		"sdk/b.go":                   module + "pipeline",
		"pipeline/b.go":              module + "internal/marks",
		"pipeline/a.go":              "github.com/hashicorp/go-hclog",
		"builtin/a.go":               module + "engine",
		"builtin/internal/diff/a.go": "go.yaml.in/yaml/v3",
		"plugins/a.go":               "k8s.io/client-go/rest",
		"engine/a.go":                module + "builtin/manifest",
		"engine/b.go":                "C",
		"sdk/c.go":                   module + "internal/marks",
		"internal/kinds/a.go":        module + "engine",
		"internal/marks/a.go":        "github.com/spf13/cobra",
		"cmd/davit/a.go":             module + "internal/dev/proxy",
		"util/a.go":                  "fmt",
	} {
		if objection(file, path) == "" {
			t.Errorf("%s may import %s", file, path)
		}
	}
}

// "go install" refuses a module with replacements, and the control plane's
// sources would weigh on everyone who imports ours.
func TestModuleStaysLight(t *testing.T) {
	goMod, err := os.ReadFile("../../go.mod")
	if err != nil {
		t.Fatal(err)
	}
	if found := regexp.MustCompile(`(?m)^replace\b|k8s\.io/kubernetes |go\.etcd\.io/`).Find(goMod); found != nil {
		t.Errorf("go.mod has %q", found)
	}
}

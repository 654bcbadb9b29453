package manifest_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/pipeline"
)

// wordParser makes a ConfigMap of each word in a .words file.
type wordParser struct {
	pipeline.Origin
	calls int
}

func (*wordParser) Matches(name string) bool { return strings.HasSuffix(name, ".words") }

func (p *wordParser) Parse(_ context.Context, _ *pipeline.Env, inputs []pipeline.File) (parsed pipeline.Parsed, _ error) {
	p.calls++
	for _, in := range inputs {
		for word := range strings.FieldsSeq(string(in.Data)) {
			tree := map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": word}}
			parsed.Objects = append(parsed.Objects, pipeline.NewObject(tree, pipeline.Source{File: in.Name}))
		}
	}
	return parsed, nil
}

func inFolder(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

const oneObject = "{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}"

func TestMatchingFilesGoToTheirParserInOneCall(t *testing.T) {
	inFolder(t, map[string]string{"app/a.words": "a", "app/b.yaml": oneObject, "app/c.words": "c d", "app/README": "e"})
	words := &wordParser{}
	files := manifest.FetchFiles(t.Context(), nil, "app")
	files.Parsers = []pipeline.FileParser{words}
	parsed, err := pipeline.Parse(t.Context(), &pipeline.Env{}, files)
	var names string
	for _, obj := range parsed.Objects {
		names += obj.ID().Name
	}
	if err != nil || names != "abcd" || words.calls != 1 || len(parsed.Unread) > 0 {
		t.Errorf("read %q in %d calls, unread %v: %v", names, words.calls, parsed.Unread, err)
	}
}

func TestFetchedFilesAreCountedAndNotReadAgain(t *testing.T) {
	inFolder(t, map[string]string{"app/a.yaml": oneObject, "app/README": "apiVersion", "b.json": `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "c"}}`})
	files := manifest.FetchFiles(t.Context(), strings.NewReader(oneObject+"\n---\n"+oneObject), "app", "b.json", "-", "app")
	if err := errors.Join(os.RemoveAll("app"), os.Remove("b.json")); err != nil {
		t.Fatal(err)
	}
	parsed, err := pipeline.Parse(t.Context(), &pipeline.Env{}, files)
	if err != nil || len(parsed.Objects) != 4 || files.RoughCount() != 4 {
		t.Errorf("counted %d and parsed %d objects, want 4: %v", files.RoughCount(), len(parsed.Objects), err)
	}
}

func TestUnreadSources(t *testing.T) {
	inFolder(t, map[string]string{"empty.yaml": "", "mark.yaml": "\xff\xfe", "blank/a.yaml": "# nothing", "bare/README": "", "app/b.yaml": oneObject, "other/b.yaml": oneObject,
		"half/a.yaml": "\n", "half/b.yaml": oneObject, "half/c.yaml": "# later", "half/.keep": "", "query.yaml": "null\n"})
	const isEmpty = " is empty (if that is meant, write a comment into it)"
	if err := os.Symlink("../other", "app/link"); err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string][]string{
		"empty.yaml other": {"empty.yaml" + isEmpty},
		"mark.yaml":        {"mark.yaml" + isEmpty},
		"query.yaml":       {"query.yaml" + isEmpty},
		"half":             {filepath.FromSlash("half/a.yaml") + isEmpty},
		"blank/a.yaml":     nil,
		"- other":          {"stdin gave no object"},
		"blank bare":       {"blank gave no object", "bare gave no object"},
		"app":              {filepath.FromSlash("app/link") + " is a link to a folder, and was not followed"},
		"app app/link":     nil,
	} {
		files := manifest.FetchFiles(t.Context(), strings.NewReader("kind: List\nitems: []"), strings.Fields(args)...)
		parsed, err := pipeline.Parse(t.Context(), &pipeline.Env{}, files)
		var got []string
		for _, unread := range parsed.Unread {
			got = append(got, unread.String())
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", args, err, diff)
		}
	}
}

package builtin_test

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"davit.dev/davit/builtin"
	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/pipeline"
)

// Each file in testdata/stages has manifests, perhaps live objects, and lines of
// the form "Kind/namespace/name path = value" about the objects that would be sent.
func TestStagesWithoutACluster(t *testing.T) {
	files, err := filepath.Glob("testdata/stages/*.txtar")
	if err != nil || len(files) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			archive, err := txtar.ParseFile(file)
			if err != nil {
				t.Fatal(err)
			}
			parts := map[string][]byte{}
			for _, part := range archive.Files {
				parts[part.Name] = part.Data
			}
			got := stagesOutcome(t, parts)
			if difference := cmp.Diff(string(parts["want"]), got); difference != "" {
				t.Errorf("(-want +got):\n%s", difference)
			}
		})
	}
}

func stagesOutcome(t *testing.T, parts map[string][]byte) string {
	t.Helper()
	var lines []string
	env := &pipeline.Env{
		App:       pipeline.App{LabelKey: "kapp.k14s.io/app", LabelValue: "ours"},
		Live:      map[pipeline.ID]*pipeline.Object{},
		Now:       time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC),
		OnFinding: func(finding pipeline.Finding) { lines = append(lines, "warning: "+finding.Error()) },
	}
	parse := func(name string) []*pipeline.Object {
		objects, _, err := manifest.Parse(name, parts[name])
		if err != nil {
			t.Fatal(err)
		}
		return objects
	}
	for _, obj := range parse("live.yaml") {
		env.Live[obj.ID()] = obj
	}
	rules, objects, _, err := builtin.Load(parse("app.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	stages, err := rules.Pipeline(builtin.Options{})
	if err != nil {
		t.Fatal(err)
	}
	plan, err := stages.Compare(context.Background(), env, pipeline.Input{Objects: objects})
	if err != nil {
		return "error: " + strings.ReplaceAll(err.Error(), "\n", "\nerror: ") + "\n"
	}
	for line := range strings.Lines(string(parts["want"])) {
		question, _, isField := strings.Cut(line, " = ")
		if !isField {
			continue
		}
		name, at, _ := strings.Cut(question, " ")
		path, err := pipeline.ParsePath(at)
		i := slices.IndexFunc(plan.Changes, func(change *pipeline.Change) bool { return change.ID.String() == name })
		if err != nil || i < 0 {
			t.Fatalf("%s: no such object or path (%v)", question, err)
		}
		answer := "absent"
		if value, ok := plan.Changes[i].Desired.Get(path...); ok {
			answer = strings.Join(strings.Fields(string(manifest.YAML(value))), " ")
		}
		lines = append(lines, question+" = "+answer)
	}
	return strings.Join(lines, "\n") + "\n"
}

package handback

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"davit.dev/davit/builtin/internal/config"
	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

func read(t *testing.T, path string) []*pipeline.Object {
	t.Helper()
	objects, _, err := manifest.Read(t.Context(), nil, path)
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

// The fixture is what kapp v0.60 left in a cluster, so this compares the whole
// imitation of kapp with the real one: labels, names, references and hashes.
func TestRecomputesTheMarksThatKappLeft(t *testing.T) {
	const folder = "../../../testdata/takeover/"
	env := &pipeline.Env{
		App:  pipeline.App{LabelKey: marks.App, LabelValue: "1798197330862430486"},
		Live: map[pipeline.ID]*pipeline.Object{},
	}
	for _, live := range read(t, folder+"as-kapp-left-it.json") {
		env.Live[live.ID()] = live
	}
	objects, obstacles := readAsKapp(read(t, folder+"app.yaml"), nil)
	for i, obj := range objects {
		objects[i] = obj.With(pipeline.Path{"metadata", "namespace"}, "takeover")
	}
	plan, err := kappPipeline(config.Default(), false).Compare(t.Context(), env, pipeline.Input{Objects: objects})
	if err != nil || len(obstacles) > 0 || len(plan.Changes) != 10 {
		t.Fatalf("got the plan %v, the obstacles %v and the error %v", plan, obstacles, err)
	}
	for _, change := range plan.Changes {
		want := map[string]string{}
		for _, key := range []string{marks.Original, marks.OriginalHash} {
			want[key], _ = change.Live.Annotation(key)
		}
		got, err := newMarker(config.Default()).annotations(t.Context(), change.Manifest, change.Live)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: error %v, marks differ (-kapp +ours):\n%s", change.ID, err, diff)
		}
	}
}

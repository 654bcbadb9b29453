package plugins_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins"
	"davit.dev/davit/sdk/abi"
)

var abi1 = plugins.Options{Config: map[string]any{"colour": "red"}, Grants: []abi.Grant{abi.GrantLookup}}

func wantEqual[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// This test and its fixture are the promise of ABI 1. Neither may be changed to make it pass.
func TestABI1StillRuns(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	p := r.load(build(t, "testdata/abi1"), abi1)
	const widget = "---\n{apiVersion: example.com/v1, kind: Widget, metadata: {name: w, namespace: shop, labels: {keep: x}}, spec: {sources: [settings]}}\n"

	wantObjects(t, must(r.render(p, settings+configMap("drop")+widget))(t),
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}, data: {colour: red}}\n"+widget)
	wantText(t, r.log.String(), "[WARN]  abi1: saw settings\n")
	_, err := r.render(p, settings+configMap("fail"))
	wantError(t, err, "ConfigMap/fail: plugin abi1: transform: told to fail")

	objects := parse(t, settings+widget+configMap("old"))
	first, w, old := objects[0], objects[1], objects[2]
	wantEqual(t, must(p.Refs[0].Refs(ctx, r.env, objects))(t), []pipeline.Ref{{From: w.ID(), Path: pipeline.Path{"spec", "sources", 0}, To: first.ID()}})

	live := w.With(pipeline.Path{"spec"}, map[string]any{"size": int64(9007199254740993)})
	rebased := must(p.Rebase[0].Rebase(ctx, r.env, []pipeline.Pair{{Desired: first, Live: first}, {Desired: w, Live: live}}))(t)
	wantEqual(t, []any{rebased[0] == first, rebased[1].Tree()}, []any{true, live.Tree()})

	plan := &pipeline.Plan{Changes: []*pipeline.Change{
		{ID: w.ID(), Op: pipeline.Update, Desired: w, Live: live},
		{ID: first.ID(), Op: pipeline.Create, Desired: first},
		{ID: old.ID(), Op: pipeline.Delete, Live: old},
	}}
	must(0, p.Check[0].Check(ctx, r.env, plan))(t)
	wantEqual(t, r.findings, []string{"error: app.yaml:5: ConfigMap/old: no deletions"})
	edges := must(p.Order[0].Order(ctx, r.env, plan))(t).Edges
	wantEqual(t, []any{len(edges), edges[0].First.ID, edges[0].Then.ID}, []any{1, first.ID(), old.ID()})

	for _, state := range []pipeline.State{"ready", "waiting", "failed"} {
		watched := w.With(pipeline.Path{"metadata", "annotations", "phase"}, "watched").With(pipeline.Path{"status", "phase"}, string(state))
		wantEqual(t, must(p.Ready[0].Ready(ctx, r.env, []*pipeline.Object{first, watched}))(t),
			[]pipeline.Readiness{{}, {State: state, Message: "says so", Recheck: state == "waiting"}})
	}
}

package report

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"davit.dev/davit/pipeline"
)

var usual = DiffOptions{Context: 2, LineNumbers: true}

func TestPlanViews(t *testing.T) {
	for name, show := range map[string]func(View, Plan) string{
		"diff.txt":         func(v View, p Plan) string { return diffs(v, p, usual) },
		"diff-compact.txt": func(v View, p Plan) string { return diffs(v, p, DiffOptions{}) },
		"diff-color.txt":   func(v View, p Plan) string { v.Color = true; return diffs(v, p, DiffOptions{LineNumbers: true}) },
		"notices.txt":      func(v View, p Plan) string { return strings.Join(v.Notices(p.Changes), "\n") + "\n" },
		"changes.yaml":     func(v View, p Plan) string { return everything(t, v, p)["yaml"] },
		"plan.json":        func(v View, p Plan) string { return asJSON(t, v.PlanDocument(p)) },
		"plan.md":          View.Markdown,
		"plan.mmd":         func(v View, p Plan) string { return v.Mermaid(p.Graph) },
	} {
		t.Run(name, func(t *testing.T) { golden(t, name, show(shop(t))) })
	}
}

func TestOnlyAMovedDashIsTidiedAway(t *testing.T) {
	for _, c := range []struct{ name, before, after, want string }{
		{"a first key is added", "[{b: 1}]", "[{a: 1, b: 1}]", "+ - a: 1\n"},
		{"a first key is removed", "[{a: 1, b: 1}]", "[{b: 1}]", "- - a: 1\n"},
		{"an item is split", "[{a: 1, b: 1}]", "[{a: 1}, {b: 1}]", "-   b: 1\n+ - b: 1\n"},
		{"a key moves down a level", "[{b: 1}]", "[{a: {b: 1}}]", "- - b: 1\n+ - a:\n+     b: 1\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			const head = "apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: x}\nspec: "
			view, plan := planOffline(t, head+c.before, head+c.after)
			if _, body := view.Diff(plan.Changes[0], DiffOptions{}); body != "  ...\n"+c.want {
				t.Errorf("got:\n%swant:\n  ...\n%s", body, c.want)
			}
		})
	}
}

func TestLostData(t *testing.T) {
	for manifest, want := range map[string]bool{
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: x}}":                                                                      true,
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: x, annotations: {kapp.k14s.io/delete-strategy: orphan}}}":                 false,
		"{apiVersion: v1, kind: PersistentVolume, metadata: {name: x}}":                                                                           true,
		"{apiVersion: v1, kind: Namespace, metadata: {name: x}}":                                                                                  true,
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: x}}":                                                                                  false,
		"{apiVersion: v1, kind: Secret, metadata: {name: x}, data: {a: YQ==}}":                                                                    false,
		"{apiVersion: v1, kind: Secret, metadata: {name: x, managedFields: [{manager: issuer, fieldsV1: {f:data: {f:a: {}}}}]}, data: {a: YQ==}}": true,
		"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: x}}":                                              true,
		"{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: x}, spec: {}}":                                                                 false,
		"{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: x}, spec: {volumeClaimTemplates: [{}]}}":                                       true,
		"{apiVersion: example.com/v1, kind: Database, metadata: {name: x}, spec: {nodes: [{storage: 1Gi}]}}":                                      true,
		"{apiVersion: example.com/v1, kind: Route, metadata: {name: x}, spec: {host: a}}":                                                         false,
	} {
		view, plan := planOffline(t, manifest, "")
		if got := view.changeEntry(plan.Changes[0]).DeletesData; got != want {
			t.Errorf("deleting %s: deletesData = %t, want %t", manifest, got, want)
		}
	}
}

// bigChange edits every tenth line of a ConfigMap of 900 KB.
func bigChange() *pipeline.Change {
	side := func(edit string) *pipeline.Object {
		var text strings.Builder
		for i := range 30000 {
			word := "setting"
			if i%10 == 0 {
				word = edit
			}
			fmt.Fprintf(&text, "section.%06d.%s = true\n", i, word)
		}
		return pipeline.NewObject(map[string]any{
			"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "big"}, "data": map[string]any{"file": text.String()},
		}, pipeline.Source{})
	}
	before, after := side("setting"), side("changed")
	return &pipeline.Change{ID: after.ID(), Op: pipeline.Update, Live: before, Desired: after, Before: before, After: after}
}

func TestABigDiffIsExactAndLight(t *testing.T) {
	change := bigChange()
	var start, end runtime.MemStats
	runtime.ReadMemStats(&start)
	_, body := View{}.Diff(change, DiffOptions{Context: 2})
	runtime.ReadMemStats(&end)
	if added, removed := strings.Count(body, "\n+ "), strings.Count(body, "\n- "); added != 3000 || removed != 3000 {
		t.Errorf("%d lines added and %d removed, want 3000 of each", added, removed)
	}
	if allocated := (end.TotalAlloc - start.TotalAlloc) >> 20; allocated > 50 {
		t.Errorf("the diff allocated %d MB, want at most 50", allocated)
	}
}

func BenchmarkBigDiff(b *testing.B) {
	change := bigChange()
	b.ReportAllocs()
	for b.Loop() {
		View{}.Diff(change, usual)
	}
}

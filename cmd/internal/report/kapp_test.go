package report

import "testing"

func TestKappsContextLines(t *testing.T) {
	const head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}\ndata: "
	view, plan := planOffline(t, head+"{a: a, b: b, c: old, d: d}", head+"{a: a, b: b, c: new, d: d}")
	view.Kapp = true
	const edit = "-   c: old\n+   c: new\n"
	for context, want := range map[int]string{
		0: edit,
		1: edit + "  ...\n    d: d\n",
		2: "  ...\n    b: b\n" + edit + "    d: d\n  kind: ConfigMap\n",
	} {
		if _, body := view.Diff(plan.Changes[0], DiffOptions{Context: context}); body != want {
			t.Errorf("context %d: got:\n%swant:\n%s", context, body, want)
		}
	}
}

package report_test

import (
	"strings"
	"testing"

	"davit.dev/davit/cmd/internal/kapp"
	"davit.dev/davit/cmd/internal/report"
	"davit.dev/davit/cmd/internal/ui"
)

func TestKappsContextLines(t *testing.T) {
	const head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}\ndata: "
	view, plan := report.PlanOffline(t, head+"{a: a, b: b, c: old, d: d}", head+"{a: a, b: b, c: new, d: d}")
	const edit = "-   c: old\n+   c: new\n"
	for context, want := range map[int]string{
		0: edit,
		1: edit + "  ...\n    d: d\n",
		2: "  ...\n    b: b\n" + edit + "    d: d\n  kind: ConfigMap\n",
	} {
		if _, body := (kapp.Dialect{View: view}).Diff(plan.Changes[0], report.DiffOptions{Context: context}); body != want {
			t.Errorf("context %d: got:\n%swant:\n%s", context, body, want)
		}
	}
}

func TestKappsDiff(t *testing.T) {
	view, plan := report.Shop(t)
	report.Golden(t, "diff-kapp.txt", report.Diffs(kapp.Dialect{View: view}, plan, report.DiffOptions{Context: 2, LineNumbers: true}))
}

func TestKappGetsNoNotices(t *testing.T) {
	view, plan := report.Shop(t)
	var out strings.Builder
	kapp.Dialect{View: view, UI: ui.New(nil, &out, &out, ui.Options{TTY: true})}.Notices(plan.Changes, nil)
	if out.Len() > 0 {
		t.Errorf("notices = %q, want none", &out)
	}
}

package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"davit.dev/davit/cmd/internal/filter"
	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// The columns that several tables share.
var (
	objectColumns    = []ui.Column{{Title: "Namespace"}, {Title: "Name"}, {Title: "Kind"}, {Title: "Version", Hidden: true}}
	readinessColumns = []ui.Column{{Title: "Rs", Key: "reconcile_state"}, {Title: "Ri", Key: "reconcile_info", Flexible: true}}
)

func objectCells(obj *pipeline.Object) []ui.Cell {
	id := obj.ID()
	return ui.Row(namespaceText(id.Namespace), id.Name, id.Kind, obj.APIVersion())
}

func namespaceText(namespace string) string { return cmp.Or(namespace, "(cluster)") }

func readinessCells(out *output, live *pipeline.Object, readiness pipeline.Readiness) []ui.Cell {
	if marks.UID(live) == "" { // a manifest, which no server has stored
		return ui.Row("", "")
	}
	info := ui.Cell{Text: ui.Wrap(out.scrub(readiness.Message), 35)}
	switch readiness.State {
	case pipeline.Waiting:
		return []ui.Cell{{Text: "ongoing", Style: ui.Red}, info}
	case pipeline.Failed:
		return []ui.Cell{{Text: "fail", Style: ui.Red}, info}
	}
	return []ui.Cell{{Text: "ok"}, info}
}

// successCell shows whether an app change succeeded; nil is one that has not ended.
func successCell(successful *bool) ui.Cell {
	switch {
	case successful == nil:
		return ui.Cell{}
	case *successful:
		return ui.Cell{Text: "true"}
	}
	return ui.Cell{Text: "false", Style: ui.Red}
}

func ageOf(obj *pipeline.Object) string { return ageText(filter.Created(obj), time.Now()) }

// ageText returns an age in its largest whole unit, as in "5m" or "3d".
func ageText(since, now time.Time) string {
	if since.IsZero() {
		return ""
	}
	const day = 24 * time.Hour
	switch age := max(now.Sub(since), 0); {
	case age < time.Minute:
		return fmt.Sprintf("%ds", age/time.Second)
	case age < time.Hour:
		return fmt.Sprintf("%dm", age/time.Minute)
	case age < day:
		return fmt.Sprintf("%dh", age/time.Hour)
	default:
		return fmt.Sprintf("%dd", age/day)
	}
}

func timeText(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format(time.RFC3339)
}

func sortObjects(objects []*pipeline.Object) {
	slices.SortStableFunc(objects, func(a, b *pipeline.Object) int { return a.ID().Compare(b.ID()) })
}

func sortRows(rows [][]ui.Cell) {
	slices.SortStableFunc(rows, func(a, b []ui.Cell) int {
		return slices.CompareFunc(a, b, func(a, b ui.Cell) int { return strings.Compare(a.Text, b.Text) })
	})
}

package report

import (
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/pipeline"
)

var kappActions = map[pipeline.Op]string{pipeline.Create: "Creating", pipeline.Update: "Updating", pipeline.Delete: "Deleting"}

// KappRefusal returns what kapp says of a change that the server turned down with
// status or, for an object that someone else is to create, does not have yet.
func KappRefusal(op pipeline.Op, obj *pipeline.Object, status *apierrors.StatusError) string {
	if op == pipeline.Exists {
		return "External resource doesn't exists"
	}
	return fmt.Sprintf("%s resource %s: API server says: %s (reason: %s)", kappActions[op], obj, status, status.ErrStatus.Reason)
}

// DiffOrder returns a plan's changes in the order of their diffs. For kapp that
// is the plan's own, which follows the files, with versioned objects first.
func (v View) DiffOrder(changes []*pipeline.Change) []*pipeline.Change {
	rank := func(change *pipeline.Change) int {
		if obj := subject(change); obj.HasAnnotation("kapp.k14s.io/versioned") && versionSuffix.MatchString(change.ID.Name) {
			return 0
		}
		return 1
	}
	return slices.SortedStableFunc(slices.Values(changes), func(a, b *pipeline.Change) int {
		if v.Kapp {
			return rank(a) - rank(b)
		}
		return a.ID.Compare(b.ID)
	})
}

// kappContext cuts a whole diff down as kapp does. It shows one line fewer before
// an edit than after it, and marks a gap only where unchanged lines resume.
func kappContext(rows []row, context int) []row {
	isEdit := func(r row) bool { return r.kind != keptRow }
	var shown []row
	resumes := true
	for i, r := range rows {
		switch {
		case isEdit(r):
			shown = append(shown, r)
		case context >= 0 && !slices.ContainsFunc(rows[max(0, i-context):i+min(context, len(rows)-i)], isEdit):
			resumes = true
		default:
			if resumes && i > 0 {
				shown = append(shown, row{kind: gapRow})
			}
			shown, resumes = append(shown, r), false
		}
	}
	return shown
}

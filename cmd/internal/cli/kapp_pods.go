package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine"
)

// showClosedNamespaces prints kapp's line about the app's namespaces in which the
// user may not look for pods.
func (f *flow) showClosedNamespaces(ctx context.Context, target engine.Target, plan *engine.Plan) {
	isClosed := func(namespace string) bool {
		_, err := f.client.List(ctx, engine.Query{APIVersion: "v1", Kind: "Pod", Namespace: namespace, Labels: plan.App.LabelKey + "=" + plan.App.LabelValue})
		return apierrors.IsForbidden(err)
	}
	if !isClosed("") {
		return
	}
	var before, now, closed []string
	if app, err := f.client.App(ctx, target); err == nil { // a new app has no record yet
		before = app.LastChange.Namespaces
	}
	for _, change := range plan.Changes {
		if change.Manifest != nil {
			now = append(now, change.ID.Namespace)
		}
	}
	slices.Sort(now)
	asked := map[string]bool{"": true, namespaceText(""): true}
	for _, namespace := range slices.Concat([]string{target.Namespace}, before, now) {
		if !asked[namespace] && isClosed(namespace) {
			closed = append(closed, strconv.Quote(namespace))
		}
		asked[namespace] = true
	}
	if len(closed) == 0 {
		return
	}
	line := `Pod watching error: pods is forbidden: User cannot list resource "pods" in API group "" in the namespace(s) ` + strings.Join(closed, ", ")
	if f.ui.ShowsLines() {
		f.ui.Line(line)
	} else {
		f.ui.Block(line + "\n")
	}
}

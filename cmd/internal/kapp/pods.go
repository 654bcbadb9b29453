package kapp

import (
	"context"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine"
)

// BeforeLogs prints kapp's line about the app's namespaces in which the
// user may not look for pods.
func (d Dialect) BeforeLogs(ctx context.Context, client *engine.Client, target engine.Target, plan *engine.Plan) {
	isClosed := func(namespace string) bool {
		_, err := client.List(ctx, engine.Query{APIVersion: "v1", Kind: "Pod", Namespace: namespace, Labels: plan.App.LabelKey + "=" + plan.App.LabelValue})
		return apierrors.IsForbidden(err)
	}
	if !isClosed("") {
		return
	}
	var before, now, closed []string
	if app, err := client.App(ctx, target); err == nil { // a new app has no record yet
		before = app.LastChange.Namespaces
	}
	for _, change := range plan.Changes {
		if change.Manifest != nil {
			now = append(now, change.ID.Namespace)
		}
	}
	slices.Sort(now)
	asked := map[string]bool{"": true, "(cluster)": true}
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
	if d.UI.ShowsLines() {
		d.UI.Line(line)
	} else {
		d.UI.Block(line + "\n")
	}
}

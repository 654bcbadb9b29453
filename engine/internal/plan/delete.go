package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine/internal/cluster"
	"davit.dev/davit/engine/internal/state/revision"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/internal/settings"
	"davit.dev/davit/pipeline"
)

// Delete returns the intent to remove an app: its objects, then its history, then its record.
// If a filter leaves anything out, the record stays.
func Delete(ctx context.Context, app *cluster.Opened, request Request) (Intent, error) {
	intent, err := removal(app, request)
	if err != nil || app.Record == nil {
		return intent, err
	}
	note, ours := app.Record.Deploy()
	if ours && note.PlainHooks {
		intent.Request.Settings.Hooks = settings.HooksPlain
	}
	known, hasNone := note.DeleteHooks != nil, note.DeleteHooks != nil && !*note.DeleteHooks
	if !ours || hasNone || !runsHooks(intent) || intent.Request.plainHooks() {
		return intent, nil
	}
	intent.Operation.HooksAlways = true
	intent.Operation.Events = []string{"pre-delete", "post-delete"}
	if note.PostDelete {
		intent.Operation.Events = []string{"post-delete"} // What the others would need is gone.
	}
	intent.Request.Objects, err = storedHooks(ctx, app, intent.Operation.Events...)
	if newest, _ := app.Past.Newest(); err == nil && known && newest == nil {
		err = revision.ErrNone
	}
	switch {
	case err == nil:
		return intent, nil
	case !known && apierrors.IsForbidden(err): // An older release did not note whether there are any.
		finding := warning.HookIgnored.New("if the app has delete hooks, they do not run: %v", err)
		intent.Request.Findings = append(slices.Clip(request.Findings), finding)
		return intent, nil
	}
	return intent, fmt.Errorf("the delete hooks of %s cannot be read: %w; try again, or delete it without them "+
		"with --hooks skip", app, err)
}

// Forget is Delete, except that the objects only lose the app's marks, and stay in the cluster.
func Forget(app *cluster.Opened, request Request) (Intent, error) {
	intent, err := removal(app, request)
	intent.Operation.Forgets = true
	return intent, err
}

func removal(app *cluster.Opened, request Request) (Intent, error) {
	if err := app.MustExist(); err != nil {
		return Intent{}, err
	}
	if _, err := app.Past.Revisions(); errors.As(err, new(*revision.FormatError)) {
		return Intent{}, err
	}
	request.Objects = nil
	request.Rendered = true
	request.AllowEmpty = true
	request.AllKinds = true
	return newIntent(app, request, Operation{Name: opDelete, Prunes: PruneAll, Records: RecordRemoval})
}

// Test returns the intent to run the test hooks of an app's newest revision.
func Test(ctx context.Context, app *cluster.Opened, request Request) (Intent, error) {
	if err := app.MustHaveRecord(); err != nil {
		return Intent{}, err
	}
	if _, err := app.Past.Revisions(); err != nil {
		return Intent{}, err
	}
	if newest, _ := app.Past.Newest(); newest == nil {
		return Intent{}, fmt.Errorf("%s cannot be tested: %w", app, revision.ErrNone)
	}
	request.Objects = nil
	if _, ours := app.Record.Deploy(); ours {
		var err error
		if request.Objects, err = storedHooks(ctx, app, pipeline.HookTest); err != nil {
			return Intent{}, err
		}
	}
	request.Rendered = true
	request.Patch = true // The hooks are only a part of the app.
	// The deploy has reported on the manifests and rules.
	request.Pipeline.Check = filter(request.Pipeline.Check, func(check pipeline.Checker) bool { return check.Stage().Kind == pipeline.FromPlugin })
	request.Settings.Hooks = settings.HooksRun
	return newIntent(app, request, Operation{Name: opTest, Events: []string{pipeline.HookTest}, HooksAlways: true, Records: RecordKinds})
}

// storedHooks returns the hooks that the newest revision has for any of the events.
func storedHooks(ctx context.Context, app *cluster.Opened, events ...string) ([]*pipeline.Object, error) {
	if _, err := app.Past.Revisions(); err != nil {
		return nil, err
	}
	content, err := app.Past.Content(ctx)
	if err != nil || content.PlainHooks {
		return nil, err
	}
	return filter(content.Objects, func(obj *pipeline.Object) bool {
		return slices.ContainsFunc(marks.HookOf(obj).Events, func(event string) bool { return slices.Contains(events, event) })
	}), nil
}

// unseenByRemoval refuses to drop the record of objects that could not be seen.
func unseenByRemoval(view Cluster, b Basis) (findings []pipeline.Finding) {
	if !b.removes() {
		return nil
	}
	warn := func(format string, args ...any) { findings = append(findings, warning.CannotList.New(format, args...)) }
	for _, spot := range b.Observed.Blind {
		waived := b.App.IgnoreFailingAPIs && !apierrors.IsForbidden(spot.Err)
		if spot.Certain && !b.Compared.Partial && !waived {
			findings = append(findings, errorFinding("%s, where the app has objects: "+
				"delete it as a user who can, or delete a part of it with a filter", spot))
		} else {
			warn("%s: if the app has objects there, they stay", spot)
		}
	}
	for _, spot := range b.Observed.Unserved {
		warn("%s: unless its CRD is gone, the app's objects of that kind stay", spot)
	}
	if b.App.RecordsKinds() {
		return findings
	}
	if refused := b.Observed.Refused; refused > 0 {
		warn("%d lists were forbidden, and nothing records which kinds the app uses: objects that you cannot list stay", refused)
	}
	for _, gv := range view.FailedStores() {
		warn("API %s does not answer, and nothing records which kinds the app uses: if it has objects there, they stay", gv)
	}
	return findings
}

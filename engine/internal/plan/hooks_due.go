package plan

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"davit.dev/davit/engine/internal/state/record"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/settings"
	"davit.dev/davit/pipeline"
)

// runsHooks reports whether hooks can have a part in a plan. Under a filter they have none, and stay due.
func runsHooks(intent Intent) bool {
	return intent.Request.Settings.Hooks != settings.HooksSkip && intent.Request.Filter == nil
}

// dueEvents returns the events whose hooks run. moves is as [onlyMoves].
func dueEvents(b Basis, changes []*pipeline.Change, edited []*pipeline.Object, moves bool) []string {
	if len(b.Desired.Hooks) == 0 || !runsHooks(b.Intent) || len(b.Compared.Filtered) > 0 {
		return nil
	}
	events := b.Operation.Events
	switch {
	case moves && b.removes():
		return nil
	case moves:
		events = eventsOf(opUpgrade)
	case b.Installs() || b.Operation.HooksAlways:
		return events
	}
	if changesObjects(changes) || slices.ContainsFunc(edited, marks.IsHook) || hooksAreOwed(b.App.Record) {
		return events
	}
	return nil
}

// staleHooks returns the hooks that stay between deploys, and that the cluster lacks or has otherwise: a person has
// deleted or edited one, or a rollback has left it as a later revision wrote it.
func staleHooks(ctx context.Context, reads Reads, b Basis) (stale []*pipeline.Object, err error) {
	if !runsHooks(b.Intent) {
		return nil, nil
	}
	for _, event := range b.Operation.Events {
		var present []*pipeline.Object
		for _, hook := range hooksFor(b, event) {
			switch live := b.Observed.Live[hook.ID()]; {
			case event == pipeline.HookSyncFail || hook.HasAnnotation(marks.Nonce) || MadeAnew(cmp.Or(live, hook)):
			case live != nil:
				present = append(present, hook)
			case isLeftByInstall(hook):
				stale = append(stale, hook)
			}
		}
		changes, _, err := compareHooks(ctx, reads, b, event, present, b.Observed.Live)
		if err != nil {
			return nil, err
		}
		for _, change := range filter(changes, (*pipeline.Change).Writes) {
			stale = append(stale, change.Manifest)
		}
	}
	return stale, nil
}

// isLeftByInstall reports whether a hook exists from the first deploy on. One for upgrades alone may never have run.
func isLeftByInstall(hook *pipeline.Object) bool {
	marked := marks.HookOf(hook)
	runs := func(event string) bool {
		return event != pipeline.HookSyncFail && slices.Contains(marked.Events, event)
	}
	return !marked.DeleteOnSuccess && slices.ContainsFunc(eventsOf(opInstall), runs)
}

// hooksAreOwed reports whether the last deploy failed, or changed the app without its hooks.
func hooksAreOwed(r *record.Record) bool {
	if r.ChangeID() == "" {
		return false
	}
	note, current := r.Deploy()
	return current && note.HooksDue || !r.Spec.LastChange.Succeeded()
}

// owedHooks is what a deploy leaves for the next one.
type owedHooks struct{ install, upgrade bool }

// hooksOwedAfter tells which hooks are still due once a plan's rows are applied.
func hooksOwedAfter(b Basis, rows Rows) (owed owedHooks) {
	if !b.Compared.Partial {
		return owed
	}
	// A part of the app pays no debt of the whole.
	last, current := b.App.Record.Deploy()
	owed = owedHooks{install: current && last.Installing, upgrade: hooksAreOwed(b.App.Record)}
	ranItsOwn := slices.ContainsFunc(rows.Changes, func(change *pipeline.Change) bool { return change.Hook != "" })
	if ranItsOwn || b.Request.Settings.Hooks == settings.HooksSkip {
		return owed
	}
	owed.upgrade = owed.upgrade || changesObjects(rows.Changes) || slices.ContainsFunc(rows.Edited, marks.IsHook)
	owed.install = owed.install || b.Installs() && !rows.OnlyMoves && hasHookFor(b.Desired.Hooks, "-"+opInstall)
	return owed
}

// hasHookFor reports whether a hook has an event that ends in suffix.
func hasHookFor(hooks []*pipeline.Object, suffix string) bool {
	return slices.ContainsFunc(hooks, func(hook *pipeline.Object) bool {
		return slices.ContainsFunc(marks.HookOf(hook).Events, func(event string) bool { return strings.HasSuffix(event, suffix) })
	})
}

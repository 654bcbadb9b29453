package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"davit.dev/davit/engine/internal/cluster"
	"davit.dev/davit/engine/internal/plan/contents"
	"davit.dev/davit/engine/internal/state"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/pipeline"
)

const blockersShown = 40

// guardContents: a Namespace or CRD takes along all that it holds.
func guardContents(ctx context.Context, p *Plan) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for _, change := range p.Changes {
		if !kinds.HoldsObjects(change.ID) || !change.Deletes() && !Replaces(change) {
			continue
		}
		if change == p.HomeDeletion() && (!p.Removes() || p.Partial) { // It is refused already, whatever it holds.
			continue
		}
		group.Go(func() error {
			switch losses, err := lossesWith(ctx, p, p.View, change.Live); {
			case losses == "":
				return err
			case p.Request.DeleteContents && !strings.Contains(losses, contents.Protected):
				p.Env.Report(warning.DeletesContents.About(change.ID, "deleting it also deletes%s", losses))
			default:
				p.refuse(change.ID, "%s", refusalOf(losses))
			}
			return nil
		})
	}
	return group.Wait()
}

func refusalOf(losses string) string {
	if strings.Contains(losses, contents.Protected) {
		return "deleting it would also delete" + losses + "\nKeep it with the annotation " + marks.DeleteStrategy + `: orphan, or set ` + marks.Protect + ` to "false" on those objects`
	}
	return "deleting it would also delete" + losses +
		"\nMove or delete those first, keep it with the annotation " + marks.DeleteStrategy + ": orphan, or pass --dangerous-allow-deleting-contents"
}

// lossesWith lists, a line each, what must not go with holder. It is empty if nothing does.
func lossesWith(ctx context.Context, p *Plan, view *cluster.View, holder *pipeline.Object) (string, error) {
	if marks.IsTerminating(holder) {
		return "", nil
	}
	held, unseen, err := view.ContentsOf(ctx, holder, func(group string) bool { return mayBeDown(p, group) })
	if err != nil {
		return "", err
	}
	apps := append(p.group.deletedBefore(p), p.App)
	judge := contents.Judge{
		Labels: func(obj *pipeline.Object) bool {
			return slices.ContainsFunc(apps, func(app *state.App) bool { return app.Selects(obj) })
		},
		IsState: func(obj *pipeline.Object) bool {
			return slices.ContainsFunc(apps, func(app *state.App) bool { return app.IsState(obj) })
		},
		Owns:     func(obj *pipeline.Object) bool { return p.App.Owns(obj) && !(p.Removes() && isHook(p, obj)) },
		WholeApp: p.Removes() && !p.Partial, Get: view.GetOwner,
		Changes: slices.DeleteFunc(append(p.group.changesBefore(p), p.Changes...), func(change *pipeline.Change) bool { return change.Hook != "" }),
	}
	for _, manifest := range p.Manifests {
		if marks.KeepsItsName(manifest) {
			judge.Wanted = append(judge.Wanted, manifest.ID())
		}
	}
	var lines []string
	for _, blocker := range judge.Blockers(ctx, holder, held) {
		at := len(lines)
		if blocker.Why == contents.Protected { // first, since the list is cut
			at = 0
		}
		lines = slices.Insert(lines, at, fmt.Sprintf("%s (%s)", blocker.ID, blocker.Why))
	}
	if len(lines) > blockersShown {
		lines = append(lines[:blockersShown], fmt.Sprintf("and %d more", len(lines)-blockersShown))
	}
	if len(unseen) > 0 {
		lines = append(lines, "whatever it holds of the kinds that cannot be listed: "+Some(unseen))
	}
	if len(lines) == 0 {
		return "", context.Cause(ctx)
	}
	return ":\n  - " + strings.Join(lines, "\n  - "), nil
}

// mayBeDown reports whether the user does without an API group, or the plan itself removes it.
func mayBeDown(p *Plan, group string) bool {
	return p.App.IgnoreFailingAPIs || slices.ContainsFunc(p.Changes, func(change *pipeline.Change) bool {
		return change.Deletes() && change.ID.Is("apiregistration.k8s.io", "APIService") && change.Live.Text("spec", "group") == group
	})
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

// rollbackCommand returns the command that undoes a failed run, or "" if there is no way back.
func (f *flow) rollbackCommand(result *engine.Result) string {
	if result.RollbackRevision == 0 {
		return ""
	}
	app, cluster := result.Plan.App, f.global.cluster
	command := fmt.Sprintf("%s rollback -a %s -n %s --to %d", f.program, app.Name, app.Namespace, result.RollbackRevision)
	// Pasted without these, it could reach another cluster, or act as someone else.
	for _, flag := range [][2]string{
		{"kubeconfig", cluster.path}, {"context", cluster.overrides.CurrentContext},
		{"cluster", cluster.overrides.Context.Cluster}, {"server", cluster.overrides.ClusterInfo.Server},
		{"user", cluster.overrides.Context.AuthInfo}, {"as", cluster.overrides.AuthInfo.Impersonate},
	} {
		if flag[1] != "" {
			command += " --" + flag[0] + " " + shellWord(flag[1])
		}
	}
	for _, group := range cluster.overrides.AuthInfo.ImpersonateGroups {
		command += " --as-group " + shellWord(group)
	}
	if cluster.inline != "" {
		command += " --kubeconfig-yaml ..." // It holds credentials.
	}
	return command
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// rollbackOnFailure returns what undoes a deploy that has failed, without asking.
// It needs none of the deploy's filters, checks or permissions to destroy.
func (s *session) rollbackOnFailure(deploy *flow, f *deployFlags, prepared *deployment) recovery {
	return func(ctx context.Context, failed *engine.Result) (*runDocument, error) {
		if failed.Revision == 0 {
			return nil, errors.New("the deploy left no revision")
		}
		request := prepared.request
		plan, err := deploy.client.PlanRollback(ctx, engine.Rollback{
			Target: request.Target, After: failed.Revision, Plugins: request.Plugins,
			Selection: engine.Selection{NoWait: request.NoWait, AwaitLock: request.AwaitLock},
			Pipeline: s.rebuild(rebuilding{
				chain: prepared.chain, waived: f.withoutPlugins, hooks: rollbackHooks, options: prepared.options, mask: f.diff.mask,
			}),
		})
		if err != nil {
			return nil, err
		}
		s.announceRollback(plan)
		back := &flow{session: s, client: deploy.client, kind: "Rollback", diff: deploy.diff, apply: deploy.apply, options: deploy.options}
		if err := back.review(plan); err != nil {
			return nil, err
		}
		_, document, err := back.carryOut(ctx, plan)
		return document, err
	}
}

// recovery rolls back a failed run. It returns no document if it did not get as far as applying.
type recovery func(ctx context.Context, failed *engine.Result) (*runDocument, error)

// recoverFrom runs the flow's recovery, and returns the run's error with how that went.
func (f *flow) recoverFrom(ctx context.Context, failed *engine.Result, document *runDocument, cause error) error {
	// The rollback has masks of its own, which have not seen this run's values.
	cause = errors.New(f.scrub(cause.Error()))
	var err error
	switch document.Rollback, err = f.recovery(ctx, failed); {
	case document.Rollback == nil:
		return fmt.Errorf("%w\nThe app was not rolled back: %w", cause, err)
	case err != nil:
		return fmt.Errorf("%w\nThe rollback to revision %d failed too: %w", cause, document.Rollback.Restores, err)
	}
	return fmt.Errorf("%w\nThe app was rolled back to revision %d", cause, document.Rollback.Restores)
}

// recovers reports whether a failed run is to be undone. One that was interrupted is not.
func (f *flow) recovers(ctx context.Context, result *engine.Result) bool {
	started := func(outcome engine.Outcome) bool {
		return outcome.State != engine.NotStarted && outcome.Change.Op != pipeline.Noop
	}
	return f.recovery != nil && ctx.Err() == nil && (result.Revision != 0 || slices.ContainsFunc(result.Outcomes, started))
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/engine"
)

type rollbackFlags struct {
	app       appFlags
	diff      diffFlags
	apply     applyFlags
	discovery discoveryFlags
	stages    stageFlags
	plugins   storedPluginFlags
	record    recordFlags
	logs      deployLogFlags

	to                                           int
	strict, allowEmpty, takeOver, deleteContents bool
}

func newRollbackCommand(s *session) *cobra.Command {
	var f rollbackFlags
	cmd := &cobra.Command{
		Use:   "rollback",
		Short: "Deploy an earlier revision of an app again",
		Long: `Deploy an earlier revision of an app again.

It is an ordinary deploy, with a diff and a prompt, of the manifests and rules that the
revision holds. It needs neither the old files nor the transforms that made them.`,
		Example: `  # Go back to the last successful revision before the newest
  davit rollback -a shop --diff-changes

  # See what going back to revision 4 would change
  davit rollback -a shop --to 4 --diff-run --diff-changes`,
		Annotations: trait(decorated),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkRevisionFlags(cmd, "to"); err != nil {
				return err
			}
			return s.rollback(cmd.Context(), &f)
		},
	}
	f.app.register(cmd)
	addFlags(cmd, "App", func(set *pflag.FlagSet) {
		set.IntVar(&f.to, "to", 0, "Go back to the revision with this `number`, as history lists it")
	})
	borrowFlags(cmd, f.record.register, only("app-changes-max-to-keep"))
	borrowFlags(cmd, f.diff.register, allBut("diff-filter", "diff-anchored"))
	addStrictFlag(cmd, &f.strict)
	borrowFlags(cmd, f.stages.register, allBut(settingVersionAnnotation, settingDefaultScoping))
	f.apply.register(cmd)
	f.logs.register(cmd)
	f.plugins.register(cmd)
	f.discovery.register(cmd)
	addFlags(cmd, dangerousFlagGroup, func(set *pflag.FlagSet) {
		set.BoolVar(&f.allowEmpty, "dangerous-allow-empty-list-of-resources", false, "Accept a revision with no manifests, and prune everything")
		set.BoolVar(&f.takeOver, "dangerous-override-ownership-of-existing-resources", false, "Take objects back from any other app")
	})
	addDeleteContentsFlag(cmd, &f.deleteContents)
	s.addOutputFlag(cmd, planFormats...)
	return cmd
}

// checkRevisionFlags refuses a zero too, which would otherwise pass for a flag that was left out.
func checkRevisionFlags(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if number, _ := cmd.Flags().GetInt(name); cmd.Flags().Changed(name) && number < 1 {
			return fmt.Errorf("Expected --%s to be the number of a revision, as history lists them", name)
		}
	}
	return nil
}

func (s *session) rollback(ctx context.Context, f *rollbackFlags) error {
	selection, err := s.selection(&filterFlags{}, &f.diff, &f.apply)
	if err := errors.Join(err, f.apply.check()); err != nil {
		return err
	}
	selection.DeleteContents = f.deleteContents
	client, target, chain, err := s.followUp(ctx, &f.app, &f.plugins)
	if err != nil {
		return err
	}
	plan, err := client.PlanRollback(ctx, engine.Rollback{
		Target: f.discovery.scope(target), Selection: selection, To: f.to, Plugins: enginePlugins(chain),
		AllowEmpty: f.allowEmpty, TakeOver: f.takeOver, Strict: f.strict,
		Pipeline: s.rebuild(rebuilding{
			chain: chain, waived: f.plugins.waived, hooks: rollbackHooks, keepsRebasers: true, mask: f.diff.mask,
			options: s.stageOptions(&f.stages, &f.diff, &f.apply, &f.discovery),
		}),
	})
	if err != nil {
		return err
	}
	s.announceRollback(plan)
	back := &flow{
		session: s, client: client, kind: "Rollback", diff: &f.diff, apply: &f.apply,
		options: f.record.withHistory(f.apply.options()), logs: f.logs.during(target),
	}
	_, err = back.run(ctx, plan)
	return err
}

func (s *session) announceRollback(plan *engine.Plan) {
	s.ui.Linef("Rolling app '%s' (namespace: %s) back to revision %d", plan.App.Name, plan.App.Namespace, plan.Restores())
}

// rollbackCommand returns the command that undoes a failed run, or "" if there is no way back.
func (f *flow) rollbackCommand(result *engine.Result) string {
	if result.RollbackRevision == 0 {
		return ""
	}
	app, cluster := result.Plan.App, f.global.cluster
	command := fmt.Sprintf("%s rollback -a %s -n %s --to %d", f.program, app.Name, app.Namespace, result.RollbackRevision)
	// Pasted without these, it could reach another cluster.
	for _, flag := range [][2]string{
		{"kubeconfig", cluster.path}, {"context", cluster.overrides.CurrentContext},
		{"cluster", cluster.overrides.Context.Cluster}, {"server", cluster.overrides.ClusterInfo.Server},
	} {
		if flag[1] != "" {
			command += " --" + flag[0] + " " + shellWord(flag[1])
		}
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

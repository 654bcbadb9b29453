package cli

import (
	"context"
	"errors"
	"fmt"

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

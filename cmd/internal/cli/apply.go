package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"davit.dev/davit/builtin"
	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

type applyPlanFlags struct {
	app     appFlags
	diff    diffFlags
	apply   applyFlags
	plugins storedPluginFlags
	record  recordFlags
	logs    deployLogFlags
}

func newApplyCommand(s *session) *cobra.Command {
	var f applyPlanFlags
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Carry out a plan that was stored by plan --out",
		Long: `Carry out a plan that was stored by plan --out.

It applies what was reviewed, to the same cluster and app, and does not ask again. If the
app or one of its objects has changed since, it says which and applies nothing. The file
names the app: --app and the namespaces, if you give them, must agree with it.`,
		Example: `  davit apply shop.plan

  # See the plan again, and whether it still holds
  davit apply shop.plan --diff-run --diff-changes`,
		Annotations: trait(decorated),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("Expected one plan file, as plan --out stores it; to apply manifests, use deploy")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return s.applyPlan(cmd.Context(), &f, args[0]) },
	}
	f.app.register(cmd)
	borrowFlags(cmd, f.record.register, only("app-changes-max-to-keep"))
	borrowFlags(cmd, f.diff.register, allBut("diff-filter", "diff-anchored", "diff-against-last-applied"))
	borrowFlags(cmd, f.apply.register, allBut(planShapingFlags...))
	f.logs.register(cmd)
	f.plugins.register(cmd)
	s.addOutputFlag(cmd, planFormats...)
	return cmd
}

func (s *session) applyPlan(ctx context.Context, f *applyPlanFlags, path string) error {
	selection, err := s.selection(&filterFlags{}, &f.diff, &f.apply)
	if err := errors.Join(err, f.apply.check()); err != nil {
		return err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("Reading the plan: %w", err)
	}
	chain, err := s.loadPlugins(ctx, &f.plugins.Flags)
	if err != nil {
		return err
	}
	client, err := s.connect(ctx)
	if err != nil {
		return err
	}
	rebuild := s.rebuild(rebuilding{
		chain: chain, waived: f.plugins.waived, hooks: applyHooks, mask: f.diff.mask,
		options: builtin.Options{HideServerWarnings: !s.global.cluster.warnings},
	})
	plan, err := client.LoadPlan(ctx, engine.StoredPlan{
		Data: data, NoWait: selection.NoWait, AwaitLock: selection.AwaitLock,
		Pipeline: func(app *engine.App, stored engine.Setup) (pipeline.Pipeline, error) {
			if err := f.app.agreesWith(app.App); err != nil {
				return pipeline.Pipeline{}, err
			}
			return rebuild(app, stored)
		},
	})
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	apply := &flow{
		session: s, client: client, kind: "Apply", diff: &f.diff, apply: &f.apply, agreed: true,
		options: f.record.withHistory(f.apply.options()),
		logs:    f.logs.during(engine.Target{App: plan.App.Name, Namespace: plan.App.Namespace}),
	}
	_, err = apply.run(ctx, plan)
	return err
}

// agreesWith checks the flags that were given against the app of a stored plan.
func (f *appFlags) agreesWith(app pipeline.App) error {
	if cmp.Or(f.name, app.Name) == app.Name && cmp.Or(f.appNamespace, f.namespace, app.Namespace) == app.Namespace {
		return nil
	}
	return fmt.Errorf("the plan is for app '%s' (namespace: %s), and the flags name another: leave them out, or plan again", app.Name, app.Namespace)
}

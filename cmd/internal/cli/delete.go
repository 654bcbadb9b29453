package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"davit.dev/davit/builtin"
	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

type deleteFlags struct {
	app         appFlags
	diff        diffFlags
	apply       applyFlags
	filter      filterFlags
	discovery   discoveryFlags
	plugins     storedPluginFlags
	previousApp string

	deleteContents bool
}

// registerShared adds the flags that hold for each app of a group too.
func (f *deleteFlags) registerShared(cmd *cobra.Command) {
	f.diff.register(cmd)
	f.apply.registerAs(cmd, "", true)
	f.plugins.register(cmd)
	addDeleteContentsFlag(cmd, &f.deleteContents)
}

func newDeleteCommand(s *session) *cobra.Command {
	var flags deleteFlags
	cmd := &cobra.Command{
		Use:   "delete",
		Short: "Delete an app's objects, then its history and its record",
		Long: `Delete an app's objects, then its history and its record.

It shows what will go and asks you. It follows the rules that the app was deployed with.
If a filter spares anything, the app stays. An app that does not exist is no error.`,
		Example: `  # Delete an app
  davit delete -a shop

  # Only see what would go
  davit delete -a shop --diff-run

  # Delete its Jobs, and keep the rest
  davit delete -a shop --filter-kind Job`,
		Annotations: trait(decorated),
		RunE:        func(cmd *cobra.Command, _ []string) error { return s.delete(cmd.Context(), &flags) },
	}
	flags.app.register(cmd)
	addPreviousAppFlag(cmd, &flags.previousApp)
	flags.registerShared(cmd)
	flags.filter.register(cmd)
	flags.discovery.register(cmd)
	s.addOutputFlag(cmd, planFormats...)
	return cmd
}

func (s *session) delete(ctx context.Context, f *deleteFlags) error {
	selection, err := s.selection(&f.filter, &f.diff, &f.apply)
	if err := errors.Join(err, f.apply.check()); err != nil {
		return err
	}
	client, target, err := s.connectTo(ctx, &f.app)
	if err != nil {
		return err
	}
	target = f.discovery.scope(target)
	target.PreviousApp, selection.DeleteContents = f.previousApp, f.deleteContents
	plan, err := client.PlanDelete(ctx, engine.Delete{
		Target:    target,
		Selection: selection,
		Pipeline:  func(app *engine.App) (pipeline.Pipeline, error) { return s.deletePipeline(ctx, f, app) },
	})
	deletion := &flow{session: s, client: client, kind: "Delete", diff: &f.diff, apply: &f.apply, options: f.apply.options(), deleting: true}
	if missing := (*engine.NotFoundError)(nil); errors.As(err, &missing) {
		if f.previousApp != "" && f.previousApp != missing.App {
			s.ui.Linef("%s", &engine.NotFoundError{App: f.previousApp, Namespace: missing.Namespace})
		}
		s.ui.Linef("%s", missing)
		deletion.printNothingToDo(pipeline.App{Name: target.App, Namespace: target.RecordNamespace})
		return nil
	}
	if err != nil {
		return err
	}
	_, err = deletion.run(ctx, plan)
	return err
}

// deletePipeline builds the stages from the rules that the app was deployed with.
func (s *session) deletePipeline(ctx context.Context, f *deleteFlags, app *engine.App) (pipeline.Pipeline, error) {
	documents, err := app.Rules()
	if err != nil {
		return pipeline.Pipeline{}, err
	}
	rules, _, _, err := builtin.Load(documents) // the deploy has shown the warnings
	if err != nil {
		return pipeline.Pipeline{}, err
	}
	s.useMasks(rules, f.diff.mask)
	options := builtin.Options{IgnoreFailingAPIServices: f.discovery.ignoreFailingAPIs, Preflight: []string{}}
	stages, chain, err := s.buildPipeline(ctx, rules, options, &f.plugins.Flags)
	if err != nil {
		return stages, err
	}
	return stages, s.requirePlugins(pluginsWith(app.Hooks, deleteHooks...), deleteHooks, chain, f.plugins.waived)
}

package cli

import (
	"github.com/spf13/cobra"

	"davit.dev/davit/cmd/internal/operation"
)

func newTestCommand(e *env) *cobra.Command {
	var f runFlags
	var plugins operation.Plugins
	cmd := &cobra.Command{
		Use:   "test",
		Short: "Run the test hooks of an app's last deploy",
		Long: `Run the test hooks of an app's last deploy, one at a time, and show the log of one that fails.

It needs no files, and adds nothing to the app's history.`,
		Example:     "  davit test -a shop",
		Annotations: trait(decorated),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, target, err := e.cluster.connectTo(cmd.Context(), &f.app)
			if err != nil {
				return err
			}
			selection, err := f.selection(e.out)
			if err != nil {
				return err
			}
			p := newPresenter(e, &f)
			test := operation.Test{Execution: f.execution(), Target: target, Selection: selection, Plugins: plugins}
			return p.conclude(test.Run(cmd.Context(), e.operation(), p))
		},
	}
	f.app.register(cmd)
	borrowFlags(cmd, f.diff.register, only("diff-run", "diff-changes"))
	borrowFlags(cmd, f.apply.register, only("wait-timeout", "wait-resource-timeout", "wait-check-interval", "lock-timeout"))
	f.logs.register(cmd)
	addStoredPluginFlags(cmd, &plugins)
	e.out.addFlag(cmd, "json")
	return cmd
}

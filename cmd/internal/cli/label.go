package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"davit.dev/davit/cmd/internal/report"
	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/engine"
)

func newLabelCommand(e *env) *cobra.Command {
	var flags appFlags
	cmd := &cobra.Command{
		Use:   "label",
		Short: "Print the label that an app's objects carry",
		Example: `  # Look at the app with kubectl
  kubectl get pods -l "$(davit label -a shop)"`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, target, err := e.cluster.connectTo(cmd.Context(), &flags)
			if err != nil {
				return err
			}
			app, err := client.App(cmd.Context(), target)
			if err != nil {
				return err
			}
			if e.out.format != "" {
				e.out.printJSON(labelDocument{report.NewEnvelope("Label"), labelText(app)})
			} else {
				e.out.Block(ui.Safe(labelText(app)))
			}
			return nil
		},
	}
	flags.register(cmd)
	e.out.addFlag(cmd, "json")
	return cmd
}

type labelDocument struct {
	report.Envelope
	Selector string `json:"selector"`
}

func labelText(app *engine.App) string {
	if app.LabelKey == "" {
		return strings.TrimPrefix(app.Name, labelAppPrefix)
	}
	return app.LabelKey + "=" + app.LabelValue
}

package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func newRecoverCommand(e *env) *cobra.Command {
	var app appFlags
	var id string
	cmd := &cobra.Command{
		Use:   "recover",
		Short: "Rebuild an app's lost record",
		Long: `Rebuild an app's record after it has been deleted.

It finds the app by its history and revisions, and its objects by their label. It writes only the record.`,
		Example: "  davit recover -a shop",
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, target, err := e.cluster.connectTo(cmd.Context(), &app)
			if err != nil {
				return err
			}
			recovered, objects, err := client.Recover(cmd.Context(), target, id)
			if err == nil {
				e.out.Linef("Recovered app '%s' (namespace: %s) with %d objects", recovered.Name, recovered.Namespace, len(objects))
			}
			return err
		},
	}
	app.register(cmd)
	addFlags(cmd, "App", func(set *pflag.FlagSet) {
		set.StringVar(&id, "id", "", "The `value` of the label kapp.k14s.io/app on its objects, if nothing else is left of the app")
	})
	return cmd
}

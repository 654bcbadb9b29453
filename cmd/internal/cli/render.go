package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/internal/operation"
)

func newRenderCommand(e *env) *cobra.Command {
	var render operation.Render
	cmd := &cobra.Command{
		Use:   "render",
		Short: "Print the manifests as the plugins leave them, with no cluster",
		Long: `Print the manifests as the plugins leave them, with no cluster.

The output is data: it has the real values of Secrets, and no ownership labels.
As JSON it is one List.`,
		Example: `  # See how the files are read
  davit render -f config/

  # See what a plugin does to them
  davit render -f config/ --plugin mirror.wasm --plugin-config mirror.registry=mirror.example.com`,
		Annotations: trait(dataOnly),
		RunE: func(cmd *cobra.Command, _ []string) error {
			objects, err := render.Run(cmd.Context(), e.operation())
			if err != nil {
				return err
			}
			return printRaw(e.out, objects)
		},
	}
	addSourceFlags(cmd, &render.Sources)
	addPluginFlags(cmd, &render.Plugins)
	addFlags(cmd, "App", func(set *pflag.FlagSet) {
		set.StringVarP(&render.App.Name, "app", "a", "", "Tell the plugins that the app has this `name`")
		set.StringVarP(&render.App.Namespace, "namespace", "n", "", "Tell the plugins that the app is in this `namespace`")
		set.StringVar(&render.App.Version, "app-version", "", "Tell the plugins that the app has this `version`, in place of the Config's")
	})
	addStrictFlag(cmd, &render.Strict)
	e.out.addFlag(cmd, "yaml", "json")
	return cmd
}

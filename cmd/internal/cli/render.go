package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/builtin/helm"
	"davit.dev/davit/cmd/internal/operation"
	"davit.dev/davit/cmd/internal/project"
	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/pipeline"
	"davit.dev/davit/pipeline/parallel"
)

type renderFlags struct {
	operation.Render
	mapNamespaces []string
}

func (f *renderFlags) run(ctx context.Context, e *env) (objects []*pipeline.Object, err error) {
	if f.Placement.Map, err = pairs("--map-ns", f.mapNamespaces); err != nil {
		return nil, err
	}
	return f.Run(ctx, e.operation())
}

func newRenderCommand(e *env) *cobra.Command {
	var render renderFlags
	var trace bool
	cmd := &cobra.Command{
		Use:   "render",
		Short: "Print the manifests as the plugins leave them, with no cluster",
		Long: `Print the manifests as the plugins leave them, with no cluster.
The plugins' checks run too, with each object as a create.

The output is data: it has the real values of Secrets, and no ownership labels.
As JSON it is one List.`,
		Example: `  # See how the files are read
  davit render -f config/

  # Render a chart, hooks and all
  davit render --chart ./shop --values prod.yaml

  # See what a plugin does to them
  davit render -f config/ --plugin mirror.wasm --plugin-config mirror.registry=mirror.example.com`,
		Annotations: trait(dataOnly),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if e.project != nil {
				return runProjectRender(cmd.Context(), e, trace)
			}
			if trace {
				render.Trace = func(stage pipeline.Origin, changes []*pipeline.Change) { printTrace(e.out, stage, changes) }
			}
			objects, err := render.run(cmd.Context(), e)
			if err != nil || trace {
				return err
			}
			return printRaw(e.out, objects)
		},
	}
	addRenderFlags(cmd, &render)
	addFlags(cmd, outputFlagGroup, func(set *pflag.FlagSet) {
		set.BoolVar(&trace, "trace", false, "In place of the manifests, print what each plugin changed, as a masked diff")
	})
	e.out.addFlag(cmd, "yaml", "json")
	return cmd
}

func addRenderFlags(cmd *cobra.Command, render *renderFlags) {
	addSourceFlags(cmd, &render.Sources, &render.Settings)
	addFlags(cmd, "Chart", func(set *pflag.FlagSet) {
		set.StringVar(&render.Sources.KubeVersion, "kube-version", "", "Tell the chart that Kubernetes has this `version`")
		set.StringSliceVar(&render.Sources.APIVersions, "api-versions", nil, "Tell the chart that this `API` is served too, as GROUP/VERSION or GROUP/VERSION/KIND (repeats)")
	})
	addPluginFlags(cmd, &render.Plugins)
	addFlags(cmd, "App", func(set *pflag.FlagSet) {
		set.StringVarP(&render.App.Name, "app", "a", "", "Tell plugins and the chart that the app has this `name`")
		set.StringVarP(&render.App.Namespace, "namespace", "n", "", "Tell plugins and the chart that the app is in this `namespace`")
		set.StringVar(&render.Placement.Into, "into-ns", "", "Show the checks every namespaced manifest in this `namespace`")
		set.StringSliceVar(&render.mapNamespaces, "map-ns", nil, "Show the checks the manifests moved `from=to` another namespace (repeats)")
		set.StringVar(&render.App.Version, "app-version", "", "Tell the plugins that the app has this `version`, in place of the Config's")
	})
	addStrictFlags(cmd, &render.Strict, &render.IgnoreWarnings)
}

// runProjectRender renders the apps side by side along their needs, and prints them in order.
func runProjectRender(ctx context.Context, e *env, trace bool) error {
	p := e.project
	renders := make([]renderFlags, len(p.Apps))
	charts := &helm.Loader{}
	for i, app := range p.Apps {
		p.bind(app, func(cmd *cobra.Command) { addRenderFlags(cmd, &renders[i]) })
		renders[i].Sources.Charts = charts
	}
	if err := p.checkAllRead(); err != nil {
		return err
	}
	objects := make([][]*pipeline.Object, len(renders))
	traces := make([][]func(), len(renders))
	needs := mapped(p.Apps, func(app *project.App) []int {
		return mapped(app.Needs, func(need *project.App) int { return slices.Index(p.Apps, need) })
	})
	ancestors := parallel.Ancestors(needs)
	errs := make([]error, len(renders))
	parallel.Along(sideBySide, needs, func(i int) error {
		for _, j := range ancestors[i] {
			for _, obj := range objects[j] {
				if kinds.IsCRD(obj.ID()) {
					renders[i].CRDs = append(renders[i].CRDs, obj)
				}
			}
		}
		if trace {
			renders[i].Trace = func(stage pipeline.Origin, changes []*pipeline.Change) {
				traces[i] = append(traces[i], func() { printTrace(e.out, stage, changes) })
			}
		}
		rendered, err := renders[i].run(ctx, e)
		objects[i], errs[i] = rendered, locateIn(p.Apps[i], err)
		return nil // The apps that need it may have errors of their own to tell.
	})
	err := errors.Join(errs...)
	if err != nil {
		return err
	}
	if e.out.format == "json" && !trace {
		return printRaw(e.out, slices.Concat(objects...))
	}
	for i, app := range p.Apps {
		e.out.Data([]byte("# App: " + ui.Safe(app.Name) + "\n"))
		for _, show := range traces[i] {
			show()
		}
		if !trace {
			err = errors.Join(err, printRaw(e.out, objects[i]))
		}
	}
	return err
}

func printTrace(out *output, stage pipeline.Origin, changes []*pipeline.Change) {
	out.Block(ui.Safe(fmt.Sprintf("=== %s: %d changed", stage, len(changes))) + "\n")
	printDiffs(out, changes, &diffFlags{context: 2})
}

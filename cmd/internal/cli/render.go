package cli

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/builtin"
	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/cmd/internal/plugincmd"
	"davit.dev/davit/pipeline"
)

type renderFlags struct {
	app     pipeline.App
	files   fileFlags
	plugins plugincmd.Flags
	strict  bool
}

func newRenderCommand(s *session) *cobra.Command {
	var flags renderFlags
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
		RunE:        func(cmd *cobra.Command, _ []string) error { return s.render(cmd.Context(), &flags) },
	}
	flags.files.register(cmd)
	addFlags(cmd, "Plugin", flags.plugins.Register)
	addFlags(cmd, "App", func(set *pflag.FlagSet) {
		set.StringVarP(&flags.app.Name, "app", "a", "", "Tell the plugins that the app has this `name`")
		set.StringVarP(&flags.app.Namespace, "namespace", "n", "", "Tell the plugins that the app is in this `namespace`")
		set.StringVar(&flags.app.Version, "app-version", "", "Tell the plugins that the app has this `version`, in place of the Config's")
	})
	addStrictFlag(cmd, &flags.strict)
	s.addOutputFlag(cmd, "yaml", "json")
	return cmd
}

func (s *session) render(ctx context.Context, f *renderFlags) error {
	in, err := s.readInput(ctx, f.files.files)
	if err != nil {
		return err
	}
	s.useMasks(in.rules, true)
	s.view.Secrets.LearnObjects(in.manifests...)
	stages, _, err := s.buildPipeline(ctx, in.rules, builtin.Options{}, &f.plugins)
	if err != nil {
		return err
	}
	if f.app.Version == "" {
		f.app.Version, _ = in.rules.AppVersion()
	}
	var mu sync.Mutex
	findings := in.warnings
	env := &pipeline.Env{App: f.app, Now: time.Now(), OnFinding: func(finding pipeline.Finding) {
		mu.Lock()
		defer mu.Unlock()
		findings = append(findings, finding)
	}}
	objects, err := stages.Render(ctx, env, in.manifests)

	failures := []error{err}
	findings = slices.DeleteFunc(findings, func(finding pipeline.Finding) bool {
		fatal := f.strict || finding.Severity == pipeline.Error
		if fatal {
			failures = append(failures, finding)
		}
		return fatal
	})
	s.warn(findings)
	if err := errors.Join(failures...); err != nil {
		return err
	}
	return s.printRaw(objects)
}

// printRaw prints objects with their real values: as YAML documents or, under
// -o json, as one List.
func (s *session) printRaw(objects []*pipeline.Object) error {
	if s.output != "json" {
		for _, obj := range objects {
			s.ui.Data(append([]byte("---\n"), manifest.YAML(obj.Tree())...))
		}
		return nil
	}
	items := mapped(objects, func(obj *pipeline.Object) any { return obj.Tree() })
	text, err := manifest.JSON(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
	if err != nil {
		return err
	}
	s.ui.Data(text)
	return nil
}

package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

func newCompletionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish|powershell",
		Short: "Print the script that completes commands, flags, apps and namespaces in a shell",
		Example: `  # For this bash or zsh; put the line in your profile to keep it
  source <(davit completion bash)
  source <(davit completion zsh)`,
		Annotations: trait(dataOnly),
		ValidArgs:   []string{"bash", "zsh", "fish", "powershell"},
		Args:        cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			root, out := cmd.Root(), cmd.OutOrStdout()
			switch args[0] {
			case "bash":
				return root.GenBashCompletionV2(out, true)
			case "zsh":
				return root.GenZshCompletion(out)
			case "fish":
				return root.GenFishCompletion(out, true)
			}
			return root.GenPowerShellCompletionWithDesc(out)
		},
	}
}

// nameLister finds the names that a flag may take.
type nameLister func(ctx context.Context, cmd *cobra.Command) ([]string, error)

// completeFlags teaches a command's flags the names that they take.
func (s *session) completeFlags(cmd *cobra.Command) {
	for flag, names := range map[string]nameLister{
		"app": s.appNames, "prev-app": s.appNames, "group": s.groupNames,
		"namespace": s.namespaceNames, "app-namespace": s.namespaceNames, "new-namespace": s.namespaceNames,
		"into-ns": s.namespaceNames, "allow-ns": s.namespaceNames, "filter-ns": s.namespaceNames,
	} {
		if cmd.Flags().Lookup(flag) != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag, names.complete) // fails only if the flag has one
		}
	}
}

func (list nameLister) complete(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Root().Context(), 5*time.Second)
	defer cancel()
	names, _ := list(ctx, cmd) // a shell has no place to show an error
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" || !strings.HasPrefix(name, typed) })
	slices.Sort(names)
	return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
}

// appsFor lists the apps of the namespace that the flags typed so far name.
func (s *session) appsFor(ctx context.Context, cmd *cobra.Command) ([]*engine.App, error) {
	var typed namespaceFlags
	typed.namespace, _ = cmd.Flags().GetString("namespace")
	typed.appNamespace, _ = cmd.Flags().GetString("app-namespace")
	if err := typed.resolve(s); err != nil {
		return nil, err
	}
	return s.apps(ctx, typed.appNamespace, nil)
}

func (s *session) appNames(ctx context.Context, cmd *cobra.Command) ([]string, error) {
	apps, err := s.appsFor(ctx, cmd)
	return mapped(apps, func(app *engine.App) string { return app.Name }), err
}

func (s *session) groupNames(ctx context.Context, cmd *cobra.Command) ([]string, error) {
	apps, err := s.appsFor(ctx, cmd)
	return mapped(apps, func(app *engine.App) string { return app.Labels[engine.GroupLabel] }), err
}

func (s *session) namespaceNames(ctx context.Context, _ *cobra.Command) ([]string, error) {
	client, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	namespaces, err := client.List(ctx, engine.Query{APIVersion: "v1", Kind: "Namespace"})
	return mapped(namespaces, func(namespace *pipeline.Object) string { return namespace.ID().Name }), err
}

func (s *session) contextNames(context.Context, *cobra.Command) ([]string, error) {
	loaded, err := s.global.cluster.load()
	if err != nil {
		return nil, err
	}
	config, err := loaded.RawConfig()
	return slices.Collect(maps.Keys(config.Contexts)), err
}

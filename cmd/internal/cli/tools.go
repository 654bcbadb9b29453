package cli

import (
	"github.com/spf13/cobra"

	"davit.dev/davit/builtin"
)

func newToolsCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "tools",
		Aliases: []string{"t"},
		Short:   "Compare or list files, and count a cluster's labels",
		Example: "  davit tools inspect -f config/",
	}
	cmd.AddCommand(newToolsDiffCommand(s), newToolsInspectCommand(s), newListLabelsCommand(s))
	return cmd
}

func newDeployConfigCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:     "deploy-config",
		Short:   "Print the rules that every deploy starts from",
		Example: "  davit deploy-config",
		RunE: func(*cobra.Command, []string) error {
			s.ui.Block(builtin.DefaultConfig())
			return nil
		},
	}
}

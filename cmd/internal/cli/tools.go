package cli

import (
	"github.com/spf13/cobra"

	"davit.dev/davit/builtin"
)

func newToolsCommand(e *env) *cobra.Command {
	return newGroup("tools t", "Compare or list files, and count a cluster's labels", "  davit tools inspect -f config/",
		newToolsDiffCommand(e), newToolsInspectCommand(e), newListLabelsCommand(e))
}

func newDeployConfigCommand(e *env) *cobra.Command {
	return &cobra.Command{
		Use:     "deploy-config",
		Short:   "Print the rules that every deploy starts from",
		Example: "  davit deploy-config",
		RunE: func(*cobra.Command, []string) error {
			e.out.Block(builtin.DefaultConfig())
			return nil
		},
	}
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/cmd/internal/plugincmd"
)

func newRoot(s *session) *cobra.Command {
	root := &cobra.Command{
		Use:   strings.ReplaceAll(s.program, " ", "-"),
		Short: "Deploy plain Kubernetes manifests as one named app",
		Example: `  # Show what would change, ask, apply, and wait until it is ready
  davit deploy -a shop -f config/ --diff-changes

  # See what is there, and remove it
  davit list
  davit inspect -a shop --tree
  davit delete -a shop`,
		Annotations:       map[string]string{cobra.CommandDisplayNameAnnotation: s.program},
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return s.start(cmd) },
	}
	root.SetIn(s.stdin)
	root.SetOut(s.stdout)
	root.SetErr(s.stderr)
	root.Flags().SortFlags = false
	s.global.register(root)

	for _, flag := range []string{"context", "kubeconfig-context"} {
		_ = root.RegisterFlagCompletionFunc(flag, nameLister(s.contextNames).complete) // fails only if the flag has one
	}

	addCommands(root, "Deploy",
		newDeployCommand(s),
		newDeleteCommand(s),
		newRenderCommand(s),
		newExplainCommand(s),
		newPlanCommand(s),
		newApplyCommand(s),
		newAppGroupCommand(s),
	)
	addCommands(root, "Look",
		newListCommand(s),
		newInspectCommand(s),
		newDriftCommand(s),
		newLogsCommand(s),
		newLabelCommand(s),
		newConfigMapCommand(s),
		newServiceAccountCommand(s),
	)
	addCommands(root, "Manage",
		newHistoryCommand(s),
		newRollbackCommand(s),
		newAppChangeCommand(s),
		newRenameCommand(s),
		newHandBackCommand(s),
	)
	plugin := plugincmd.Command(func() hclog.Logger { return s.log })
	plugin.Annotations = trait(dataOnly)
	addCommands(root, "Other",
		plugin,
		newToolsCommand(s),
		newDeployConfigCommand(s),
		newCompletionCommand(),
		newVersionCommand(s),
	)

	s.equip(root)
	askVersion := root.Flags().BoolP("version", "v", false, "Print the version")
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if *askVersion {
			s.quiet = true
			return s.printVersion()
		}
		if len(args) == 0 {
			s.quiet = true
			return cmd.Help()
		}
		return needSubcommand(cmd, args)
	}
	root.SetFlagErrorFunc(flagError)
	setUpHelp(root, s.program)
	return root
}

func addCommands(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// newGroup returns a command that only holds others. names are its name and then its aliases.
func newGroup(names, short, example string, commands ...*cobra.Command) *cobra.Command {
	all := strings.Fields(names)
	group := &cobra.Command{Use: all[0], Aliases: all[1:], Short: short, Example: example}
	group.AddCommand(commands...)
	return group
}

// newListOfApp returns the "list" subcommand of a group that shows some part of an app.
func (s *session) newListOfApp(short, example string, list func(context.Context, *appFlags) error) *cobra.Command {
	var app appFlags
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"l", "ls"}, Short: short, Example: example,
		RunE: func(cmd *cobra.Command, _ []string) error { return list(cmd.Context(), &app) },
	}
	app.register(cmd)
	s.addOutputFlag(cmd, "json")
	return cmd
}

// equip gives every command what kapp's all have: a group needs a
// subcommand, and a leaf has --tty and no arguments unless it says so.
func (s *session) equip(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		s.equip(sub)
	}
	if cmd.HasSubCommands() {
		cmd.Args = cobra.ArbitraryArgs
		cmd.RunE = needSubcommand
		return
	}
	if cmd.Args == nil {
		cmd.Args = noArguments
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	s.completeFlags(cmd)
	addFlags(cmd, outputFlagGroup, func(set *pflag.FlagSet) {
		set.Bool("tty", cmd.Annotations[traitKey] == decorated, "Decorate the output even if it is not a terminal")
	})
}

func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("command '%s' does not accept extra arguments '%s'", cmd.CommandPath(), args[0])
	}
	return nil
}

func needSubcommand(cmd *cobra.Command, args []string) error {
	var names []string
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	slices.Sort(names)
	advice := "Use one of available subcommands: " + strings.Join(names, ", ")
	if len(args) == 0 {
		return errors.New(advice)
	}
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		advice = "Did you mean '" + near[0] + "'?"
	}
	return fmt.Errorf("unknown command %q for %q\n%s", args[0], cmd.CommandPath(), advice)
}

func flagError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())
}

// A command's trait says how its output differs from the usual.
const (
	traitKey  = "output"
	decorated = "decorated" // --tty is on by default
	dataOnly  = "data"      // stdout is data: no banner and no "Succeeded"
)

// trait returns the annotations of a command that has the given trait. Its
// subcommands inherit dataOnly.
func trait(name string) map[string]string { return map[string]string{traitKey: name} }

func printsDataOnly(cmd *cobra.Command) bool {
	for ; cmd != nil; cmd = cmd.Parent() {
		if cmd.Annotations[traitKey] == dataOnly || cmd.Name() == cobra.ShellCompRequestCmd || cmd.Name() == "help" {
			return true
		}
	}
	return false
}

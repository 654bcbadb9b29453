package cli

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/cmd/internal/project"
)

const (
	flagGroupKey       = project.GroupAnnotation
	outputFlagGroup    = "Output"
	dangerousFlagGroup = "Dangerous"
)

// addFlags adds the flags that define makes to a command, under a heading of
// its help.
func addFlags(cmd *cobra.Command, group string, define func(*pflag.FlagSet)) {
	addFlagsTo(cmd.Flags(), group, define)
}

func addFlagsTo(target *pflag.FlagSet, group string, define func(*pflag.FlagSet)) {
	set := pflag.NewFlagSet(group, pflag.ContinueOnError)
	set.SortFlags, target.SortFlags = false, false
	define(set)
	set.VisitAll(func(flag *pflag.Flag) {
		_ = set.SetAnnotation(flag.Name, flagGroupKey, []string{group}) // fails only for an unknown flag
		target.AddFlag(flag)
	})
}

// borrowFlags gives cmd those of a group of flags that keep selects. The others get their defaults.
func borrowFlags(cmd *cobra.Command, register func(*cobra.Command), keep func(name string) bool) {
	lender := &cobra.Command{}
	register(lender)
	cmd.Flags().SortFlags = false
	lender.Flags().VisitAll(func(flag *pflag.Flag) {
		if keep(flag.Name) {
			cmd.Flags().AddFlag(flag)
		}
	})
}

func only(names ...string) func(string) bool {
	return func(name string) bool { return slices.Contains(names, name) }
}

func allBut(names ...string) func(string) bool {
	return func(name string) bool { return !slices.Contains(names, name) }
}

package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func commandsOf(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = append(all, commandsOf(sub)...)
	}
	return all
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	invocation := regexp.MustCompile(`(?m)^[^#\n]*?\bdavit ([^|)>\n]*)`)
	for _, cmd := range commandsOf(testRoot()) {
		examples := invocation.FindAllStringSubmatch(cmd.Example, -1)
		if len(examples) == 0 {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for _, example := range examples {
			target, args, err := testRoot().Find(strings.Fields(example[1]))
			if err == nil {
				err = target.ParseFlags(args)
			}
			if err == nil {
				err = target.ValidateArgs(target.Flags().Args())
			}
			if err != nil || target.HasSubCommands() {
				t.Errorf("%s: the example %q does not parse: %v", cmd.CommandPath(), example[1], err)
			}
		}
	}
}

func TestHelpIsShort(t *testing.T) {
	const most = 70
	for _, cmd := range commandsOf(testRoot()) {
		var help strings.Builder
		writeHelp(&help, cmd, asDavit, false)
		if lines := strings.Count(help.String(), "\n"); lines > most {
			t.Errorf("the help of %s has %d lines, want at most %d: list its usual flags", cmd.CommandPath(), lines, most)
		}
	}
}

package cli

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

var release = flag.Bool("release", false, "record this tree's commands and flags as the release's")

// Hidden and deprecated flags count too: scripts use them all the same.
func TestCommandsAndFlagsOfTheReleaseRemain(t *testing.T) {
	var current []string
	for _, cmd := range commandsOf(testRoot()) {
		current = append(current, cmd.CommandPath())
		for _, alias := range cmd.Aliases {
			current = append(current, cmd.CommandPath()+" as "+alias)
		}
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			line := fmt.Sprintf("%s --%s %s", cmd.CommandPath(), f.Name, f.Value.Type())
			current = append(current, line+"="+f.DefValue)
			if f.Shorthand != "" {
				current = append(current, line+" as -"+f.Shorthand)
			}
		})
	}

	const file = "testdata/release.txt"
	if *release {
		slices.Sort(current)
		if err := os.WriteFile(file, []byte(strings.Join(current, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	promised, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(promised)) {
		if line = strings.TrimSuffix(line, "\n"); !slices.Contains(current, line) {
			t.Errorf("gone or changed: %s", line)
		}
	}
}

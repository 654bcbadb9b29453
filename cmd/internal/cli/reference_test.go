package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestFlagReferenceIsCurrent(t *testing.T) {
	const page = "../../../docs/flags.md"
	want := flagReference(testRoot())
	if *update {
		if err := os.WriteFile(page, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(got), want); diff != "" {
		t.Errorf("docs/flags.md is stale; run go test ./cmd/internal/cli -run FlagReference -update\n%s", diff)
	}
}

const referenceOpening = "# Commands and flags\n\n" +
	"<!-- Generated: go test ./cmd/internal/cli -run FlagReference -update -->\n\n" +
	"To see all that one command takes, with examples, run `davit COMMAND --help-all`. This page lists each flag once, with its default.\n\n" +
	"A flag that repeats also splits on commas, except for plugins' and `--as-group`. Turn a boolean off with `--flag=false`. A flag beats its\n" +
	"environment variable. `--tty` decorates output that goes to no terminal, and is on for commands that apply changes.\n\n" +
	"| Command | Does | [`-o`](output.md) |\n|---|---|---|\n"

// reference writes the manual's page of flags.
type reference struct {
	strings.Builder
	// rows has the flags that are listed already, and nameOf the name of each meaning in the tables of groups.
	rows   map[string]bool
	nameOf map[string]string
}

func flagReference(root *cobra.Command) string {
	r := &reference{rows: map[string]bool{}, nameOf: map[string]string{}}
	r.WriteString(referenceOpening)
	commands := commandsOf(root)[1:]
	for _, cmd := range commands {
		r.command(cmd)
	}
	r.WriteString("\n## Every command\n")
	r.groups(root)
	r.WriteString("\n## davit deploy\n")
	r.groups(commands[0])
	r.WriteString("\n## Other commands\n\nThey take those of `deploy`'s flags that apply to them, and these.\n\n| Command | Flag | Meaning |\n|---|---|---|\n")
	for _, cmd := range commands[1:] {
		r.ownFlags(cmd)
	}
	return r.String()
}

func (r *reference) command(cmd *cobra.Command) {
	name := code(strings.TrimSuffix(strings.TrimPrefix(cmd.UseLine(), "davit "), " [flags]"))
	if len(cmd.Aliases) > 0 {
		name += " (" + codeList(cmd.Aliases) + ")"
	}
	if len(cmd.Aliases) > 0 || !cmd.HasSubCommands() {
		r.row(name, cmd.Short, strings.Join(formatsOf(cmd.Flag("output")), ", "))
	}
}

func (r *reference) groups(cmd *cobra.Command) {
	for _, group := range flagsByGroup(cmd.LocalFlags()) {
		flags := r.unlisted(group.flags)
		if len(flags) > 0 {
			fmt.Fprintf(r, "\n| %s | Meaning |\n|---|---|\n", group.title)
		}
		for _, flag := range flags {
			r.row(describeFlag(flag))
			r.nameOf[flag.Usage] = flag.Name
		}
	}
}

func (r *reference) ownFlags(cmd *cobra.Command) {
	name := code(strings.TrimPrefix(cmd.CommandPath(), "davit "))
	var alike []string
	for _, group := range flagsByGroup(cmd.LocalFlags()) {
		for _, flag := range r.unlisted(group.flags) {
			synopsis, usage := describeFlag(flag)
			if like := r.nameOf[flag.Usage]; like != "" && like != flag.Name {
				alike = append(alike, "--"+flag.Name)
			} else {
				r.row(name, synopsis, usage)
			}
		}
	}
	if len(alike) > 0 {
		r.row(name, codeList(alike), "As the flags of like names above")
	}
}

// unlisted returns the flags that the page does not have yet, and takes them for listed.
func (r *reference) unlisted(set *pflag.FlagSet) (flags []*pflag.Flag) {
	set.VisitAll(func(flag *pflag.Flag) {
		synopsis, usage := describeFlag(flag)
		if flag.Name != "tty" && formatsOf(flag) == nil && !r.rows[synopsis+usage] {
			r.rows[synopsis+usage] = true
			flags = append(flags, flag)
		}
	})
	return flags
}

func (r *reference) row(cells ...string) {
	escape := strings.NewReplacer("|", `\|`, "$", `\$`)
	fmt.Fprintf(r, "| %s |\n", strings.Join(mapped(cells, escape.Replace), " | "))
}

func describeFlag(flag *pflag.Flag) (synopsis, usage string) {
	synopsis, usage = flagSynopsis(flag)
	if value := flagDefault(flag); value != "" {
		return code(synopsis) + " (" + value + ")", usage
	}
	return code(synopsis), usage
}

// formatsOf returns the values that a flag takes, if it is the usual -o.
func formatsOf(flag *pflag.Flag) []string {
	if flag != nil && flag.Name == "output" {
		if value, ok := flag.Value.(*choice); ok {
			return value.choices
		}
	}
	return nil
}

func code(text string) string { return "`" + text + "`" }

func codeList(words []string) string { return strings.Join(mapped(words, code), ", ") }

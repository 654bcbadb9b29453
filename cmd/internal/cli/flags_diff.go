package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/cmd/internal/report"
)

// diffFlags say how a plan is shown, and whether that is all.
type diffFlags struct {
	changes, changesYAML       bool
	context                    int
	lineNumbers, mask, summary bool
	againstLastApplied         bool
	run, exitStatus, graph     bool
	filter                     string
}

// only reports whether the plan is to be shown and not applied.
func (f *diffFlags) only() bool { return f.run || f.graph }

func (f *diffFlags) register(cmd *cobra.Command) { f.registerAs(cmd, "diff-") }

func (f *diffFlags) registerAs(cmd *cobra.Command, prefix string) {
	addFlags(cmd, "Diff", func(set *pflag.FlagSet) {
		set.BoolVarP(&f.changes, prefix+"changes", "c", false, "Show the text diff of each change")
		set.BoolVar(&f.run, prefix+"run", false, "Stop after the diff, having written nothing")
		set.BoolVar(&f.exitStatus, prefix+"exit-status", false, "With --"+prefix+"run, exit 2 without changes and 3 with changes")
		set.BoolVar(&f.changesYAML, prefix+"changes-yaml", false, "Show each object as it will be sent")
		set.IntVar(&f.context, prefix+"context", 2, "Show this many `lines` around a change; all if negative")
		set.BoolVar(&f.lineNumbers, prefix+"line-numbers", true, "Number the lines of the diff")
		set.BoolVar(&f.mask, prefix+"mask", true, "Hide the values of Secrets, and what the mask rules name")
		set.BoolVar(&f.summary, prefix+"summary", true, "Show the table of changes")
		set.BoolVar(&f.againstLastApplied, prefix+"against-last-applied", true, "Trust the fingerprint of the last deploy; false asks the server about every object")
		set.StringVar(&f.filter, prefix+"filter", "", "Show and apply only the changes that match this `JSON`, such as {\"ops\":[\"add\",\"update\"]}")
		set.BoolVar(&f.graph, prefix+"ui-alpha", false, "Print the order of the changes as a Mermaid graph, and apply nothing")
		set.Bool(prefix+"anchored", false, "Ignored, and accepted for kapp's scripts: large diffs are fast without it")
	})
}

func (f *diffFlags) setMasking(out *output) { out.view.Secrets.Off = !f.mask }

func (f *diffFlags) options() report.DiffOptions {
	return report.DiffOptions{Context: f.context, LineNumbers: f.lineNumbers}
}

package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/builtin"
	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/cmd/internal/report"
	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

type toolsDiffFlags struct {
	files    fileFlags
	oldFiles []string
	diff     diffFlags
}

func newToolsDiffCommand(s *session) *cobra.Command {
	var flags toolsDiffFlags
	cmd := &cobra.Command{
		Use:   "diff",
		Short: "Compare two sets of manifests, with no cluster",
		Example: `  # What config/ changes since old/
  davit tools diff -f config/ --file2 old/ --changes`,
		RunE: func(cmd *cobra.Command, _ []string) error { return s.diffFiles(cmd.Context(), &flags) },
	}
	flags.files.register(cmd)
	addFlags(cmd, "Input", func(set *pflag.FlagSet) {
		set.StringSliceVar(&flags.oldFiles, "file2", nil, "Read the old side from this `path` (repeats)")
	})
	flags.diff.registerAs(cmd, "")
	for _, inert := range []string{"filter", "run", "exit-status", "ui-alpha", "against-last-applied", "anchored"} {
		cmd.Flags().Lookup(inert).Hidden = true
	}
	s.addOutputFlag(cmd, "json", "markdown")
	return cmd
}

func (s *session) diffFiles(ctx context.Context, f *toolsDiffFlags) error {
	if len(f.files.files) == 0 && len(f.oldFiles) == 0 {
		return errors.New("Expected the new side in --file (-f), or the old one in --file2")
	}
	if slices.Contains(f.files.files, "-") && slices.Contains(f.oldFiles, "-") {
		return errors.New("Expected only one of --file (-f) and --file2 to be stdin")
	}
	wanted, newWarnings, newErr := manifest.Read(ctx, s.stdin, f.files.files...)
	old, oldWarnings, oldErr := manifest.Read(ctx, s.stdin, f.oldFiles...)
	if err := errors.Join(newErr, oldErr); err != nil {
		return err
	}
	// The masks of both sides count: a value that one hides is hidden in the other.
	rules, _, _, err := builtin.Load(slices.Concat(old, wanted))
	if err != nil {
		return err
	}
	s.useMasks(rules, f.diff.mask)
	stages, err := rules.Pipeline(builtin.Options{Offline: true})
	if err != nil {
		return err
	}
	nameless := func(obj *pipeline.Object) bool { return obj.ID().Name == "" } // a Config
	wanted, old = slices.DeleteFunc(wanted, nameless), slices.DeleteFunc(old, nameless)
	plan, err := stages.Compare(ctx, &pipeline.Env{Live: byID(old), Now: time.Now()}, pipeline.Input{Objects: wanted, Prunable: old})
	if err != nil {
		return err
	}
	for _, change := range plan.Changes {
		change.Wait = pipeline.WaitNone
	}
	s.view.Secrets.Learn(plan.Changes...)
	findings := slices.Concat(oldWarnings, newWarnings)
	s.warn(findings)
	switch diff := (report.Plan{Changes: plan.Changes, Findings: findings, Title: "Diff"}); s.output {
	case "json":
		s.printJSON(s.view.PlanDocument(diff))
	case "markdown":
		s.ui.Data([]byte(s.view.Markdown(diff)))
	default:
		return s.showChanges(&engine.Plan{Plan: plan}, &f.diff)
	}
	return nil
}

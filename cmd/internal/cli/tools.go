package cli

import (
	"context"
	"errors"
	"fmt"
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

type toolsInspectFlags struct {
	files  fileFlags
	filter filterFlags
	raw    bool
}

func newToolsInspectCommand(s *session) *cobra.Command {
	var flags toolsInspectFlags
	cmd := &cobra.Command{
		Use:     "inspect",
		Aliases: []string{"i"},
		Short:   "List the objects in files, with no cluster",
		Example: `  davit tools inspect -f config/

  # Take the Services out of them
  davit tools inspect -f config/ --filter-kind Service --raw`,
		RunE: func(cmd *cobra.Command, _ []string) error { return s.inspectFiles(cmd.Context(), &flags) },
	}
	flags.files.register(cmd)
	flags.filter.register(cmd)
	addFlags(cmd, outputFlagGroup, func(set *pflag.FlagSet) {
		set.BoolVar(&flags.raw, "raw", false, "Print the objects as YAML, the values of Secrets included")
	})
	s.addOutputFlag(cmd, "json")
	return cmd
}

type manifestEntry struct {
	report.ObjectRef
	Source string `json:"source"`
}

func (s *session) inspectFiles(ctx context.Context, f *toolsInspectFlags) error {
	selected, err := f.filter.matcher()
	if err != nil {
		return err
	}
	if len(f.files.files) == 0 {
		return errNoFiles
	}
	all, warnings, err := manifest.Read(ctx, s.stdin, f.files.files...)
	if err != nil {
		return err
	}
	s.warn(warnings)
	objects := keep(all, selected)
	switch {
	case f.raw:
		return s.printRaw(objects)
	case s.output != "":
		s.printJSON(newList("ManifestList", mapped(objects, func(obj *pipeline.Object) manifestEntry {
			return manifestEntry{report.Ref(obj), obj.Source().String()}
		})))
		return nil
	}
	if f.files.sort {
		sortObjects(objects)
	}
	byFile := map[string][]resource{}
	for _, obj := range objects {
		byFile[obj.Source().File] = append(byFile[obj.Source().File], resource{Object: obj})
	}
	for _, file := range slices.Compact(mapped(all, func(obj *pipeline.Object) string { return obj.Source().File })) {
		table := s.resourcesTable(fmt.Sprintf("file '%s'", file), byFile[file])
		table.FillFirstColumn = !f.files.sort
		if err := s.ui.Table(table); err != nil {
			return err
		}
	}
	return nil
}

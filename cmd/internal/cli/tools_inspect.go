package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/cmd/internal/report"
	"davit.dev/davit/pipeline"
)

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

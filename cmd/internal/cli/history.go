package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/engine"
)

type historyFlags struct {
	app      appFlags
	diff     diffFlags
	from, to int
}

func newHistoryCommand(s *session) *cobra.Command {
	var f historyFlags
	cmd := &cobra.Command{
		Use:   "history",
		Short: "List an app's revisions, or compare two",
		Long: `List an app's revisions, newest first, or compare two.

Each deploy that changes something stores a revision: the manifests after transforms, and
the rules. The last 10 are kept.`,
		Example: `  davit history -a shop

  # What did revision 5 change?
  davit history -a shop --to 5

  # What has changed since revision 2?
  davit history -a shop --from 2`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkRevisionFlags(cmd, "from", "to"); err != nil {
				return err
			}
			return s.history(cmd.Context(), &f)
		},
	}
	f.app.register(cmd)
	addFlags(cmd, "Diff", func(set *pflag.FlagSet) {
		set.IntVar(&f.from, "from", 0, "Compare the revision with this `number` with --to, or else with the newest")
		set.IntVar(&f.to, "to", 0, "Compare the revision with this `number` with --from, or else with the one before it")
	})
	borrowFlags(cmd, f.diff.register, only("diff-context", "diff-line-numbers", "diff-mask"))
	s.addOutputFlag(cmd, "json")
	return cmd
}

func (s *session) history(ctx context.Context, f *historyFlags) error {
	client, target, err := s.connectTo(ctx, &f.app)
	if err != nil {
		return err
	}
	revisions, err := client.History(ctx, target)
	if err != nil {
		return err
	}
	if f.from != 0 || f.to != 0 {
		return s.compareRevisions(ctx, client, target, revisions, f)
	}
	slices.Reverse(revisions)
	if s.output != "" {
		s.printJSON(newList("RevisionList", mapped(revisions, newRevisionEntry)))
		return nil
	}
	if len(revisions) > 0 && !revisions[0].Current {
		s.ui.Warn(fmt.Sprintf("the app has changed since revision %d, by a run that is still going or left no revision: see app-change list", revisions[0].Number))
	}
	return s.ui.Table(ui.Table{
		Title: "Revisions of app '" + target.App + "'", Content: "revisions",
		Columns: []ui.Column{{Title: "Revision"}, {Title: "Time"}, {Title: "By"}, {Title: "Version"}, {Title: "Result"}, {Title: "Note"}, {Title: "Plugins"}},
		Rows:    mapped(revisions, s.revisionRow),
	})
}

func (s *session) revisionRow(r engine.Revision) []ui.Cell {
	version, note := r.Version, ""
	if r.VersionInferred {
		version += " (inferred)"
	}
	switch {
	case r.Restores != 0:
		note = fmt.Sprintf("rollback to %d", r.Restores)
	case !r.Whole:
		note = "only a part of the app"
	case r.Partial:
		note = "partial deploy"
	}
	result := ui.Cell{Text: resultOf(r)}
	if !r.Succeeded {
		result.Paint = s.ui.Red
	}
	const shortDigest = len("sha256:") + 12
	plugins := mapped(r.Plugins, func(p engine.Plugin) string { return fmt.Sprintf("%s@%.*s", p.Name, shortDigest, p.Digest) })
	return slices.Concat(ui.Row(strconv.Itoa(r.Number), timeText(r.Time), r.By, version), []ui.Cell{result}, ui.Row(note, strings.Join(plugins, ",")))
}

func resultOf(r engine.Revision) string {
	if r.Succeeded {
		return "succeeded"
	}
	return "failed"
}

type revisionEntry struct {
	Number             int           `json:"number"`
	Time               time.Time     `json:"time"`
	By                 string        `json:"by"`
	AppVersion         string        `json:"appVersion,omitempty"`
	AppVersionInferred bool          `json:"appVersionInferred,omitempty"`
	Result             string        `json:"result"`
	Current            bool          `json:"current"`
	Partial            bool          `json:"partial"`
	Whole              bool          `json:"whole"`
	Restores           int           `json:"restores,omitempty"`
	Objects            int           `json:"objects"`
	Plugins            []pluginEntry `json:"plugins"`
}

type pluginEntry struct {
	Name   string   `json:"name"`
	Digest string   `json:"digest"`
	Hooks  []string `json:"hooks"`
}

func newRevisionEntry(r engine.Revision) revisionEntry {
	return revisionEntry{
		Number: r.Number, Time: r.Time, By: r.By, AppVersion: r.Version, AppVersionInferred: r.VersionInferred, Result: resultOf(r),
		Current: r.Current, Partial: r.Partial, Whole: r.Whole, Restores: r.Restores, Objects: r.Objects,
		Plugins: mapped(r.Plugins, func(p engine.Plugin) pluginEntry { return pluginEntry(p) }),
	}
}

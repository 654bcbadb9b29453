package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"davit.dev/davit/cmd/internal/report"
	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

func newExplainCommand(s *session) *cobra.Command {
	var f deployFlags
	cmd := &cobra.Command{
		Use:   "explain KIND/NAME [PATH]",
		Short: "Show where each field of an object comes from, and why it changes",
		Long: `Plans a deploy of the files, writes nothing, and explains one object of the plan:
why it changes or does not, what it waits for and by which rule, and who set each
field: a file and line, a plugin, a rule, the server or another manager.

Give it the files, plugins and flags that you give to deploy. PATH narrows the
answer to one field; an item of a list is named by its index or its name.`,
		Example: `  # Why would this Deployment change?
  davit explain -a shop -f config/ deployment/web

  # Who set its image?
  davit explain -a shop -f config/ deployment/web spec.template.spec.containers.web.image`,
		Annotations:       trait(dataOnly),
		ValidArgsFunction: cobra.NoFileCompletions,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || len(args) > 2 {
				return flagError(cmd, errExplainWhat)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return s.explain(cmd.Context(), &f, args) },
	}
	f.registerPlanning(cmd)
	s.addOutputFlag(cmd, "json")
	// These do nothing here, but a deploy's command line may be pasted as it is.
	for _, name := range []string{
		"diff-changes", "diff-changes-yaml", "diff-context", "diff-line-numbers", "diff-summary",
		"diff-anchored", "diff-run", "diff-exit-status", "diff-ui-alpha",
	} {
		cmd.Flags().Lookup(name).Hidden = true
	}
	return cmd
}

var errExplainWhat = errors.New("Expected an object, such as deployment/web, and at most one path")

func (s *session) explain(ctx context.Context, f *deployFlags, args []string) error {
	target, err := report.ParseTarget(args[0])
	if err != nil {
		return err
	}
	path, err := pipeline.ParsePath(strings.Join(args[1:], ""))
	if err != nil {
		return err
	}
	f.diff.run = true
	d, err := s.prepareDeploy(ctx, f)
	if err != nil {
		return err
	}
	client, err := s.connect(ctx)
	if err != nil {
		return err
	}
	plan, err := client.Plan(ctx, d.request)
	if err != nil {
		return err
	}
	s.view.Secrets.Learn(plan.Changes...)

	question := report.Question{Plan: report.Plan{App: plan.App, Changes: plan.Changes, Graph: plan.Graph, Findings: plan.Findings}}
	if question.Change, err = target.Find(plan.Changes, d.request.Namespace); err != nil {
		return err
	}
	if question.Change.Op == pipeline.Create {
		foresee(ctx, client, d.request.Pipeline, &question)
	}
	if err := question.Resolve(path); err != nil {
		return err
	}
	explanation := s.view.Explain(question)
	if s.output == "json" {
		s.printJSON(explanation)
		return nil
	}
	width, _ := s.ui.Size()
	s.ui.Block(s.view.ExplanationText(explanation, width))
	for _, entry := range explanation.Findings {
		s.ui.Notice(s.view.Finding(entry.Finding))
	}
	return nil
}

// foresee asks what the server would add to a new object, and who would judge it.
// The answer is only poorer where they cannot say, as for a kind not yet served.
func foresee(ctx context.Context, client *engine.Client, stages pipeline.Pipeline, question *report.Question) {
	cluster, err := client.Cluster(ctx)
	if err != nil {
		return
	}
	candidate := question.Change.Desired
	if stored, _, err := cluster.DryRun(ctx, pipeline.Create, candidate); err == nil {
		question.Stored, candidate = stored, stored
	}
	env := &pipeline.Env{App: question.Plan.App, Cluster: cluster, Now: time.Now()}
	if verdicts, err := stages.Readiness(ctx, env, []*pipeline.Object{candidate}); err == nil {
		question.Judge = verdicts[0].By
	}
}

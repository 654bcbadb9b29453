package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/builtin"
	"davit.dev/davit/cmd/internal/report"
	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

const (
	handBackRounds      = 5
	handBackConcurrency = 16
)

func newHandBackCommand(s *session) *cobra.Command {
	var flags deployFlags
	cmd := &cobra.Command{
		Use:   "hand-back",
		Short: "Leave an app so that kapp sees no change in it",
		Long: `Leave an app so that kapp sees no change in it.

kapp keeps a copy of each manifest in an annotation. Without that it updates objects for
nothing, reruns Jobs and makes new versions of Secrets. This command writes those
annotations, and nothing else. Give it the files, flags and plugins of the last deploy.

An object that kapp would build differently is listed, with the annotation or rule that
prevents it, and the exit code is 1.`,
		Example: `  # See what kapp would change, and write nothing
  davit hand-back -a shop -f config/ --diff-run

  # Write kapp's annotations
  davit hand-back -a shop -f config/`,
		Annotations: trait(decorated),
		RunE:        func(cmd *cobra.Command, _ []string) error { return s.handBack(cmd.Context(), &flags) },
	}
	flags.registerPlanning(cmd)
	s.addOutputFlag(cmd, "json")
	return cmd
}

type handBackDocument struct {
	report.Envelope
	// Written is false under --diff-run, and if the run stopped early.
	Written   bool               `json:"written"`
	Annotated []report.ObjectRef `json:"annotated"`
	Obstacles []builtin.Obstacle `json:"obstacles"`
}

func (s *session) handBack(ctx context.Context, f *deployFlags) error {
	client, target, err := s.connectTo(ctx, &f.app)
	if err != nil {
		return err
	}
	prepared, err := s.prepareDeploy(ctx, f)
	if err != nil {
		return err
	}
	target.PreviousApp = f.previousApp
	if _, err := client.App(ctx, target); err != nil {
		return err
	}
	h := handingBack{session: s, client: client, flags: f, prepared: prepared}
	result, err := h.review(ctx)
	if err != nil {
		return err
	}
	s.showNewHashes(ctx, prepared.rules, result.Marks)
	document := handBackDocument{Envelope: report.NewEnvelope("HandBack"), Annotated: []report.ObjectRef{}}
	for _, mark := range result.Marks {
		document.Annotated = append(document.Annotated, report.Ref(mark.Live))
	}
	if err = h.show(result); err == nil && !f.diff.only() {
		result, err = h.write(ctx, result)
		document.Written = err == nil
	}
	h.showObstacles(result.Obstacles)
	if err == nil && len(result.Obstacles) > 0 {
		err = errors.New("kapp would change what is listed above; prevent that and hand back again, or let it")
	}
	if s.output == "json" {
		if document.Obstacles = append([]builtin.Obstacle{}, result.Obstacles...); err != nil {
			document.Error = client.Scrub(err.Error())
		}
		s.printJSON(document)
	}
	return err
}

type handingBack struct {
	*session
	client   *engine.Client
	flags    *deployFlags
	prepared *deployment
}

func (h handingBack) review(ctx context.Context) (builtin.HandBack, error) {
	request := h.prepared.request
	request.AllowEmpty = true // kapp may read none of the files.
	return h.prepared.rules.HandBack(ctx, builtin.HandBackRequest{
		Inputs: h.flags.files.files, Objects: request.Objects, Options: h.prepared.options, Pipeline: request.Pipeline,
		Plan: func(ctx context.Context, objects []*pipeline.Object, stages pipeline.Pipeline) (*pipeline.Plan, error) {
			request.Objects, request.Pipeline = objects, stages
			plan, err := h.client.Plan(ctx, request)
			if err != nil {
				return nil, err
			}
			return plan.Plan, nil
		},
	})
}

func (h handingBack) show(result builtin.HandBack) error {
	table := ui.Table{
		Title: "Objects to annotate for kapp", Content: "resources",
		Columns: []ui.Column{{Title: "Namespace"}, {Title: "Name"}, {Title: "Kind"}},
	}
	warnings := result.Warnings
	for _, mark := range result.Marks {
		id := mark.Live.ID()
		table.Rows = append(table.Rows, ui.Row(namespaceText(id.Namespace), id.Name, id.Kind))
	}
	if slices.ContainsFunc(result.Marks, func(mark builtin.KappMark) bool { return mark.Live.ID().Is("", "Secret") }) {
		warnings = append(warnings, pipeline.Finding{
			Severity: pipeline.Warning,
			Message:  "kapp's annotations expose Secret values: they hold them in clear text, for every tool that shows annotations",
		})
	}
	if len(table.Rows) == 0 {
		h.ui.Linef("No object is left to annotate for kapp")
	} else if err := h.ui.Table(table); err != nil {
		return err
	}
	for _, warning := range warnings {
		h.ui.Notice(h.view.Finding(warning))
	}
	if h.flags.strict && len(warnings) > 0 {
		return errors.New("--strict makes these warnings errors")
	}
	return nil
}

func (h handingBack) showObstacles(obstacles []builtin.Obstacle) {
	var text strings.Builder
	for i, obstacle := range obstacles {
		if i == 0 || obstacle.Subject != obstacles[i-1].Subject {
			fmt.Fprintf(&text, "\n%s\n", ui.Safe(obstacle.Subject))
		}
		fmt.Fprintf(&text, "  %s\n", ui.Safe(obstacle.Problem))
		for _, field := range obstacle.Fields {
			fmt.Fprintf(&text, "    %s\n", ui.Safe(field))
		}
		fmt.Fprintf(&text, "  To prevent it: %s\n", ui.Safe(obstacle.Remedy))
	}
	if len(obstacles) > 0 {
		h.ui.Block(strings.TrimPrefix(text.String(), "\n"))
	}
}

// write annotates the objects, and reviews the app again if one has changed since.
func (h handingBack) write(ctx context.Context, result builtin.HandBack) (builtin.HandBack, error) {
	if len(result.Marks) == 0 {
		return result, nil
	}
	if err := h.ui.Confirm(ctx); err != nil {
		return result, err
	}
	for round := 1; ; round++ {
		errs := make([]error, len(result.Marks))
		var group errgroup.Group
		group.SetLimit(handBackConcurrency)
		for i, mark := range result.Marks {
			group.Go(func() error {
				if _, errs[i] = h.client.Annotate(ctx, mark.Live, mark.Annotations); apierrors.IsConflict(errs[i]) {
					return nil
				}
				return errs[i]
			})
		}
		if err := group.Wait(); err != nil {
			return result, err
		}
		if conflicts := errors.Join(errs...); conflicts == nil || round == handBackRounds {
			return result, conflicts
		}
		again, err := h.review(ctx)
		if err != nil {
			return result, err
		}
		result = again
	}
}

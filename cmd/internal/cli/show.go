package cli

import (
	"bytes"
	"fmt"
	"strings"

	"davit.dev/davit/builtin"
	"davit.dev/davit/cmd/internal/report"
	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

// planFormats are the values of -o on a command that shows a plan.
var planFormats = []string{"json", "markdown", "mermaid"}

// show prints a plan for the person who is to agree to it.
func (f *flow) show(plan *engine.Plan) error {
	if err := f.showChanges(plan, f.diff); err != nil {
		return err
	}
	if f.deleting && plan.Partial() {
		f.ui.Linef("App '%s' (namespace: %s) will not be fully deleted because some resources are excluded by filters",
			plan.App.Name, plan.App.Namespace)
	}
	var notices []string
	if f.diff.summary {
		notices = f.view.Notices(plan.Changes)
	}
	for _, left := range plan.Left {
		notices = append(notices, ui.Safe(fmt.Sprintf("Left in the cluster: %s: %s", left.Object, left.Reason)))
	}
	if text := strings.Join(notices, "\n"); text != "" && f.kapp() {
		f.ui.Notice(text)
	} else if text != "" {
		f.ui.Line(text)
	}
	if f.diff.graph && f.output == "" {
		f.ui.Block(f.view.Mermaid(plan.Graph))
	}
	f.warn(plan.Findings)
	return nil
}

// showChanges prints the diffs and the table, as far as the flags ask for them.
func (s *session) showChanges(plan *engine.Plan, flags *diffFlags) error {
	s.view.Secrets.Learn(plan.Changes...)
	changes := s.view.DiffOrder(plan.Pending())
	if flags.changesYAML {
		for _, change := range changes {
			if text := s.view.ChangeYAML(change); text != "" {
				s.ui.Block(text)
			}
		}
	}
	if flags.changes {
		for _, change := range changes {
			header, body := s.view.Diff(change, report.DiffOptions{Context: flags.context, LineNumbers: flags.lineNumbers})
			s.ui.Progress(header)
			s.ui.Block(body)
		}
	}
	if !flags.summary {
		return nil
	}
	return s.ui.Table(s.changesTable(sortedChanges(changes), plan.Summary()))
}

// warn prints the warnings among findings; the errors end the command.
func (s *session) warn(findings []pipeline.Finding) {
	for _, finding := range findings {
		if finding.Severity != pipeline.Error {
			s.warned.Store(finding.Message, true)
			s.ui.Notice(s.view.Finding(finding))
		}
	}
}

func (f *flow) reportOf(plan *engine.Plan) report.Plan {
	return report.Plan{App: plan.App, Cluster: f.client.Server(), Changes: plan.Changes, Graph: plan.Graph, Findings: plan.Findings}
}

// printPlan prints a plan in the format of -o, with the reason why it is
// refused, if it is.
func (f *flow) printPlan(plan *engine.Plan, refusal error) {
	switch f.output {
	case "json":
		document := f.view.PlanDocument(f.reportOf(plan))
		if refusal != nil {
			document.Error = f.scrub(refusal.Error())
		}
		f.printJSON(document)
	case "markdown":
		f.ui.Data([]byte(f.view.Markdown(f.reportOf(plan))))
	case "mermaid":
		f.ui.Data([]byte(f.view.Mermaid(plan.Graph)))
	}
}

// printNothingToDo gives -o its document when there is not even an app to plan for.
func (f *flow) printNothingToDo(app pipeline.App) {
	plan := &engine.Plan{Plan: &pipeline.Plan{}, App: app}
	if f.output != "json" || f.diff.only() {
		f.printPlan(plan, nil)
		return
	}
	f.printJSON(f.view.ResultDocument(f.kind, f.reportOf(plan), nil, nil, nil))
}

// printJSON prints the command's one document, or adds it to those of a group.
func (s *session) printJSON(document any) {
	if s.group != nil {
		s.group.Items = append(s.group.Items, document)
		return
	}
	var text bytes.Buffer
	if err := report.WriteJSON(&text, document); err != nil {
		s.ui.Fail(err)
		return
	}
	s.printed = true
	s.ui.Data(text.Bytes())
}

// useMasks makes the session's output hide what the rules hide.
func (s *session) useMasks(rules *builtin.Rules, mask bool) {
	s.view.Secrets = report.Unmasked()
	if mask {
		s.view.Secrets = report.NewSecrets(rules.Masker())
	}
}

// scrub removes from text the secret values that the session has seen.
func (s *session) scrub(text string) string { return s.view.Secrets.Scrub(text) }

package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"davit.dev/davit/cmd/internal/report"
	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

type revisionDiff struct {
	report.Envelope
	From     int                   `json:"from"`
	To       int                   `json:"to"`
	Changes  []report.ChangeEntry  `json:"changes"`
	Findings []report.FindingEntry `json:"findings"`
}

// compareRevisions shows how the manifests and rules of two revisions differ.
func (s *session) compareRevisions(ctx context.Context, client *engine.Client, target engine.Target, revisions []engine.Revision, f *historyFlags) error {
	from, to := f.from, f.to
	for _, revision := range revisions {
		if f.to == 0 {
			to = revision.Number
		}
		if f.from == 0 && revision.Number < f.to {
			from = revision.Number
		}
	}
	after, err := client.ReadRevision(ctx, target, to)
	if err != nil {
		return err
	}
	before := &engine.RevisionContent{} // before the first revision there was nothing
	if from == 0 && to > 1 {
		from = to - 1
	}
	if from != 0 {
		if before, err = client.ReadRevision(ctx, target, from); err != nil {
			return err
		}
	}
	app, err := client.App(ctx, target)
	if err != nil {
		return err
	}
	newest, _ := app.Rules() // if they are damaged, those of the two revisions must do
	if err := s.useMasksOf(slices.Concat(before.Rules, after.Rules, newest), f.diff.mask); err != nil {
		return err
	}

	plan := report.Plan{App: app.App}
	plan.Changes, plan.Findings = contentChanges(before, after)
	for _, revision := range revisions {
		if !revision.Whole && (revision.Number == from || revision.Number == to) {
			plan.Findings = append(plan.Findings, pipeline.Finding{
				Severity: pipeline.Warning, Message: fmt.Sprintf("revision %d holds only a part of the app", revision.Number),
			})
		}
	}
	if s.output != "" {
		document := s.view.PlanDocument(plan)
		s.printJSON(revisionDiff{report.NewEnvelope("RevisionDiff"), from, to, document.Changes, document.Findings})
		return nil
	}
	s.warn(plan.Findings)
	s.printDiffs(plan.Changes, &f.diff)
	s.ui.Linef("From revision %d to %d: %d changed", from, to, len(plan.Changes))
	return nil
}

// printDiffs prints text diffs as a command's result, with their headers even in a pipe.
func (s *session) printDiffs(changes []*pipeline.Change, flags *diffFlags) {
	s.view.Secrets.Learn(changes...)
	for _, change := range sortedChanges(changes) {
		header, body := s.view.Diff(change, report.DiffOptions{Context: flags.context, LineNumbers: flags.lineNumbers})
		s.ui.Block(header + "\n" + body)
	}
}

// contentChanges compares two revisions. A Secret that either withholds cannot be compared.
func contentChanges(before, after *engine.RevisionContent) (changes []*pipeline.Change, findings []pipeline.Finding) {
	old, fresh := contentByID(before), contentByID(after)
	for _, id := range slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(before.Withheld, after.Withheld)), pipeline.ID.Compare)) {
		delete(old, id)
		delete(fresh, id)
		findings = append(findings, pipeline.Finding{
			Severity: pipeline.Warning, ID: id, Message: "not compared: the revision does not hold the Secrets of other namespaces",
		})
	}
	for id, is := range fresh {
		change := &pipeline.Change{ID: id, Op: pipeline.Create, Wait: pipeline.WaitNone, Manifest: is, Desired: is, After: is}
		if change.Before = old[id]; change.Before != nil {
			change.Op = pipeline.Update
		}
		if change.Before == nil || !pipeline.Equal(change.Before.Tree(), is.Tree()) {
			changes = append(changes, change)
		}
	}
	for id, was := range old {
		if fresh[id] == nil {
			changes = append(changes, &pipeline.Change{ID: id, Op: pipeline.Delete, Wait: pipeline.WaitNone, Live: was, Before: was})
		}
	}
	return changes, findings
}

// contentByID indexes a revision's manifests, and its Config documents under their positions.
func contentByID(content *engine.RevisionContent) map[pipeline.ID]*pipeline.Object {
	objects := map[pipeline.ID]*pipeline.Object{}
	for _, obj := range content.Manifests {
		objects[obj.ID()] = obj
	}
	for i, document := range content.Rules {
		document = document.With(pipeline.Path{"metadata"}, map[string]any{"name": strconv.Itoa(i + 1)})
		objects[document.ID()] = document
	}
	return objects
}

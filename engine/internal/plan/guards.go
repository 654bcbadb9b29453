package plan

import (
	"context"
	"fmt"
	"slices"

	"davit.dev/davit/engine/internal/cluster"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// guards are all the rules that refuse a plan. Each says what would be lost, and how to allow it.
var guards = []step{guardUnread, guardTakeover, guardChanges, guardDeleteCount, guardHome, guardReferences, guardHookNames, guardDependents, guardContents}

// changeGuards are those that look at one change, so they run again when the apply plans it anew.
var changeGuards = []func(context.Context, *Plan, *pipeline.Change) []pipeline.Finding{guardLabel, guardProtected, guardRefused, guardSize}

func guard(ctx context.Context, p *Plan) error {
	if _, observes := p.Op.(*Drift); observes {
		return nil
	}
	return p.run(ctx, guards)
}

func guardChanges(ctx context.Context, p *Plan) error {
	for _, change := range p.Changes {
		for _, finding := range objectionsTo(ctx, p, change) {
			p.Env.Report(finding)
		}
	}
	return nil
}

func objectionsTo(ctx context.Context, p *Plan, change *pipeline.Change) (findings []pipeline.Finding) {
	for _, rule := range changeGuards {
		if change.Writes() {
			findings = append(findings, rule(ctx, p, change)...)
		}
	}
	return findings
}

func refusal(change *pipeline.Change, format string, args ...any) []pipeline.Finding {
	return []pipeline.Finding{change.Object().Finding(pipeline.Error, nil, fmt.Sprintf(format, args...))}
}

// Replaces reports whether a change deletes its object and creates it again.
func Replaces(change *pipeline.Change) bool {
	return change.Op == pipeline.Update && !change.MetadataOnly && (change.Replaces || change.Strategy == pipeline.AlwaysReplace)
}

// guardUnread: what an empty source used to bring looks surplus.
func guardUnread(_ context.Context, p *Plan) error {
	var pruned []*pipeline.Change
	for _, change := range p.Changes {
		if change.Op == pipeline.Delete {
			pruned = append(pruned, change)
		}
	}
	if r := p.Request; len(r.Unread) > 0 && len(pruned) > 0 && !r.AllowEmpty {
		p.refuse(pipeline.ID{}, "%s, and the plan would prune %s: check that source, or pass --dangerous-allow-empty-list-of-resources", r.Unread[0], Some(Describe(pruned)))
	}
	return nil
}

// guardLabel: an object without the app's label could never be found again.
func guardLabel(_ context.Context, p *Plan, change *pipeline.Change) []pipeline.Finding {
	if change.Op != pipeline.Create || p.Env.App.Labels(change.Desired) {
		return nil
	}
	return refusal(change, "it would be created without the app's label, and so be lost to the app: start from the built-in pipeline, whose Prepare stages add the label")
}

func guardProtected(ctx context.Context, p *Plan, change *pipeline.Change) []pipeline.Finding {
	switch {
	case Replaces(change) && !marks.IsTerminating(change.Live) && (marks.IsProtected(change.Manifest) || marks.IsProtected(change.Live) && !change.Manifest.HasAnnotation(marks.Protect)):
		return refusal(change, "it would be deleted and created again, and has the annotation %s: set that to \"false\" to allow it", marks.Protect)
	case !change.Deletes():
		return nil
	}
	last := lastManifest(ctx, p, change.Live)
	if marks.IsProtected(last) || marks.IsProtected(change.Live) && !last.HasAnnotation(marks.Protect) {
		return refusal(change, "it would be deleted, and has the annotation %s: to allow that, deploy it once with the annotation set to \"false\"", marks.Protect)
	}
	return nil
}

// refusable has, for each value of --refuse, what a change does that falls under it, or "".
var refusable = map[string]func(*pipeline.Change) string{
	"deletes-data": func(c *pipeline.Change) string {
		return when(kinds.LossOf(c).Erases, "this would delete data ("+kinds.LossOf(c).Note+")")
	},
	"deletes":  func(c *pipeline.Change) string { return when(countsAsDelete(c), "it would be deleted") },
	"replaces": func(c *pipeline.Change) string { return when(Replaces(c), "it would be deleted and created again") },
	"restarts": func(c *pipeline.Change) string { return when(c.Restarts, "its pods would restart") },
	"adopts":   func(c *pipeline.Change) string { return when(c.Adopts, "it exists, and would be adopted") },
}

// countsAsDelete also holds for a replace that loses data, since what comes back is not what went.
func countsAsDelete(change *pipeline.Change) bool {
	return change.Deletes() || Replaces(change) && kinds.LossOf(change).Erases
}

func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

func guardRefused(_ context.Context, p *Plan, change *pipeline.Change) []pipeline.Finding {
	for _, name := range p.Request.Refuse {
		if what := refusable[name](change); what != "" {
			return refusal(change, "%s: to allow that, leave %s out of --refuse", what, name)
		}
	}
	return nil
}

// guardDeleteCount counts the earlier apps of a group too.
func guardDeleteCount(_ context.Context, p *Plan) error {
	keeps := func(change *pipeline.Change) bool { return !countsAsDelete(change) }
	own := slices.DeleteFunc(slices.Clone(p.Changes), keeps)
	all := append(slices.DeleteFunc(p.group.changesBefore(p), keeps), own...)
	if limit := p.Request.MaxDeletes; limit != nil && len(own) > 0 && len(all) > *limit {
		p.refuse(pipeline.ID{}, "the plan deletes %d objects, and --max-deletes is %d: %s; to allow that, pass --max-deletes %[1]d", len(all), *limit, Some(Describe(all)))
	}
	return nil
}

// guardHome: the record goes with its namespace.
func guardHome(_ context.Context, p *Plan) error {
	switch home := p.HomeDeletion(); {
	case home == nil:
	case !p.Removes():
		p.refuse(home.ID, "pruning this Namespace would delete the app's record: keep it in the files, or move the record with rename --new-namespace")
	case p.Partial:
		p.refuse(home.ID, "this Namespace holds the record of what the filter leaves: filter it out too, or delete the whole app")
	}
	return nil
}

// guardReferences: a filter must not let an object name a version that is never made.
func guardReferences(_ context.Context, p *Plan) error {
	unmade, written := map[pipeline.ID]bool{}, map[pipeline.ID]*pipeline.Change{}
	for _, change := range p.filtered {
		unmade[change.ID] = change.Op == pipeline.Create && change.Manifest.HasAnnotation(marks.Versioned)
	}
	for _, manifest := range p.Manifests {
		unmade[manifest.ID()] = unmade[manifest.ID()] || !marks.KeepsItsName(manifest) && p.Env.Live[manifest.ID()] == nil && !manifest.HasAnnotation(marks.Exists)
	}
	for _, change := range p.Changes {
		if change.Writes() {
			written[change.ID] = change
		}
	}
	for _, ref := range p.Refs {
		if change := written[ref.From]; change != nil && unmade[ref.To] && !ref.Explicit {
			p.Env.Report(change.Object().Finding(pipeline.Error, ref.Path, "it would name "+ref.To.String()+", which the filter keeps from being created: let the filter pass both, or neither"))
		}
	}
	return nil
}

// guardHookNames: a hook deletes what has its name.
func guardHookNames(ctx context.Context, p *Plan) error {
	var hooks []*pipeline.Object
	for _, change := range p.Changes {
		if change.Hook != "" && change.Op == pipeline.Create && p.Env.Live[change.ID] == nil {
			hooks = append(hooks, change.Manifest)
		}
	}
	found, _, err := p.View.LookUp(ctx, cluster.Lookup{Manifests: hooks})
	for i, live := range found {
		if live == nil {
			continue
		}
		if err := CheckHookOwner(p, live); err != nil {
			p.Env.Report(hooks[i].Finding(pipeline.Error, nil, err.Error()))
		}
	}
	return err
}

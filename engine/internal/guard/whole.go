package guard

import (
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// unreadSource: what an empty source used to bring looks surplus.
func unreadSource(in Input) []pipeline.Finding {
	pruned := filter(in.Changes, func(change *pipeline.Change) bool { return change.Op == pipeline.Delete && !change.Retires })
	if len(in.Unread) == 0 || len(pruned) == 0 || in.Limits.AllowEmpty {
		return nil
	}
	return refusal(pipeline.ID{}, "%s, and the plan would prune %s: check that source, "+
		"or pass --dangerous-allow-empty-list-of-resources", in.Unread[0], Some(Describe(pruned)))
}

// partialTakeover: once Helm's records are gone, nothing would know of the objects that were left out.
func partialTakeover(in Input) []pipeline.Finding {
	if in.Release == "" || !in.Partial {
		return nil
	}
	return refusal(pipeline.ID{}, "the Helm release '%s' can only be taken over as a whole: "+
		"deploy once without a filter or --patch", in.Release)
}

// deleteCount counts the earlier apps of a set too.
func deleteCount(in Input) []pipeline.Finding {
	limit := in.Limits.MaxDeletes
	if limit == nil {
		return nil
	}
	own := filter(in.Changes, countsAsDelete)
	all := append(filter(in.Others.Changes, countsAsDelete), own...)
	if len(own) == 0 || len(all) <= *limit {
		return nil
	}
	return refusal(pipeline.ID{}, "the plan deletes %d objects, and --max-deletes is %d: %s; "+
		"to allow that, pass --max-deletes %[1]d", len(all), *limit, Some(Describe(all)))
}

// recordNamespace: the record goes with its namespace.
func recordNamespace(in Input) []pipeline.Finding {
	switch home := HomeDeletion(in.App, in.Changes); {
	case home == nil || in.removesApp():
		return nil
	case in.Removal:
		return refusal(home.ID, "this Namespace holds the record of what the filter leaves: "+
			"filter it out too, or delete the whole app")
	default:
		return refusal(home.ID, "pruning this Namespace would delete the app's record: "+
			"keep it in the files, or move the record with rename --new-namespace")
	}
}

// unmadeVersions: a filter must not let an object name a version that is never made.
func unmadeVersions(in Input) (findings []pipeline.Finding) {
	unmade := map[pipeline.ID]bool{}
	for _, change := range in.Filtered {
		unmade[change.ID] = change.Op == pipeline.Create && change.Manifest.HasAnnotation(marks.Versioned)
	}
	for _, manifest := range in.Manifests {
		if !marks.KeepsItsName(manifest) && in.Live[manifest.ID()] == nil && !manifest.HasAnnotation(marks.Exists) {
			unmade[manifest.ID()] = true
		}
	}
	written := map[pipeline.ID]*pipeline.Change{}
	for _, change := range filter(in.Changes, (*pipeline.Change).Writes) {
		written[change.ID] = change
	}
	for _, ref := range in.Refs {
		if change := written[ref.From]; change != nil && unmade[ref.To] && !ref.Explicit {
			message := "it would name " + ref.To.String() +
				", which the filter keeps from being created: let the filter pass both, or neither"
			findings = append(findings, change.Object().Finding(pipeline.Error, ref.Path, message))
		}
	}
	return findings
}

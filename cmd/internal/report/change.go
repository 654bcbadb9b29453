package report

import (
	"cmp"
	"fmt"
	"slices"

	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/pipeline"
)

// subject returns the object that a change is about, whichever side has it.
func subject(change *pipeline.Change) *pipeline.Object {
	if obj := cmp.Or(change.Object(), change.After, change.Before, change.Manifest); obj != nil {
		return obj
	}
	metadata := map[string]any{"name": change.ID.Name, "namespace": change.ID.Namespace}
	return pipeline.NewObject(map[string]any{"kind": change.ID.Kind, "metadata": metadata}, pipeline.Source{})
}

// describe names a change's object as kapp does.
func describe(change *pipeline.Change) string { return ui.Safe(subject(change).String()) }

// name names an object in davit's own output.
func name(id pipeline.ID) string { return ui.Safe(id.String()) }

// action is the word for what really happens to a change's object.
func action(change *pipeline.Change) string {
	switch {
	case change.Hook != "":
		return "hook"
	case change.Op == pipeline.Update && change.Strategy == pipeline.Skip:
		return "skip"
	case change.Op == pipeline.Update && change.Replaces:
		return "replace"
	case change.Op == pipeline.Delete && change.Strategy == pipeline.Orphan:
		return "orphan"
	case change.Op == pipeline.Noop || change.Op == pipeline.Exists:
		return "await"
	}
	return string(change.Op)
}

// changeLabel puts a change's action in a column before its object.
func changeLabel(change *pipeline.Change) string {
	return fmt.Sprintf("%-*s %s", len("replace"), action(change), name(change.ID))
}

func pending(changes []*pipeline.Change) []*pipeline.Change {
	return filter(changes, (*pipeline.Change).Pending)
}

// SortedChanges returns changes in the order of their IDs.
func SortedChanges(changes []*pipeline.Change) []*pipeline.Change {
	return slices.SortedStableFunc(slices.Values(changes), func(a, b *pipeline.Change) int { return a.ID.Compare(b.ID) })
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// lostData says what a change deletes that no manifest can bring back, or "".
func lostData(change *pipeline.Change) string { return ui.Safe(kinds.LossOf(change).Note) }

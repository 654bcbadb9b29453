package order

import (
	"fmt"
	"maps"
	"slices"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// waves follows Argo CD's sync waves: each is ready before the next starts, and deletes go from the highest down.
func waves(plan *pipeline.Plan) pipeline.Ordering {
	ordering := pipeline.Ordering{Groups: map[string][]pipeline.ID{}, AwaitsUnchanged: true}
	if !slices.ContainsFunc(plan.Changes, func(change *pipeline.Change) bool { return change.Object().HasAnnotation(marks.SyncWave) }) {
		return ordering
	}
	for _, deletes := range []bool{false, true} {
		byWave := map[int][]pipeline.ID{}
		for _, change := range plan.Changes {
			if wave := marks.Wave(change.Object()); change.Pending() && (change.Op == pipeline.Delete) == deletes && (deletes || change.Manifest != nil) {
				byWave[wave] = append(byWave[wave], change.ID)
			}
		}
		numbers := slices.Sorted(maps.Keys(byWave))
		if deletes {
			slices.Reverse(numbers)
		}
		earlier := ""
		for _, wave := range numbers {
			group := groupOf(fmt.Sprint("wave ", wave), deletes)
			ordering.Groups[group] = byWave[wave]
			if earlier != "" {
				ordering.Edges = append(ordering.Edges, optionalGroups(earlier, group, wavePriority, "the annotation "+marks.SyncWave))
			}
			earlier = group
		}
	}
	return ordering
}

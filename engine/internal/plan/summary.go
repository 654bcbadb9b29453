package plan

import (
	"fmt"
	"strings"

	"davit.dev/davit/pipeline"
)

// Summary counts a plan's pending changes, by operation and by what is awaited.
type Summary struct {
	Op   map[pipeline.Op]int
	Wait map[pipeline.Wait]int
}

// Summarize counts the pending changes.
func Summarize(changes []*pipeline.Change) Summary {
	s := Summary{map[pipeline.Op]int{}, map[pipeline.Wait]int{}}
	for _, change := range changes {
		if !change.Pending() {
			continue
		}
		s.Op[change.Op]++
		s.Wait[change.Wait]++
	}
	return s
}

// Ops returns text such as "1 create, 0 delete, 0 update, 0 noop, 0 exists".
func (s Summary) Ops() string {
	return counts(s.Op, pipeline.Create, pipeline.Delete, pipeline.Update, pipeline.Noop, pipeline.Exists)
}

// Waits returns text such as "1 reconcile, 0 delete, 0 noop".
func (s Summary) Waits() string {
	return counts(s.Wait, pipeline.WaitReconcile, pipeline.WaitDelete, pipeline.WaitNone)
}

func counts[K ~string](count map[K]int, order ...K) string {
	parts := make([]string, len(order))
	for i, key := range order {
		parts[i] = fmt.Sprintf("%d %s", count[key], key)
	}
	return strings.Join(parts, ", ")
}

package report

import (
	"fmt"
	"strings"

	"davit.dev/davit/pipeline"
)

// Summary counts a plan's objects by what happens to them.
type Summary struct {
	Create int `json:"create"`
	Update int `json:"update"`
	Delete int `json:"delete"`
	Exists int `json:"exists"`
	// Noop counts the objects that are only waited for.
	Noop      int `json:"noop"`
	Unchanged int `json:"unchanged"`
}

func summarize(changes []*pipeline.Change) Summary {
	var s Summary
	counters := map[pipeline.Op]*int{
		pipeline.Create: &s.Create, pipeline.Update: &s.Update, pipeline.Delete: &s.Delete,
		pipeline.Exists: &s.Exists, pipeline.Noop: &s.Noop,
	}
	for _, change := range changes {
		if counter := counters[change.Op]; counter != nil && change.Pending() {
			*counter++
		} else {
			s.Unchanged++
		}
	}
	return s
}

func (s Summary) sentence() string {
	var parts []string
	add := func(n int, what string) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, what))
		}
	}
	add(s.Create, "to create")
	add(s.Update, "to update")
	add(s.Delete, "to delete")
	add(s.Exists+s.Noop, "to wait for")
	if len(parts) == 0 {
		return "No changes."
	}
	add(s.Unchanged, "unchanged")
	return strings.Join(parts, ", ") + "."
}

package diff

import (
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/pipeline"
)

func rollsPods(before, after *pipeline.Object) bool {
	differs := func(path ...any) bool {
		was, _ := before.Get(path...)
		is, _ := after.Get(path...)
		return !pipeline.Equal(was, is)
	}
	switch id := after.ID(); {
	case id.Is("", "Pod"):
		return differs("spec", "containers")
	case kinds.RollsPods(id):
		paused, _ := after.Get("spec", "paused")
		return differs("spec", "template") && paused != true && kinds.Replicas(after) > 0 &&
			after.Text("spec", "updateStrategy", "type") != "OnDelete"
	}
	return false
}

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

// replaceEndsPods reports whether pods go with the old object. Those of a StatefulSet pass to the new one.
func (u *update) replaceEndsPods() bool {
	return kinds.RunsPods(u.ID) && (!u.ID.Is("apps", "StatefulSet") || u.isGoing())
}

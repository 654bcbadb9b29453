package diff

import (
	"slices"

	"davit.dev/davit/pipeline"
)

func runsPods(id pipeline.ID) bool {
	return !id.IsCustom() && slices.Contains([]string{"Pod", "Job", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController"}, id.Kind)
}

func rollsPods(before, after *pipeline.Object) bool {
	differs := func(path ...any) bool {
		was, _ := before.Get(path...)
		is, _ := after.Get(path...)
		return !pipeline.Equal(was, is)
	}
	switch id := after.ID(); {
	case id.Is("", "Pod"):
		return differs("spec", "containers")
	case id.Is("apps", "Deployment"), id.Is("apps", "StatefulSet"), id.Is("apps", "DaemonSet"):
		paused, _ := after.Get("spec", "paused")
		replicas, counted := after.Int("spec", "replicas")
		return differs("spec", "template") && paused != true && (!counted || replicas > 0) &&
			after.Text("spec", "updateStrategy", "type") != "OnDelete"
	}
	return false
}

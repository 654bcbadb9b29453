package kinds

import "davit.dev/davit/pipeline"

// PodTemplate returns where a built-in kind has its pods' metadata and spec, and
// whether it has any. For a Pod the path is empty.
func PodTemplate(id pipeline.ID) (pipeline.Path, bool) {
	switch {
	case id.Is("", "Pod"):
		return pipeline.Path{}, true
	case id.Is("", "PodTemplate"):
		return pipeline.Path{"template"}, true
	case id.Is("batch", "CronJob"):
		return pipeline.Path{"spec", "jobTemplate", "spec", "template"}, true
	case RunsPods(id):
		return pipeline.Path{"spec", "template"}, true
	}
	return nil, false
}

// PodSpec returns where a built-in kind has its pod spec, and whether it has one.
func PodSpec(id pipeline.ID) (pipeline.Path, bool) {
	template, ok := PodTemplate(id)
	if !ok {
		return nil, false
	}
	return template.Child("spec"), true
}

// IsWorkload reports whether id's kind runs pods, now or on a schedule.
func IsWorkload(id pipeline.ID) bool { return RunsPods(id) || id.Is("batch", "CronJob") }

// RunsPods reports whether creating an object of id's kind starts pods at once.
func RunsPods(id pipeline.ID) bool {
	return SelectsPods(id) || id.Is("", "Pod") || id.Is("", "ReplicationController")
}

// SelectsPods reports whether id's kind controls the pods that match its
// spec.selector.matchLabels, which cannot be updated.
func SelectsPods(id pipeline.ID) bool {
	return RollsPods(id) || isApps(id, "ReplicaSet") || id.Is("batch", "Job")
}

// RollsPods reports whether id's kind replaces its pods when their template changes.
func RollsPods(id pipeline.ID) bool {
	return isApps(id, "Deployment") || isApps(id, "StatefulSet") || isApps(id, "DaemonSet")
}

func isApps(id pipeline.ID, kind string) bool {
	return id.Is("apps", kind) || id.Is("extensions", kind)
}

// Replicas returns a workload's spec.replicas. Where that is absent, as in a
// manifest or a diff made without the server, it is the default of 1.
func Replicas(obj *pipeline.Object) int64 {
	if count, ok := obj.Int("spec", "replicas"); ok {
		return count
	}
	return 1
}

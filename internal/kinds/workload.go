package kinds

import (
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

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

// Selector returns the labels by which a workload finds its pods. It matches nothing if there is none.
func Selector(workload *pipeline.Object) labels.Selector {
	var written metav1.LabelSelector
	if !SelectsPods(workload.ID()) || runtime.DefaultUnstructuredConverter.FromUnstructured(workload.Map("spec", "selector"), &written) != nil {
		return labels.Nothing()
	}
	selector, err := metav1.LabelSelectorAsSelector(&written)
	if err != nil || selector.Empty() {
		return labels.Nothing()
	}
	return selector
}

// Labels returns an object's labels, for a selector to match.
func Labels(obj *pipeline.Object) labels.Set {
	set := labels.Set{}
	for key := range obj.Map("metadata", "labels") {
		set[key], _ = obj.Label(key)
	}
	return set
}

// Selects reports whether a workload is the pod, or finds it by its selector.
func Selects(workload, pod *pipeline.Object) bool {
	return workload.ID() == pod.ID() || workload.ID().Namespace == pod.ID().Namespace && Selector(workload).Matches(Labels(pod))
}

// IsRunning reports whether a pod's containers may start again.
func IsRunning(pod *pipeline.Object) bool {
	phase := pod.Text("status", "phase")
	return !marks.IsTerminating(pod) && phase != "Succeeded" && phase != "Failed"
}

// MadeClaim reports whether a claim has the name that a StatefulSet gives to one of its own.
func MadeClaim(statefulSet *pipeline.Object, claim pipeline.ID) bool {
	for i := range statefulSet.List("spec", "volumeClaimTemplates") {
		prefix := statefulSet.Text("spec", "volumeClaimTemplates", i, "metadata", "name") + "-" + statefulSet.ID().Name + "-"
		ordinal, ok := strings.CutPrefix(claim.Name, prefix)
		if _, err := strconv.Atoi(ordinal); ok && err == nil && IsVolumeClaim(claim) && claim.Namespace == statefulSet.ID().Namespace {
			return true
		}
	}
	return false
}

// HasEnded reports whether a live Job or Pod will start no container again.
func HasEnded(live *pipeline.Object) bool {
	for i := range live.List("status", "conditions") {
		kind := live.Text("status", "conditions", i, "type")
		if live.ID().Is("batch", "Job") && (kind == "Complete" || kind == "Failed") && live.Text("status", "conditions", i, "status") == "True" {
			return true
		}
	}
	return live.ID().Is("", "Pod") && !IsRunning(live)
}

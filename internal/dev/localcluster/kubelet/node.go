package kubelet

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// node describes the stand-in, whose logs are served on port.
func node(port int) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: NodeName, Labels: map[string]string{
			corev1.LabelHostname:   NodeName,
			corev1.LabelOSStable:   "linux",
			corev1.LabelArchStable: "amd64",
		}},
		Status: corev1.NodeStatus{
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(port)}},
			Conditions:      []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"}},
		},
	}
}

// A warning is an event that a real kubelet or scheduler would send.
type warning struct{ container, reason, message string }

func (w warning) event(pod *corev1.Pod) *corev1.Event {
	now := metav1.Now()
	event := &corev1.Event{
		// A fixed name, so that a retry cannot send it twice.
		ObjectMeta:     metav1.ObjectMeta{Name: string(pod.UID) + "." + strings.ToLower(w.reason)},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Type:           corev1.EventTypeWarning,
		Reason:         w.reason,
		Message:        w.message,
		Source:         corev1.EventSource{Component: "kubelet", Host: NodeName},
		FirstTimestamp: now,
		LastTimestamp:  now,
		Count:          1,
	}
	if w.container != "" {
		event.Name += "." + w.container
		event.InvolvedObject.FieldPath = "spec.containers{" + w.container + "}"
	}
	return event
}

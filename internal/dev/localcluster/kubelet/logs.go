package kubelet

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// serveLogs answers the API server's requests for container logs.
func (k *kubelet) serveLogs(w http.ResponseWriter, r *http.Request) {
	name, query := r.PathValue("container"), r.URL.Query()
	// The caller may know of a status that our cache has not seen yet.
	pod, err := k.core.Pods(r.PathValue("namespace")).Get(r.Context(), r.PathValue("pod"), metav1.GetOptions{})
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	status := statusOf(pod, name)
	if !hasStarted(status) {
		http.Error(w, fmt.Sprintf("container %q in pod %q is waiting to start: %s", name, pod.Name, status.State.Waiting.Reason), http.StatusBadRequest)
		return
	}
	if query.Get("previous") == "true" && status.RestartCount == 0 {
		http.Error(w, fmt.Sprintf("previous terminated container %q in pod %q not found", name, pod.Name), http.StatusBadRequest)
		return
	}

	var lines []string
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if c.Name == name {
			lines = scriptOf(c).logLines(name)
		}
	}
	if tail, err := strconv.Atoi(query.Get("tailLines")); err == nil && tail >= 0 && tail < len(lines) {
		lines = lines[len(lines)-tail:]
	}
	w.Header().Set("Content-Type", "text/plain")
	for _, line := range lines {
		if query.Get("timestamps") == "true" {
			line = pod.CreationTimestamp.UTC().Format(time.RFC3339Nano) + " " + line
		}
		fmt.Fprintln(w, line)
	}
	if query.Get("follow") == "true" && status.State.Running != nil {
		_ = http.NewResponseController(w).Flush()
		k.awaitEnd(r, pod, name)
	}
}

// awaitEnd holds a followed log open for as long as its container runs.
func (k *kubelet) awaitEnd(r *http.Request, pod *corev1.Pod, container string) {
	for {
		select {
		case <-r.Context().Done():
			return
		case <-time.After(200 * time.Millisecond):
		}
		item, found, _ := k.pods.Get(pod)
		if !found {
			return
		}
		if now := item.(*corev1.Pod); now.UID != pod.UID || statusOf(now, container).State.Terminated != nil {
			return
		}
	}
}

func statusOf(pod *corev1.Pod, container string) corev1.ContainerStatus {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if status.Name == container {
			return status
		}
	}
	return corev1.ContainerStatus{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}}}
}

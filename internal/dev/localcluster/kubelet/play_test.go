package kubelet

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var start = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

func podOf(policy corev1.RestartPolicy, init, main string) *corev1.Pod {
	pod := &corev1.Pod{Spec: corev1.PodSpec{
		NodeName:      NodeName,
		RestartPolicy: policy,
		Containers:    []corev1.Container{{Name: "main", Args: []string{main}}},
	}}
	if init != "" {
		pod.Spec.InitContainers = []corev1.Container{{Name: "init", Args: []string{init}}}
	}
	return pod
}

// brief returns the phase, readiness, container reasons and warnings.
func brief(s scene) string {
	words := []string{string(s.status.Phase)}
	if slices.ContainsFunc(s.status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }) {
		words = append(words, "ready")
	}
	for _, c := range slices.Concat(s.status.InitContainerStatuses, s.status.ContainerStatuses) {
		if c.State.Waiting != nil {
			words = append(words, c.State.Waiting.Reason)
		} else if c.State.Terminated != nil {
			words = append(words, fmt.Sprint("exit=", c.State.Terminated.ExitCode))
		}
	}
	for _, w := range s.warnings {
		words = append(words, "event="+w.reason)
	}
	return strings.Join(words, " ")
}

func TestPlay(t *testing.T) {
	for _, tc := range []struct {
		policy           corev1.RestartPolicy
		init, main, want string
	}{
		{"Always", "", "serve", "Running ready"},
		{"Always", "", "never-ready", "Pending ContainerCreating"},
		{"Always", "", "missing-image", "Pending ImagePullBackOff event=Failed"},
		{"Always", "", "failing-probe", "Running event=Unhealthy"},
		{"Always", "", "crash-loop", "Running CrashLoopBackOff event=BackOff"},
		{"Always", "prepare", "serve", "Running ready exit=0"},
		{"Always", "exit 1", "serve", "Pending CrashLoopBackOff PodInitializing event=BackOff"},
		{"Never", "", "true", "Succeeded exit=0"},
		{"Never", "", "exit 3", "Failed exit=3"},
		{"Never", "exit 1", "true", "Failed exit=1 PodInitializing"},
		{"OnFailure", "", "exit 0", "Succeeded exit=0"},
		{"OnFailure", "", "exit 1", "Running CrashLoopBackOff event=BackOff"},
	} {
		pod := podOf(tc.policy, tc.init, tc.main)
		first := play(pod, start)
		if got := brief(first); got != tc.want {
			t.Errorf("%+v: got %q", tc, got)
		}
		// Otherwise the kubelet would write the status for ever.
		pod.Status = first.status
		if later := play(pod, start.Add(time.Hour)); !equality.Semantic.DeepEqual(later.status, first.status) {
			t.Errorf("%+v: the status does not settle", tc)
		}
	}
}

func TestPlaySleepsThenEnds(t *testing.T) {
	pod := podOf("Never", "", "sleep 5; exit 1")
	first := play(pod, start)
	if brief(first) != "Running" || first.again != 5*time.Second {
		t.Fatalf("got %q and a wait of %s, want it to run for 5s", brief(first), first.again)
	}
	pod.Status = first.status
	if got := brief(play(pod, start.Add(first.again))); got != "Failed exit=1" {
		t.Errorf("afterwards got %q", got)
	}
}

func TestPlayEndsADeletedPod(t *testing.T) {
	pod := podOf("Always", "", "serve")
	pod.Status = play(pod, start).status
	pod.DeletionTimestamp = new(metav1.NewTime(start))
	if got := brief(play(pod, start)); got != "Failed" {
		t.Errorf("got %q, want a final phase and not ready", got)
	}
}

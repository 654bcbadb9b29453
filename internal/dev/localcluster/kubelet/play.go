package kubelet

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// crashLoopRestarts is how often a crash-looping container claims to have restarted.
const crashLoopRestarts = 3

// A scene is the state of a pod at one moment.
type scene struct {
	status   corev1.PodStatus
	warnings []warning
	// again is the time until the status changes by itself, or zero.
	again time.Duration

	pod *corev1.Pod
	now time.Time
}

// play returns the state that pod has reached at now. Playing the result again
// changes nothing until scene.again has passed.
func play(pod *corev1.Pod, now time.Time) scene {
	s := scene{status: *pod.Status.DeepCopy(), pod: pod, now: now}
	switch {
	case pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
	case pod.Spec.NodeName == "":
		const why = "0/1 nodes are available: 1 Insufficient cpu."
		s.setCondition(corev1.PodScheduled, false, corev1.PodReasonUnschedulable, why)
		s.warn("", "FailedScheduling", why)
	case pod.DeletionTimestamp != nil:
		// A Job does not count or replace a pod until its phase is final.
		s.status.Phase = corev1.PodFailed
		s.setReady(false, "PodFailed")
	default:
		s.run()
	}
	return s
}

func (s *scene) run() {
	if s.status.StartTime == nil {
		s.status.StartTime = s.timestamp()
	}
	s.status.InitContainerStatuses, s.status.ContainerStatuses = nil, nil

	initialized := true
	for _, c := range s.pod.Spec.InitContainers {
		sidecar := c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
		status := s.container(c, initialized, !sidecar)
		if !sidecar {
			status.Ready = succeeded(status)
		}
		initialized = initialized && status.Ready
		s.status.InitContainerStatuses = append(s.status.InitContainerStatuses, status)
	}
	for _, c := range s.pod.Spec.Containers {
		exits := s.pod.Spec.RestartPolicy != corev1.RestartPolicyAlways
		s.status.ContainerStatuses = append(s.status.ContainerStatuses, s.container(c, initialized, exits))
	}

	containers := s.status.ContainerStatuses
	ended := all(containers, func(c corev1.ContainerStatus) bool { return c.State.Terminated != nil })
	reason := "ContainersNotReady"
	switch {
	case all(containers, succeeded):
		s.status.Phase, reason = corev1.PodSucceeded, "PodCompleted"
	case ended || slices.ContainsFunc(s.status.InitContainerStatuses, failed):
		s.status.Phase, reason = corev1.PodFailed, "PodFailed"
	case all(containers, hasStarted):
		s.status.Phase = corev1.PodRunning
	default:
		s.status.Phase = corev1.PodPending
	}
	s.setCondition(corev1.PodScheduled, true, "", "")
	s.setCondition(corev1.PodInitialized, initialized, "ContainersNotInitialized", "")
	s.setReady(all(containers, func(c corev1.ContainerStatus) bool { return c.Ready }), reason)
}

// container plays one container. mayStart says that the init containers before
// it are done, and exits that it is meant to run to completion.
func (s *scene) container(c corev1.Container, mayStart, exits bool) corev1.ContainerStatus {
	script, started := scriptOf(c), *s.status.StartTime
	status := corev1.ContainerStatus{Name: c.Name, Image: c.Image, Started: new(false)}
	waiting := func(reason, message string) {
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: reason, Message: message}
	}
	running := func(ready bool) {
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: started}
		status.Started, status.Ready = new(true), ready
	}
	end := started.Add(script.duration())
	exit := &corev1.ContainerStateTerminated{
		ExitCode:   script.exitCode(),
		Reason:     "Completed",
		StartedAt:  started,
		FinishedAt: metav1.NewTime(end.Truncate(time.Second)),
	}
	if exit.ExitCode != 0 {
		exit.Reason = "Error"
	}

	switch left := end.Sub(s.now); {
	case !mayStart:
		waiting("PodInitializing", "")
	case script.says("never-ready"):
		waiting("ContainerCreating", "")
	case script.says("missing-image"):
		waiting("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q", c.Image))
		s.warn(c.Name, "Failed", fmt.Sprintf("Failed to pull image %q: not found", c.Image))
	case left > 0:
		running(false)
		if s.again == 0 || left < s.again {
			s.again = left
		}
	case exit.ExitCode != 0 && s.pod.Spec.RestartPolicy != corev1.RestartPolicyNever:
		waiting("CrashLoopBackOff", fmt.Sprintf("back-off 40s restarting failed container=%s pod=%s", c.Name, s.pod.Name))
		status.LastTerminationState.Terminated, status.RestartCount = exit, crashLoopRestarts
		s.warn(c.Name, "BackOff", fmt.Sprintf("Back-off restarting failed container %s in pod %s", c.Name, s.pod.Name))
	case script.says("failing-probe"):
		running(false)
		s.warn(c.Name, "Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 503")
	case exits:
		status.State.Terminated = exit
	default:
		running(true)
	}
	return status
}

func (s *scene) setReady(ready bool, whyNot string) {
	s.setCondition(corev1.ContainersReady, ready, whyNot, "")
	s.setCondition(corev1.PodReady, ready, whyNot, "")
}

// setCondition keeps the time of a condition that has not flipped. The reason
// and message explain a false condition.
func (s *scene) setCondition(kind corev1.PodConditionType, holds bool, reason, message string) {
	want := corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: *s.timestamp()}
	if !holds {
		want.Status, want.Reason, want.Message = corev1.ConditionFalse, reason, message
	}
	for i, have := range s.status.Conditions {
		if have.Type == kind {
			if have.Status != want.Status || have.Reason != want.Reason {
				s.status.Conditions[i] = want
			}
			return
		}
	}
	s.status.Conditions = append(s.status.Conditions, want)
}

// timestamp is now, as precisely as the server stores it.
func (s *scene) timestamp() *metav1.Time { return new(metav1.NewTime(s.now.Truncate(time.Second))) }

func (s *scene) warn(container, reason, message string) {
	s.warnings = append(s.warnings, warning{container, reason, message})
}

func all(statuses []corev1.ContainerStatus, holds func(corev1.ContainerStatus) bool) bool {
	return !slices.ContainsFunc(statuses, func(c corev1.ContainerStatus) bool { return !holds(c) })
}

func succeeded(c corev1.ContainerStatus) bool { return c.State.Terminated != nil && !failed(c) }

func failed(c corev1.ContainerStatus) bool {
	return c.State.Terminated != nil && c.State.Terminated.ExitCode != 0
}

func hasStarted(c corev1.ContainerStatus) bool { return c.State.Waiting == nil || c.RestartCount > 0 }

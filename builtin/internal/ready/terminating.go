package ready

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/pipeline"
)

// TerminatingPods returns the gate that holds a deploy's prunes while a Deployment's old pods shut down. The
// Deployment no longer counts them, but they may still need what is pruned.
func TerminatingPods() pipeline.Gate {
	return terminatingPods{pipeline.Origin{Kind: pipeline.FromBuiltin, Name: "terminating pods"}}
}

type terminatingPods struct{ pipeline.Origin }

func (terminatingPods) Gate(ctx context.Context, env *pipeline.Env, changes []*pipeline.Change) ([]pipeline.Readiness, error) {
	verdicts := make([]pipeline.Readiness, len(changes))
	busy := sync.OnceValue(func() *pipeline.Object { return terminatingPod(ctx, env) })
	for i, change := range changes {
		if change.Deletes() && change.Wait != pipeline.WaitNone && busy() != nil {
			verdicts[i] = soon(waiting("Waiting for pod %s to end", busy().ID().Name))
		}
	}
	return verdicts, nil
}

// terminatingPod returns one that is still within its grace period, or nil. It takes the right to list pods.
func terminatingPod(ctx context.Context, env *pipeline.Env) *pipeline.Object {
	deployments := map[string][]*pipeline.Object{}
	for _, manifest := range env.Manifests {
		if id := manifest.ID(); id.Is("apps", "Deployment") && env.Live[id] != nil {
			deployments[id.Namespace] = append(deployments[id.Namespace], env.Live[id])
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(deployments)) {
		pods, _ := env.Cluster.List(ctx, "v1", "Pod", namespace, "pod-template-hash")
		for _, pod := range pods {
			deadline, err := time.Parse(time.RFC3339, pod.Text("metadata", "deletionTimestamp"))
			if err == nil && env.Now.Before(deadline.Add(grace)) && slices.ContainsFunc(deployments[namespace], func(d *pipeline.Object) bool { return kinds.Selects(d, pod) }) {
				return pod
			}
		}
	}
	return nil
}

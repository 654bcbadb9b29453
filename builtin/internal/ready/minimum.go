package ready

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

const revisionAnnotation = "deployment.kubernetes.io/revision"

// minimumOf reads "N" or "N%" as a number between 1 and replicas.
func minimumOf(text string, replicas int64) (int64, error) {
	digits, isPercent := strings.CutSuffix(text, "%")
	minimum, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return 0, errors.New("the annotation " + marks.MinimumAvailable + ` must be a number or a percentage, such as "2" or "50%"`)
	}
	if isPercent {
		minimum = replicas * minimum / 100
	}
	return min(max(minimum, 1), replicas), nil
}

// minimumAvailable waits for some of the pods of a Deployment's current template.
func minimumAvailable(ctx context.Context, env *pipeline.Env, obj *pipeline.Object, text string) pipeline.Readiness {
	minimum, err := minimumOf(text, kinds.Replicas(obj))
	if err != nil {
		return failed("%v", err)
	}
	// The Deployment alone proves this many, if every old pod is an available one.
	updated := number(obj, "status", "updatedReplicas")
	available := max(0, number(obj, "status", "availableReplicas")-(number(obj, "status", "replicas")-updated))
	if available < minimum && updated >= minimum {
		available = max(available, number(currentReplicaSet(ctx, env, obj), "status", "availableReplicas"))
	}
	if available >= minimum {
		return ready("")
	}
	return soon(waiting("Waiting for at least %d available replicas (currently %d available)", minimum, available))
}

// currentReplicaSet returns nil if it cannot be read; the wait then goes on until
// the Deployment's own counts settle it.
func currentReplicaSet(ctx context.Context, env *pipeline.Env, obj *pipeline.Object) *pipeline.Object {
	if env.Cluster == nil {
		return nil
	}
	selector := labels.Set{}
	for key, value := range obj.Map("spec", "selector", "matchLabels") {
		selector[key], _ = value.(string)
	}
	sets, err := env.Cluster.List(ctx, "apps/v1", "ReplicaSet", obj.ID().Namespace, selector.String())
	if err != nil {
		return nil
	}
	wanted, _ := obj.Annotation(revisionAnnotation)
	for _, set := range sets {
		revision, _ := set.Annotation(revisionAnnotation)
		if revision == wanted && set.Text("metadata", "ownerReferences", 0, "uid") == marks.UID(obj) {
			return set
		}
	}
	return nil
}

package apply

import (
	"context"
	"errors"
	"slices"

	"davit.dev/davit/engine/internal/cluster"
	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// A Job's last event is sent in the background, and may trail its deletion. These attempts take about three seconds.
const eventAttempts = 9

var (
	errVanished  = errors.New("Finished unsuccessfully (it was deleted, or left the app, before it was seen to be ready)")
	errJobUnseen = errors.New("Finished unsuccessfully (its outcome is unknown: it was deleted before it was seen to end; " +
		"raise its ttlSecondsAfterFinished, or allow watch on Jobs or list on Events)")
)

// jobFailures are the reasons of a Job's Failed condition, which its last event repeats.
var jobFailures = []string{"BackoffLimitExceeded", "DeadlineExceeded", "PodFailurePolicy", "FailedIndexes", "MaxFailedIndexesExceeded"}

// judgeVanished judges an object that went without showing its last state. Only
// a Job that cleans itself up may have done well, and its events outlive it.
func (w *writer) judgeVanished(ctx context.Context, last *pipeline.Object) (pipeline.Readiness, error) {
	if _, cleansUp := last.Int("spec", "ttlSecondsAfterFinished"); !cleansUp || !last.ID().Is("batch", "Job") {
		return pipeline.Readiness{}, errVanished
	}
	query := kube.Query{Resource: cluster.Events, Namespace: last.ID().Namespace, Fields: "involvedObject.uid=" + marks.UID(last)}
	for attempt := range eventAttempts {
		if err := kube.Sleep(ctx, kube.Backoff(attempt+1)); err != nil {
			return pipeline.Readiness{}, err
		}
		list, err := w.kube.List(ctx, query, kube.ListOptions{})
		if err != nil {
			break
		}
		for _, event := range cluster.LiveObjects(list.Items) {
			switch reason := event.Text("reason"); {
			case reason == "Completed":
				return pipeline.Readiness{State: pipeline.Ready, Message: "Completed, and cleaned itself up"}, nil
			case slices.Contains(jobFailures, reason):
				verdict := w.scrubbed(pipeline.Readiness{State: pipeline.Failed, Message: "Failed with reason " + reason + ": " + event.Text("message")})
				return verdict, unsuccessful(verdict)
			}
		}
	}
	if ctx.Err() != nil {
		return pipeline.Readiness{}, context.Cause(ctx)
	}
	return pipeline.Readiness{}, errJobUnseen
}

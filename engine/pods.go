package engine

import (
	"context"
	"io"
	"time"

	"davit.dev/davit/engine/internal/cluster"
	"davit.dev/davit/engine/internal/state"
	"davit.dev/davit/pipeline"
)

// Pods returns an app's pods, sorted by ID: those that carry its label, and those of its workloads.
func (c *Client) Pods(ctx context.Context, t Target) ([]*pipeline.Object, error) {
	app, err := c.locateExisting(ctx, t)
	if err != nil {
		return nil, err
	}
	return c.view(t, app).Pods(ctx)
}

// WatchPods calls see, one call at a time, with each of an app's pods: first as it is, then at
// every change. It returns when ctx ends, or with an error if pods may be listed nowhere.
func (c *Client) WatchPods(ctx context.Context, t Target, see func(pod *pipeline.Object, gone bool)) error {
	app, err := c.locateExisting(ctx, t)
	if err != nil {
		return err
	}
	return c.view(t, app).WatchPods(ctx, see)
}

// LogOptions select a part of a container's log.
type LogOptions struct {
	// Container may be empty if the pod has only one.
	Container string
	// Follow keeps the log open while the container runs.
	Follow bool
	// Previous reads the container's run before its last restart.
	Previous bool
	// Lines, if positive, starts that many lines from the end.
	Lines int
	// Since, if set, starts at that time, rounded down to a second.
	Since time.Time
	// Timestamps starts each line with its time, in RFC 3339, and a space.
	Timestamps bool
}

// Logs opens a container's log. The text is the container's own: see [Client.Scrub].
func (c *Client) Logs(ctx context.Context, pod pipeline.ID, opts LogOptions) (io.ReadCloser, error) {
	return c.view(Target{}, &state.App{}).Logs(ctx, pod, cluster.LogOptions(opts))
}

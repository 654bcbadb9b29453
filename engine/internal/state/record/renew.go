package record

import (
	"context"
	"time"

	"davit.dev/davit/engine/internal/kube"
)

// A short deploy is over before a watch on its record would pay for itself.
const watchAfter = 500 * time.Millisecond

// keep renews the lock until ctx ends: four times a lease, and at once when the record looks disturbed.
func (l *Lock) keep(ctx context.Context, lease time.Duration) {
	watcher := recordWatcher{l, make(chan struct{}, 1)}
	go watcher.run(ctx)
	ticker := time.NewTicker(lease / 4)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-watcher.disturbed:
		}
		renewal, cancel := context.WithTimeout(ctx, lease)
		_ = l.Update(renewal, nil) // a failure shows in allowWrite, or ends Hold's context
		cancel()
	}
}

// recordWatcher notices between two renewals that kapp, which ignores the lock, has begun a change.
type recordWatcher struct {
	lock      *Lock
	disturbed chan struct{}
}

func (w recordWatcher) run(ctx context.Context) {
	if kube.Sleep(ctx, watchAfter) != nil {
		return
	}
	r := w.lock.Record()
	since, _ := r.metadata["resourceVersion"].(string)
	query := kube.Query{Resource: ConfigMaps, Namespace: r.Namespace, Fields: "metadata.name=" + r.ObjectName}
	_ = w.lock.client.Follow(ctx, query, since, w) // without the right to watch, renewals notice
}

func (w recordWatcher) Watching() {}

func (w recordWatcher) Listed(items []map[string]any, _ string) {
	for _, tree := range items {
		w.Changed(tree, false)
	}
}

func (w recordWatcher) Changed(tree map[string]any, gone bool) {
	r, err := Decode(tree)
	if err == nil && !gone && w.lock.recognises(r) {
		return
	}
	select {
	case w.disturbed <- struct{}{}:
	default:
	}
}

func (l *Lock) recognises(r *Record) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.isOn(r) && r.SameChange(l.stored)
}

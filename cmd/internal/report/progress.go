package report

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

const (
	tickInterval = 100 * time.Millisecond
	// A quick deploy is over before its pods are first looked at.
	childrenInterval = 2 * time.Second
	// childrenLimit bounds how many workloads are looked into at a time.
	childrenLimit = 20
)

// display is one way to show progress. Its methods are called one at a time.
type display interface {
	event(e engine.Event, now time.Time)
	// children brings the ReplicaSets and Pods below an awaited workload.
	children(change *pipeline.Change, below []*pipeline.Object, now time.Time)
	tick(now time.Time)
	close(now time.Time)
}

// Progress shows the events of one Apply. It is safe for concurrent use.
type Progress struct {
	stop    context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	display display // nil once closed
	awaited map[pipeline.ID]awaitedWorkload
}

type awaitedWorkload struct {
	change *pipeline.Change
	live   *pipeline.Object
}

// NewProgress starts to show progress: redrawn in place on a terminal, else as
// kapp's lines. With a cluster, it also shows the pods that are waited for.
func (v View) NewProgress(ctx context.Context, out *ui.UI, cluster Cluster) *Progress {
	p := &Progress{awaited: map[pipeline.ID]awaitedWorkload{}, display: newPlainProgress(v, out.Progress)}
	if out.Live() && !v.Kapp {
		p.display = newLiveProgress(v, out)
	}
	ctx, p.stop = context.WithCancel(ctx)
	p.every(ctx, tickInterval, func() { p.show(display.tick) })
	if cluster != nil {
		p.every(ctx, childrenInterval, func() { p.lookAtChildren(ctx, cluster) })
	}
	return p
}

func (p *Progress) every(ctx context.Context, interval time.Duration, work func()) {
	p.running.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(interval):
				work()
			}
		}
	})
}

func (p *Progress) show(update func(display, time.Time)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.display != nil {
		update(p.display, time.Now())
	}
}

// Handle shows an event. It ignores those that are not about the changes of a run.
func (p *Progress) Handle(e engine.Event) {
	p.show(func(d display, now time.Time) {
		switch {
		case e.Type == engine.EventWaiting && e.Live != nil && showsChildren(e.Change, e.Live):
			p.awaited[e.Change.ID] = awaitedWorkload{e.Change, e.Live}
		case e.Type == engine.EventDone || e.Type == engine.EventFailed:
			delete(p.awaited, e.Change.ID)
		case e.Type == engine.EventFinished:
			clear(p.awaited)
		}
		d.event(e, now)
	})
}

func showsChildren(change *pipeline.Change, live *pipeline.Object) bool {
	_, isAssociated := live.Label(associationLabel)
	return isAssociated && runsPods(change.ID) && change.Wait == pipeline.WaitReconcile &&
		!live.HasAnnotation("kapp.k14s.io/disable-associated-resources-wait")
}

// lookAtChildren costs two requests a namespace. What cannot be read is not shown.
func (p *Progress) lookAtChildren(ctx context.Context, cluster Cluster) {
	byNamespace := map[string][]awaitedWorkload{}
	p.show(func(display, time.Time) {
		ids := slices.SortedFunc(maps.Keys(p.awaited), pipeline.ID.Compare)
		for _, id := range ids[:min(len(ids), childrenLimit)] {
			byNamespace[id.Namespace] = append(byNamespace[id.Namespace], p.awaited[id])
		}
	})
	for namespace, workloads := range byNamespace {
		var associations []string
		withSets := false
		for _, w := range workloads {
			association, _ := w.live.Label(associationLabel)
			associations, withSets = append(associations, association), withSets || w.change.ID.Kind == "Deployment"
		}
		candidates, _ := listPodsAndSets(ctx, cluster, namespace, associationLabel+" in ("+strings.Join(associations, ",")+")", withSets)
		p.show(func(d display, now time.Time) {
			for _, w := range workloads {
				if _, still := p.awaited[w.change.ID]; still && ctx.Err() == nil {
					d.children(w.change, ownedBy(w.live, candidates), now)
				}
			}
		})
	}
}

// Close shows what is left to show. Later events are dropped.
func (p *Progress) Close() {
	p.stop()
	p.running.Wait()
	p.show(func(d display, now time.Time) {
		d.close(now)
		p.display = nil
	})
}

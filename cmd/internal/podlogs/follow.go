package podlogs

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

const (
	// The pause before a log is opened again doubles while that brings nothing.
	shortestPause, longestPause = 250 * time.Millisecond, 8 * time.Second
	// lastTries is how often the log of a container that has ended may fail.
	lastTries = 3
)

// A tail follows one container through its restarts. One goroutine at a time reads it.
type tail struct {
	// The Printer's mutex guards state and reading.
	state   container
	reading bool
	changed chan struct{}

	cursor cursor
}

// Follow takes note of a pod as it is now, and prints the logs of its containers
// for as long as they run. A stream that breaks is opened again.
func (p *Printer) Follow(ctx context.Context, pod *pipeline.Object) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.containersOf(pod) {
		t, isNew := p.tailOf(pod, c.name)
		if !isNew && (c == t.state || c.restarts < t.state.restarts) {
			continue
		}
		hasMore := c.running || c.started && (!t.state.started || c.restarts > t.state.restarts)
		t.update(c)
		switch {
		case isNew && !c.started:
			p.noteWaiting(c)
		case hasMore && !t.reading:
			t.reading = true
			p.streams.Go(func() { p.follow(ctx, t) })
		}
	}
}

// Forget takes note that a pod is gone.
func (p *Printer) Forget(pod *pipeline.Object) {
	p.mu.Lock()
	defer p.mu.Unlock()
	uid := marks.UID(pod)
	for _, t := range p.tails[uid] {
		t.update(container{pod: t.state.pod, name: t.state.name, restarts: t.state.restarts})
	}
	delete(p.tails, uid)
}

// Wait returns once all that Follow started has ended.
func (p *Printer) Wait() { p.streams.Wait() }

func (p *Printer) tailOf(pod *pipeline.Object, name string) (t *tail, isNew bool) {
	uid := marks.UID(pod)
	if p.tails == nil {
		p.tails = map[string]map[string]*tail{}
	}
	if p.tails[uid] == nil {
		p.tails[uid] = map[string]*tail{}
	}
	if isNew = p.tails[uid][name] == nil; isNew {
		p.tails[uid][name] = &tail{changed: make(chan struct{}, 1)}
	}
	return p.tails[uid][name], isNew
}

func (t *tail) update(state container) {
	t.state = state
	select {
	case t.changed <- struct{}{}:
	default:
	}
}

// follow reads a log until its container has ended. The end of a stream does not
// prove that: a kubelet or a load balancer may close it at any time.
func (p *Printer) follow(ctx context.Context, t *tail) {
	opened, failures, pause := false, 0, shortestPause
	for {
		c := p.stateOf(t)
		if !c.started { // its pod is gone, and the name may be another's by now
			p.retire(t, c, true)
			if opened {
				p.noteEnd(c)
			}
			return
		}
		options := t.cursor.resume(p.Start)
		options.Container, options.Follow = c.name, true
		stream, err := p.Open(ctx, c.pod, options)
		if err == nil {
			if !opened {
				p.noteStart(c)
			}
			opened = true
			err = eachLine(stream, func(line string) {
				if text, isNew := t.cursor.take(line); isNew {
					failures, pause = 0, shortestPause
					p.printLine(c, text)
				}
			})
		}
		if ctx.Err() != nil {
			return
		}
		if err == nil || opened && apierrors.IsNotFound(err) {
			if p.retire(t, c, err != nil) {
				p.noteEnd(c)
				return
			}
		} else {
			failures++
			refused := apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err)
			if failures == lastTries || refused {
				p.fail(c, err)
			}
			if (failures >= lastTries || refused) && p.retire(t, c, refused) {
				return
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-t.changed:
		case <-time.After(pause):
			pause = min(2*pause, longestPause)
		}
	}
}

func (p *Printer) stateOf(t *tail) container {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-t.changed:
	default:
	}
	return t.state
}

// retire ends the reading of a log, unless the container runs or has run again since it was as read.
func (p *Printer) retire(t *tail, read container, always bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	t.reading = !always && (t.state.running || t.state.restarts != read.restarts)
	return !t.reading
}

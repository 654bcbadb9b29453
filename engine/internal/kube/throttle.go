package kube

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/util/flowcontrol"
)

const (
	maxInFlight = 256
	minInFlight = 2
	recovery    = 0.125
	// One burst of refusals is one signal, not one for each request in it.
	slowDownInterval = 200 * time.Millisecond
)

// throttle bounds the request rate and the requests in flight. The bound halves
// when the server answers 429 and grows back with each success.
type throttle struct {
	rate flowcontrol.RateLimiter // nil means no limit
	turn chan struct{}           // only its holder queues for a token or a slot

	mu       sync.Mutex
	inFlight int
	limit    float64
	slowed   time.Time
	freed    chan struct{}
}

func newThrottle(rate flowcontrol.RateLimiter) *throttle {
	return &throttle{rate: rate, turn: make(chan struct{}, 1), limit: maxInFlight, freed: make(chan struct{}, 1)}
}

// acquire waits for leave to send. An urgent request obeys the rate but jumps the queue.
func (t *throttle) acquire(ctx context.Context, urgent bool) error {
	if !urgent {
		select {
		case t.turn <- struct{}{}:
			defer func() { <-t.turn }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if t.rate != nil {
		if err := t.rate.Wait(ctx); err != nil {
			return err
		}
	}
	for !t.take(urgent) {
		select {
		case <-t.freed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (t *throttle) take(urgent bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !urgent && t.inFlight >= int(t.limit) {
		return false
	}
	t.inFlight++
	return true
}

func (t *throttle) release(refused bool) {
	t.mu.Lock()
	switch {
	case !refused:
		t.limit = min(maxInFlight, t.limit+recovery)
	case time.Since(t.slowed) > slowDownInterval:
		t.limit = max(minInFlight, min(t.limit, float64(t.inFlight))/2)
		t.slowed = time.Now()
	}
	t.inFlight--
	t.mu.Unlock()
	select {
	case t.freed <- struct{}{}:
	default:
	}
}

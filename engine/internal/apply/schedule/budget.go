package schedule

import "time"

// budget is a timer that can be paused.
type budget struct {
	left  time.Duration
	since time.Time
	timer *time.Timer // nil while paused
}

func newBudget(total time.Duration) *budget { return &budget{left: total} }

func (b *budget) spend(on bool) {
	switch {
	case on && b.timer == nil:
		b.since, b.timer = time.Now(), time.NewTimer(b.left)
	case !on && b.timer != nil:
		b.timer.Stop()
		b.left, b.timer = b.left-time.Since(b.since), nil
	}
}

func (b *budget) spent() <-chan time.Time {
	if b.timer == nil {
		return nil
	}
	return b.timer.C
}

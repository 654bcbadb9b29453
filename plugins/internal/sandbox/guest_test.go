package sandbox

import (
	"math"
	"testing"
	"time"
)

func TestClocksNeverRunBackwards(t *testing.T) {
	var clock guestClock
	var lastTick, lastWall int64
	for _, nanoseconds := range []int64{int64(time.Hour), math.MaxInt64, math.MaxInt64 / 2, math.MaxInt64 / 2, math.MaxInt64 / 2, 1} {
		clock.sleep(nanoseconds)
		seconds, rest := clock.wall()
		tick, wall := clock.tick(), seconds*1e9+int64(rest)
		if tick <= lastTick || wall <= lastWall {
			t.Fatalf("after sleeping %d ns the clocks went from %d and %d to %d and %d", nanoseconds, lastTick, lastWall, tick, wall)
		}
		lastTick, lastWall = tick, wall
	}
}

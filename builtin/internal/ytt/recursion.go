package ytt

import (
	"context"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/k14s/starlark-go/resolve"
)

// maxStackGrowth is thousands of nested calls, and far below Go's fatal limit.
const maxStackGrowth = 16 << 20

// stopEndlessRecursion watches the stack until ctx ends, since Go cannot recover
// from an overflow. This Starlark has no depth limit and cannot be cancelled, but
// it looks at AllowRecursion on every call; ytt sets it again for the next script.
func stopEndlessRecursion(ctx context.Context) *atomic.Bool {
	stopped := new(atomic.Bool)
	start := stackBytes()
	go func() {
		ticker := time.NewTicker(5 * time.Millisecond)
		defer ticker.Stop()
		for stackBytes() < start+maxStackGrowth {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
		}
		stopped.Store(true)
		resolve.AllowRecursion = false
	}()
	return stopped
}

func stackBytes() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

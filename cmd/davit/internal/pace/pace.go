// Package pace sets the garbage collector's pace for the davit command. It does so in an init function that needs
// only the standard library, and so runs before those of Helm and Kubernetes, which would start two collections.
package pace

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// firstCollection is how much memory a run may use before it collects garbage. By then most of it is what
	// parsing left, and the run is waiting for the cluster. Later collections wait for a heap of smallHeap.
	firstCollection, smallHeap = 38 << 20, 56 << 20
	// The heap may triple between later collections as long as it stays below
	// roomyHeap. Beyond that it doubles, which is Go's own pace.
	roomyHeap              = 256 << 20
	usualPace, fastestPace = 100, 200
)

// This spares a run the many collections that Go makes while a heap grows
// from nothing. A plan keeps most of what it reads, so they free little.
func init() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(firstCollection)
	afterEachCollection(func() {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetMemoryLimit(math.MaxInt64)
		debug.SetGCPercent(growthPercent(live[0].Value.Uint64()))
	})
}

// growthPercent says by how much a heap with that many live bytes may grow.
func growthPercent(live uint64) int {
	until := func(size uint64) int { return int(100*size/max(live, 1<<20)) - 100 }
	return max(until(smallHeap), min(max(until(roomyHeap), usualPace), fastestPace))
}

func afterEachCollection(do func()) {
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		do()
		afterEachCollection(do)
	}, struct{}{})
}

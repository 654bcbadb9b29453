package main

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// firstCollection is how much memory a run may use before it collects garbage.
	firstCollection = 56 << 20
	// The heap may triple between later collections as long as it stays below
	// roomyHeap. Beyond that it doubles, which is Go's own pace.
	roomyHeap              = 256 << 20
	usualPace, fastestPace = 100, 200
)

// paceCollection spares a run the many collections that Go makes while a heap grows
// from nothing. A plan keeps most of what it reads, so they free little.
func paceCollection() {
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
	return min(max(int(100*roomyHeap/max(live, 1<<20))-100, usualPace), fastestPace)
}

func afterEachCollection(do func()) {
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		do()
		afterEachCollection(do)
	}, struct{}{})
}

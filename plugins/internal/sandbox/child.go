package sandbox

import (
	"bufio"
	"encoding/json"
	"math"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

const (
	childArgument   = "__plugin-sandbox"
	exitOutOfMemory = 86
	chunkSize       = 64 << 10

	// The child's own heap holds the guest's tables and call stack, which no WASM limit covers.
	compileHeap = 4 << 30
	callHeap    = 384 << 20
	idleHeap    = 96 << 20
)

func init() {
	if len(os.Args) == 2 && os.Args[1] == childArgument {
		serveParent()
	}
}

// child is the sandbox process.
type child struct {
	frames    chan frame
	out       *bufio.Writer
	heapLimit atomic.Uint64
	program
}

// serveParent never returns: the parent kills the process, or dies and so closes its stdin.
//
// Nothing can preempt a guest's machine code, so anything that stops the world would freeze
// the two goroutines that must outlive a runaway guest. Hence no garbage collection during a
// call, and a fixed GOMAXPROCS with room to spare.
func serveParent() {
	workers := runtime.GOMAXPROCS(0)
	runtime.GOMAXPROCS(max(workers, 3))
	debug.SetGCPercent(-1)
	signal.Ignore(os.Interrupt) // Ctrl-C is the parent's to handle
	c := &child{frames: make(chan frame, 4), out: bufio.NewWriterSize(os.Stdout, 2*chunkSize)}
	c.heapLimit.Store(compileHeap)
	go c.listen()
	go c.watchHeap()

	cacheDir, module := <-c.frames, <-c.frames
	var end outcome
	if err := c.load(string(cacheDir.data), module.data, workers); err != nil {
		end.Failure = firstLine(err)
	}
	for {
		c.send(jsonFrame(frameDone, end))
		c.flush()
		call, input := <-c.frames, <-c.frames
		var spec callSpec
		if json.Unmarshal(call.data, &spec) != nil {
			os.Exit(1)
		}
		if heapInUse() > idleHeap {
			runtime.GC()
			debug.SetGCPercent(-1) // waits until the collector is at rest
		}
		c.heapLimit.Store(heapInUse() + callHeap)
		end = c.call(spec, input.data)
		c.heapLimit.Store(compileHeap)
	}
}

func (c *child) listen() {
	for {
		f, err := readFrame(os.Stdin, math.MaxUint32)
		if err != nil {
			os.Exit(1)
		}
		c.frames <- f
	}
}

func (c *child) watchHeap() {
	for range time.Tick(50 * time.Millisecond) {
		if limit := c.heapLimit.Load(); heapInUse() > limit {
			os.Exit(exitOutOfMemory)
		}
	}
}

func heapInUse() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func (c *child) send(f frame) {
	if writeFrames(c.out, f) != nil {
		os.Exit(1)
	}
}

func (c *child) flush() {
	if c.out.Flush() != nil {
		os.Exit(1)
	}
}

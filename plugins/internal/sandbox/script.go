package sandbox

import (
	"errors"
	"runtime"
	"runtime/debug"
	"time"

	"davit.dev/davit/internal/child"
	"davit.dev/davit/plugins/internal/script"
)

// scriptSlack is what the runtime needs to collect garbage at all, however low the limit.
const scriptSlack = 16 << 20

// scriptSpace is several times the most memory that a call may have. The watch on the heap sees an
// allocation only once it is made, and for one of terabytes the runtime's own books take gigabytes.
const scriptSpace = 32 << 30

// scriptGrace is how long a script that is out of time has to say where it was.
const scriptGrace = time.Second

// scriptProgram lives in the child's own heap, so the limit on a call's memory is one on that. It stops
// itself at a limit. If a single step goes on past the grace, or to twice the memory, its process is ended,
// and its trail tells where it was.
type scriptProgram struct {
	*script.Program
	trail *trail
}

func loadScript(load loadSpec, source []byte) (p scriptProgram, err error) {
	limitAddressSpace(scriptSpace)
	debug.SetGCPercent(400)
	if p.trail = new(trail); load.HasTrail {
		p.trail = mapTrail()
	}
	p.Program, err = script.Compile(load.Script, source)
	return p, err
}

func (p scriptProgram) run(parent *child.Parent, spec callSpec, g *guest) (end outcome) {
	p.trail.set(0, nil)
	if child.MemoryInUse() > idleHeap {
		runtime.GC()
	}
	before := child.MemoryInUse() + scriptSlack
	debug.SetMemoryLimit(int64(before + spec.Memory*3/4)) // so that garbage alone does not reach the limit
	parent.LimitMemory(before + 2*spec.Memory)
	err := p.Serve(script.World{
		In: g.stdin, Out: g.stdout, Log: g.stderr, Random: g.random, Now: g.clock.now,
		Limit: limitOf(spec.Timeout, before+spec.Memory), Reach: p.trail.set,
	})
	if limit, ok := errors.AsType[*script.LimitError](err); ok {
		end.Place = place{limit.Line, limit.Item}
		end.OutOfTime, end.OutOfMemory = errors.Is(limit.Err, ErrTimeout), errors.Is(limit.Err, ErrMemory)
	}
	if err != nil {
		end.Failure = firstLine(err)
	}
	return end
}

// limitOf returns a check that is cheap enough to run at every step.
func limitOf(timeout time.Duration, memory uint64) func() error {
	start := time.Now()
	var measured time.Duration
	return func() error {
		elapsed := time.Since(start)
		if elapsed > timeout {
			return ErrTimeout
		}
		if elapsed-measured < time.Millisecond {
			return nil
		}
		if measured = elapsed; child.MemoryInUse() > memory {
			runtime.GC()
			if child.MemoryInUse() > memory {
				return ErrMemory
			}
		}
		return nil
	}
}

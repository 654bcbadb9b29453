package sandbox

import (
	cryptorand "crypto/rand"
	"encoding/json"
	"io"
	"math/rand/v2"
	"os"
	"runtime"

	"davit.dev/davit/internal/child"
)

// This file, and those of the programs, run in the child.

const (
	childName = "plugin-sandbox"
	// loadMemory bounds compiling.
	loadMemory = 4 << 30
)

func init() {
	if child.Is(childName) {
		serveParent()
	}
}

// program is a module or a script that is ready to run.
type program interface {
	// run makes one call in a fresh instance.
	run(parent *child.Parent, spec callSpec, g *guest) outcome
}

// serveParent never returns: the parent kills the process, or dies and so closes its stdin.
func serveParent() {
	cores := runtime.GOMAXPROCS(0) // before Attach raises it
	parent := child.Attach()
	var p program
	for {
		var end outcome
		if order := parent.Receive(); order.Kind == frameLoad {
			if p != nil {
				runtime.GC() // the compiler takes over the interpreter's memory, which is cheaper than new pages
			}
			p, end = load(parent, decode[loadSpec](order), cores)
		} else {
			spec := decode[callSpec](order)
			g := newGuest(parent, spec, parent.Receive().Data)
			end = p.run(parent, spec, g)
			end.UsedRandom = g.random.used
		}
		parent.LimitMemory(0)
		parent.Send(jsonFrame(frameDone, end))
	}
}

func decode[T loadSpec | callSpec](f child.Frame) (spec T) {
	if json.Unmarshal(f.Data, &spec) != nil {
		os.Exit(1)
	}
	return spec
}

// load receives the code, and makes a program of it.
func load(parent *child.Parent, spec loadSpec, cores int) (p program, end outcome) {
	code := parent.Receive().Data
	parent.LimitMemory(loadMemory)
	var err error
	if spec.Script != "" {
		p, err = loadScript(spec, code)
	} else {
		p, err = loadModule(spec, code, cores)
	}
	if err != nil {
		end.Failure = firstLine(err)
	}
	return p, end
}

// guest is all that one call can reach.
type guest struct {
	stdin          *guestInput
	stdout, stderr io.Writer
	random         *guestRandom
	clock          *guestClock
}

func newGuest(parent *child.Parent, spec callSpec, input []byte) *guest {
	g := &guest{
		stdin:  &guestInput{parent: parent, pending: input},
		stdout: guestOutput{parent, frameStdout},
		stderr: guestOutput{parent, frameStderr},
		clock:  &guestClock{real: spec.Clock, slowFrom: spec.SlowFrom},
	}
	g.random = &guestRandom{input: g.stdin, source: rand.NewChaCha8([32]byte{})}
	if spec.Random {
		g.random.source = cryptorand.Reader
	}
	return g
}

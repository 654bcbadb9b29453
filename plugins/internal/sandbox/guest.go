package sandbox

import (
	"io"
	"slices"
	"time"

	"davit.dev/davit/internal/child"
)

const chunkSize = 64 << 10

// Epoch is when every call starts for a guest without the real clock.
var Epoch = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)

type guestInput struct {
	parent  *child.Parent
	pending []byte
	started bool
}

func (g *guestInput) Read(p []byte) (int, error) {
	g.started = true
	if len(g.pending) == 0 {
		g.parent.Send(child.Frame{Kind: frameStarved})
		if g.pending = g.parent.Receive().Data; len(g.pending) == 0 {
			return 0, io.EOF
		}
	}
	n := copy(p, g.pending)
	g.pending = g.pending[n:]
	return n, nil
}

type guestOutput struct {
	parent *child.Parent
	kind   byte
}

func (g guestOutput) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, chunkSize) {
		g.parent.Send(child.Frame{Kind: g.kind, Data: chunk})
	}
	if g.kind == frameStderr {
		g.parent.Flush() // a guest's last words must get out even if it then hangs
	}
	return len(p), nil
}

// guestRandom notes any use of randomness but one read before the input, with which language
// runtimes seed their hash tables.
type guestRandom struct {
	source       io.Reader
	input        *guestInput
	seeded, used bool
}

func (g *guestRandom) Read(p []byte) (int, error) {
	g.used = g.used || g.seeded || g.input.started
	g.seeded = true
	return g.source.Read(p)
}

// guestClock passes a microsecond with each reading. Sleep only moves it on, with or without
// the real time, so that sleeping never overruns a deadline.
type guestClock struct {
	real bool
	// slowFrom is as in [Call].
	slowFrom time.Time
	elapsed  time.Duration
}

func (g *guestClock) tick() int64 {
	g.elapsed += time.Microsecond
	return int64(g.elapsed)
}

// sleep ignores what would make the clocks overflow, and so run backwards. wazero asks for the
// longest sleep there is when a guest polls with no timeout.
func (g *guestClock) sleep(nanoseconds int64) {
	const longest = 200 * 365 * 24 * time.Hour
	if length := time.Duration(nanoseconds); length <= longest-g.elapsed {
		g.elapsed += length
	}
}

func (g *guestClock) now() time.Time {
	switch {
	case !g.slowFrom.IsZero():
		return g.slowFrom.Add(time.Duration(g.tick()).Truncate(time.Second))
	case g.real:
		return time.Now()
	}
	return Epoch.Add(time.Duration(g.tick()))
}

func (g *guestClock) wall() (int64, int32) {
	now := g.now()
	return now.Unix(), int32(now.Nanosecond())
}

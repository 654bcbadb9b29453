package sandbox

import (
	"context"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/sys"
)

// epoch is when every call starts for a guest without the real clock.
var epoch = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)

// call runs a fresh instance. It has no files, sockets or environment because none are configured.
func (c *child) call(spec callSpec, input []byte) (end outcome) {
	stdin := &guestInput{child: c, pending: input}
	random := &guestRandom{input: stdin, source: rand.NewChaCha8([32]byte{})}
	if spec.Random {
		random.source = cryptorand.Reader
	}
	clock := &guestClock{real: spec.Clock}
	memory := &guestMemory{limit: spec.Memory}
	defer func() {
		// wazero panics if it is refused the module's initial memory.
		if cause := recover(); cause != nil {
			end.Failure = fmt.Sprint(cause)
		}
		memory.Free()
		end.OutOfMemory, end.UsedRandom = memory.refused, random.used
	}()

	config := wazero.NewModuleConfig().WithName("").WithArgs(spec.Name).
		WithStdin(stdin).WithStdout(guestOutput{c, frameStdout}).WithStderr(guestOutput{c, frameStderr}).
		WithRandSource(random).
		WithWalltime(clock.wall, 1000).WithNanotime(clock.tick, 1000).WithNanosleep(clock.sleep)
	ctx := experimental.WithMemoryAllocator(context.Background(), memory)
	instance, err := c.runtime.InstantiateModule(ctx, c.module, config)
	var exit *sys.ExitError
	switch {
	case err == nil:
		_ = instance.Close(ctx) // it holds nothing that can fail to close
	case errors.As(err, &exit):
		end.ExitCode = exit.ExitCode()
	default:
		_, trap, found := strings.Cut(firstLine(err), "failed: ")
		if !found {
			trap = firstLine(err)
		}
		end.Failure = strings.TrimPrefix(trap, "wasm error: ")
	}
	return end
}

// firstLine drops wazero's stack trace, and bounds what a module's own names add to an error.
func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line[:min(len(line), 500)]
}

type guestInput struct {
	child   *child
	pending []byte
	started bool
}

func (g *guestInput) Read(p []byte) (int, error) {
	g.started = true
	if len(g.pending) == 0 {
		g.child.send(frame{kind: frameStarved})
		g.child.flush()
		if g.pending = (<-g.child.frames).data; len(g.pending) == 0 {
			return 0, io.EOF
		}
	}
	n := copy(p, g.pending)
	g.pending = g.pending[n:]
	return n, nil
}

type guestOutput struct {
	child *child
	kind  frameKind
}

func (g guestOutput) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, chunkSize) {
		g.child.send(frame{g.kind, chunk})
	}
	if g.kind == frameStderr {
		g.child.flush() // a guest's last words must get out even if it then hangs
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
	real    bool
	elapsed time.Duration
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

func (g *guestClock) wall() (int64, int32) {
	now := epoch.Add(time.Duration(g.tick()))
	if g.real {
		now = time.Now()
	}
	return now.Unix(), int32(now.Nanosecond())
}

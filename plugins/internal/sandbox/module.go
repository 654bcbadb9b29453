package sandbox

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
	"github.com/tetratelabs/wazero/sys"

	"davit.dev/davit/internal/child"
	"davit.dev/davit/plugins/internal/wasm"
)

// The child's own heap holds the guest's tables and call stack, which no WASM limit covers.
const (
	callHeap = 384 << 20
	idleHeap = 96 << 20
)

// module is a WASI command.
//
// Nothing can preempt its machine code, so anything that stops the world would freeze the goroutines
// that must outlive a runaway guest. Hence no garbage is collected during a call, unless it is interpreted.
type module struct {
	runtime     wazero.Runtime
	compiled    wazero.CompiledModule
	interpreted bool
}

func loadModule(load loadSpec, code []byte, cores int) (*module, error) {
	// Most of what loading allocates is in use until it ends, so it collects only close to the limit.
	debug.SetMemoryLimit(loadMemory * 3 / 4)
	m, err := compile(experimental.WithCompilationWorkers(context.Background(), cores), load, code)
	limit := int64(math.MaxInt64)
	if load.Interpret {
		limit = int64(child.MemoryInUse() + callHeap/2) // it collects only above that
	}
	debug.SetMemoryLimit(limit)
	debug.SetGCPercent(-1) // waits until the collector is at rest
	return m, err
}

func compile(ctx context.Context, load loadSpec, code []byte) (*module, error) {
	config := wazero.NewRuntimeConfig()
	if load.Interpret {
		config = wazero.NewRuntimeConfigInterpreter()
	} else if load.CacheDir != "" {
		cache, err := wazero.NewCompilationCacheWithDir(load.CacheDir)
		if err != nil {
			return nil, err
		}
		config = config.WithCompilationCache(cache)
	}
	config = config.WithDebugInfoEnabled(false)
	m := &module{runtime: wazero.NewRuntimeWithConfig(ctx, config), interpreted: load.Interpret}
	_, err := wasi_snapshot_preview1.Instantiate(ctx, m.runtime)
	if err != nil {
		return nil, err
	}
	if m.compiled, err = m.runtime.CompileModule(ctx, wasm.WithOneSegment(code)); err != nil {
		return nil, fmt.Errorf("is not a valid WASM module: %w", err)
	}
	return m, checkCommand(m.compiled)
}

func checkCommand(module wazero.CompiledModule) error {
	for _, function := range module.ImportedFunctions() {
		if from, name, _ := function.Import(); from != wasi_snapshot_preview1.ModuleName {
			return fmt.Errorf("imports %s.%s, but a plugin may import only WASI preview 1", from, name)
		}
	}
	if module.ExportedFunctions()["_start"] == nil {
		return errors.New("is not a WASI command: it exports no _start")
	}
	return nil
}

// run gives the instance no files, sockets or environment, by configuring none.
func (m *module) run(parent *child.Parent, spec callSpec, g *guest) (end outcome) {
	if !m.interpreted && child.MemoryInUse() > idleHeap {
		runtime.GC()
		debug.SetGCPercent(-1) // waits until the collector is at rest
	}
	parent.LimitMemory(child.MemoryInUse() + callHeap)
	memory := &guestMemory{limit: spec.Memory}
	defer func() {
		// wazero panics if it is refused the module's initial memory.
		if cause := recover(); cause != nil {
			end.Failure = fmt.Sprint(cause)
		}
		memory.Free()
		end.OutOfMemory = memory.refused
	}()

	config := wazero.NewModuleConfig().WithName("").WithArgs(spec.Name).
		WithStdin(g.stdin).WithStdout(g.stdout).WithStderr(g.stderr).WithRandSource(g.random).
		WithWalltime(g.clock.wall, 1000).WithNanotime(g.clock.tick, 1000).WithNanosleep(g.clock.sleep)
	ctx := experimental.WithMemoryAllocator(context.Background(), memory)
	instance, err := m.runtime.InstantiateModule(ctx, m.compiled, config)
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

// firstLine drops wazero's stack trace, and bounds what a guest's own names add to an error.
func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line[:min(len(line), 500)]
}

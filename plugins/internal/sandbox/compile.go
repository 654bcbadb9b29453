package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

const codeFolder = "wazero"

// program is a module that is ready to run.
type program struct {
	runtime wazero.Runtime
	module  wazero.CompiledModule
}

// load takes the module's machine code from cacheDir, or makes it and puts it there. An empty cacheDir keeps nothing.
func (c *child) load(cacheDir string, module []byte, workers int) (err error) {
	if cacheDir != "" {
		cacheDir = filepath.Join(cacheDir, codeFolder)
	}
	if cached, _ := fs.Glob(os.DirFS(cacheDir), "*/*"); cacheDir == "" || len(cached) == 0 {
		c.send(frame{kind: frameCompiling})
		c.flush()
		debug.SetGCPercent(200)
		defer debug.SetGCPercent(-1)
	}
	c.program, err = compile(experimental.WithCompilationWorkers(context.Background(), workers), cacheDir, module)
	return err
}

// compile keeps machine code in dir, or takes it from there, unless dir is empty.
func compile(ctx context.Context, dir string, module []byte) (p program, err error) {
	config := wazero.NewRuntimeConfig().WithDebugInfoEnabled(false)
	if dir != "" {
		cache, err := wazero.NewCompilationCacheWithDir(dir)
		if err != nil {
			return p, err
		}
		config = config.WithCompilationCache(cache)
	}
	p.runtime = wazero.NewRuntimeWithConfig(ctx, config)
	if _, err := wasi_snapshot_preview1.Instantiate(ctx, p.runtime); err != nil {
		return p, err
	}
	if p.module, err = p.runtime.CompileModule(ctx, module); err != nil {
		return p, fmt.Errorf("is not a valid WASM module: %w", err)
	}
	return p, checkCommand(p.module)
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

// Package plugins turns WASM modules and Starlark scripts into stages of a pipeline.
//
//	host := &plugins.Host{}
//	defer host.Close()
//	module, err := host.Open(ctx, "mirror.wasm", "")
//	...
//	plugin, err := module.Configure(plugins.Options{Config: map[string]any{"registry": "mirror.example.com"}})
//	...
//	stages = stages.Then(plugin.Pipeline)
//
// A module runs in a child process, which is the running program started again with an
// argument that this package's initialisation recognises. Its main needs to do nothing, and
// is never reached in the child. The init functions of some other packages are, without the
// environment: if one of them cannot bear that, set [Host.Executable].
package plugins

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/hashicorp/go-hclog"

	"davit.dev/davit/internal/cache"
	"davit.dev/davit/internal/registries"
	"davit.dev/davit/plugins/internal/sandbox"
	"davit.dev/davit/plugins/internal/secrets/token"
	"davit.dev/davit/sdk/abi"
)

// krmPrefix marks a reference to a KRM function.
const krmPrefix = "krm:"

// Host opens modules and owns their processes. Its zero value is ready, and it is safe for
// concurrent use once its fields are set.
type Host struct {
	// CacheDir holds pulled modules and machine code. The default is "plugins" in
	// $DAVIT_CACHE_DIR, or else in "davit" in the user's cache folder.
	CacheDir string
	// Log receives the plugins' logs, each under its name. Nil discards them.
	Log hclog.Logger
	// DecodeYAML reads one document as a tree. Only KRM functions need it;
	// manifest.Decode is such a function.
	DecodeYAML func(name string, data []byte) (any, error)
	// Executable is the program that modules run in: a davit of the same release, or any other that
	// imports this package. The default is the running program.
	Executable string
	// Builtin has the plugins that "builtin:NAME" refers to, each as a function that answers one call. They are
	// trusted: they run in this process, with the grants that they declare.
	Builtin map[string]func(in io.Reader, out, log io.Writer) error
	// Objects is about how many objects the app has, or 0 if that is not known. Where a module must be run
	// to learn what it is, that run already compiles it for a large app.
	Objects int
	// KeepTags makes Push refuse to overwrite a tag that has another module.
	KeepTags bool

	once      sync.Once
	log       hclog.Logger
	cache     cache.Cache
	mu        sync.Mutex
	sandboxes map[string]*sandbox.Sandbox
}

// Module is a WASM module or a script that has described itself.
type Module struct {
	// Ref is the reference that it was opened by.
	Ref string
	// Digest is "sha256:" and the hash of the module's bytes.
	Digest string
	// Description is made up by the host for a KRM function.
	Description abi.Description

	host    *Host
	code    []byte
	sandbox runner
	isKRM   bool
	// script is what errors call a script's file. It is empty for any other module.
	script string
	// described is the reply that Description was read from.
	described []byte
	// knowsTokens searches the code once, though a hook such as ready is called many times.
	knowsTokens func() bool
}

// Open fetches a module, as [Host.Fetch] does, and asks it to describe itself unless the
// cache has the answer. If the registry cannot be reached, a tag with no pin means what it
// last did, with a warning.
func (h *Host) Open(ctx context.Context, ref, pin string) (*Module, error) {
	if strings.HasPrefix(ref, builtinPrefix) {
		return h.openBuiltin(ctx, ref)
	}
	code, digest, err := h.Fetch(ctx, ref, pin)
	if pin == "" && registries.Unreachable(err) && ctx.Err() == nil {
		if code, digest = h.lastPulled(ref); code != nil {
			h.log.Warn(printable(fmt.Sprintf("using the cached %s (%s), because the registry cannot be reached: %v", ref, digest, errors.Unwrap(err))))
			err = nil
		}
	}
	if err != nil {
		return nil, err
	}
	return h.open(ctx, ref, code, digest)
}

func (h *Host) open(ctx context.Context, ref string, code []byte, digest string) (*Module, error) {
	m := &Module{Ref: ref, Digest: digest, host: h, code: code, isKRM: strings.HasPrefix(ref, krmPrefix)}
	if isScript(ref, code) {
		m.script = strings.TrimSuffix(baseOf(ref), scriptSuffix) + scriptSuffix
	}
	m.knowsTokens = sync.OnceValue(func() bool { return token.IsKnownTo(code) })
	m.sandbox = h.sandboxFor(m)
	var err error
	if m.isKRM {
		m.Description = describeKRM(ref)
	} else if m.Description, err = m.describe(ctx); err != nil {
		return nil, &Error{Plugin: ref, Hook: abi.Describe, Err: err}
	}
	return m, nil
}

// Close ends the processes of all modules opened so far, whose stages fail from then on.
func (h *Host) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for key, box := range h.sandboxes {
		box.Close()
		delete(h.sandboxes, key)
	}
}

func (h *Host) setUp() {
	h.once.Do(func() {
		h.log = h.Log
		if h.log == nil {
			h.log = hclog.NewNullLogger()
		}
		var err error
		dir := h.CacheDir
		if dir == "" {
			dir, err = cache.DefaultDir("plugins")
		}
		if err == nil {
			h.cache, err = cache.Open(dir)
		}
		if err != nil {
			h.log.Warn(fmt.Sprintf("plugins are compiled on every run, because there is no cache (set DAVIT_CACHE_DIR): %v", err))
		}
	})
}

// sandboxFor shares one process among the uses of a module. They cannot affect each other,
// since every call has a fresh instance.
func (h *Host) sandboxFor(m *Module) *sandbox.Sandbox {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.sandboxes == nil {
		h.sandboxes = map[string]*sandbox.Sandbox{}
	}
	key := m.Digest + m.script
	if h.sandboxes[key] == nil {
		compiling := func() {
			h.log.Info(fmt.Sprintf("compiling plugin %s (%.1f MB), once", printable(baseOf(m.Ref)), float64(len(m.code))/1e6))
			h.cache.Trim(cache.Compiled)
		}
		program := sandbox.Code{Bytes: m.code, Script: m.script}
		h.sandboxes[key] = sandbox.New(program, h.cache.Path(cache.Compiled, m.Digest), compiling)
		h.sandboxes[key].Executable = h.Executable
	}
	return h.sandboxes[key]
}

func (h *Host) store(shelf cache.Shelf, key string, data []byte) {
	if err := h.cache.Put(shelf, key, data); err != nil {
		h.log.Warn(fmt.Sprintf("cannot write to the plugin cache: %v", err))
	}
}

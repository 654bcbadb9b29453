package plugins

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"davit.dev/davit/internal/cache"
	"davit.dev/davit/internal/registries"
	"davit.dev/davit/plugins/internal/oci"
	"davit.dev/davit/plugins/internal/wasm"
)

const maxModuleSize = 256 << 20

var errTooLarge = fmt.Errorf("it is larger than %d MiB", maxModuleSize>>20)

// PinError reports a module whose bytes are not those that were pinned.
type PinError struct{ Pinned, Found string }

func (e *PinError) Error() string {
	return fmt.Sprintf("its digest is %s, but %s is pinned; if you trust the new module, pin it with \"davit plugin lock --update\"", e.Found, e.Pinned)
}

// Fetch returns a module's bytes and their digest, without running it. ref is a path or
// oci://HOST/NAME:TAG, with "krm:" before either for a KRM function. If pin is a digest, any
// other bytes are a [*PinError].
//
// A cached module needs no network if it is pinned or named by digest. A bare tag is looked up
// every time.
func (h *Host) Fetch(ctx context.Context, ref, pin string) (module []byte, digest string, err error) {
	h.setUp()
	if location := strings.TrimPrefix(ref, krmPrefix); strings.HasPrefix(location, oci.Scheme) {
		module, digest, err = h.pull(ctx, location, pin)
	} else {
		module, err = readModule(location)
		digest = cache.Digest(module)
	}
	switch {
	case err != nil:
	case pin != "" && digest != pin:
		err = &PinError{Pinned: pin, Found: digest}
	default:
		err = checkForm(ref, module)
	}
	if err != nil {
		return nil, "", &Error{Plugin: ref, Err: err}
	}
	return module, digest, nil
}

func readModule(name string) ([]byte, error) {
	file, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("no such file; give the path of a .star or .wasm file, or oci://HOST/NAME:TAG")
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("it is a folder; make a module of it with \"davit plugin build %s -o FILE\", or name a script in it", name)
	}
	module := bytes.NewBuffer(make([]byte, 0, min(info.Size(), maxModuleSize)+bytes.MinRead))
	if _, err := module.ReadFrom(io.LimitReader(file, maxModuleSize+1)); err != nil {
		return nil, err
	}
	if module.Len() > maxModuleSize {
		return nil, errTooLarge
	}
	return module.Bytes(), nil
}

const scriptSuffix = ".star"

// isScript goes by the bytes for what a registry has, since the cache keeps only those.
func isScript(ref string, code []byte) bool {
	mayBe := strings.HasSuffix(ref, scriptSuffix) || strings.HasPrefix(ref, oci.Scheme)
	return mayBe && !strings.HasPrefix(ref, krmPrefix) && !bytes.HasPrefix(code, []byte(wasm.Magic))
}

// baseOf returns the last part of the name of a plugin's file or repository.
func baseOf(ref string) string {
	location := strings.TrimPrefix(ref, krmPrefix)
	if repository, err := oci.Open(location); err == nil {
		location = repository.Name()
	}
	return path.Base(filepath.ToSlash(location))
}

// nameFromRef names a plugin that does not name itself.
func nameFromRef(ref string) string {
	base := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(baseOf(ref)), ".wasm"), scriptSuffix)
	words := strings.FieldsFunc(base, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	return cmp.Or(strings.Join(words, "-"), "function")
}

func checkForm(ref string, module []byte) error {
	switch {
	case isScript(ref, module):
		return nil
	case bytes.HasPrefix(module, []byte(wasm.Header)):
		return nil
	case len(module) >= 8 && bytes.HasPrefix(module, []byte(wasm.Magic)):
		return errors.New("it is a WASM component, not a module; build it for WASI preview 1 (wasip1)")
	}
	return errors.New("it is not a WASM module; make one with \"davit plugin build\", or if it is a script, end its name in .star")
}

func (h *Host) pull(ctx context.Context, ref, pin string) ([]byte, string, error) {
	repository, err := oci.Open(ref)
	if err != nil {
		return nil, "", err
	}
	last := h.cache.LastDigest(ref)
	// A pin alone proves nothing about this reference, which may have been edited since.
	if module := h.cache.Download(last); module != nil && (repository.Immutable() || last == pin) {
		return module, last, nil
	}
	layer, err := repository.Resolve(ctx)
	if registries.Unreachable(err) {
		if module := h.cache.Download(pin); module != nil {
			return module, pin, nil
		}
	}
	if err != nil {
		return nil, "", err
	}
	digest := layer.Digest.String()
	if pin != "" && digest != pin && layer.Digest.Algorithm() == "sha256" {
		return nil, "", &PinError{Pinned: pin, Found: digest} // so it is neither downloaded nor remembered
	}
	module := h.cache.Download(digest)
	if module != nil && digest == last {
		return module, digest, nil
	}
	if module == nil {
		if layer.Size > maxModuleSize {
			return nil, "", errTooLarge
		}
		h.log.Info(fmt.Sprintf("pulling plugin %s (%.1f MB)", ref, float64(layer.Size)/1e6))
		if module, err = repository.Fetch(ctx, layer); err != nil {
			return nil, "", err
		}
		digest = cache.Digest(module)
	}
	h.keep(ref, module)
	return module, digest, nil
}

// lastPulled returns what a reference to a registry last meant, or nil.
func (h *Host) lastPulled(ref string) (module []byte, digest string) {
	digest = h.cache.LastDigest(strings.TrimPrefix(ref, krmPrefix))
	return h.cache.Download(digest), digest
}

func (h *Host) keep(ref string, module []byte) {
	if err := h.cache.Keep(ref, module); err != nil {
		h.log.Warn(fmt.Sprintf("cannot write to the plugin cache: %v", err))
	}
}

// Push uploads the module at ref to oci://HOST/NAME:TAG with the user's Docker credentials,
// once it has described itself. It returns the artifact's reference by digest, which is what
// one signs, and the module's own digest, which is what one pins.
func (h *Host) Push(ctx context.Context, ref, target string) (pushed, digest string, err error) {
	repository, err := oci.Open(target)
	if err != nil {
		return "", "", &Error{Plugin: target, Err: err}
	}
	code, digest, err := h.Fetch(ctx, ref, "")
	if err != nil {
		return "", "", err
	}
	module, err := h.open(ctx, ref, code, digest)
	if err != nil {
		return "", "", err
	}
	d := module.Description
	annotations := map[string]string{ocispec.AnnotationTitle: d.Name}
	for key, text := range map[string]string{ocispec.AnnotationVersion: d.Version, ocispec.AnnotationDescription: d.Summary} {
		if text != "" {
			annotations[key] = text
		}
	}
	if h.KeepTags {
		if layer, err := repository.Resolve(ctx); err == nil && layer.Digest.String() != digest {
			return "", "", &Error{Plugin: target, Err: fmt.Errorf("the tag has another module (%s), which users may have pinned; push a new tag, or overwrite it with --force", layer.Digest)}
		}
	}
	if module.script != "" {
		pushed, err = repository.PushScript(ctx, code, d.Name+scriptSuffix, annotations)
	} else {
		pushed, err = repository.PushModule(ctx, code, d.Name+".wasm", annotations)
	}
	if err != nil {
		return "", "", &Error{Plugin: target, Err: fmt.Errorf("push: %w", err)}
	}
	h.keep(target, code)
	return pushed, digest, nil
}

// Resolve returns the reference by digest of the artifact that oci://HOST/NAME:TAG means now. That is what a signature covers.
func (h *Host) Resolve(ctx context.Context, ref string) (string, error) {
	location := strings.TrimPrefix(ref, krmPrefix)
	repository, err := oci.Open(location)
	var exact string
	if err == nil {
		exact, err = repository.Exact(ctx)
	}
	if err != nil {
		return "", &Error{Plugin: ref, Err: err}
	}
	return strings.TrimSuffix(ref, location) + exact, nil
}

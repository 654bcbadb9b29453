package sandbox

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// codeCache is the folder with one module's machine code. If it is empty, nothing is kept.
//
// wazero validates every function before it looks into its cache, which is half of a
// plugin's start-up. So the module is validated once, when it is compiled, and the code is
// filed under the name that wazero gives to the module's outline. Later runs hand it that.
//
// Should wazero not find the code, it compiles the outline, in which every function traps.
// That leaves a file that the receipt does not describe, and so does not go unnoticed.
type codeCache string

const (
	codeFolder  = "code"
	receiptFile = "receipt"
)

// get returns the module with its cached code, and whether there is any.
func (c codeCache) get(ctx context.Context, module []byte) (program, bool) {
	if c == "" {
		return program{}, false
	}
	dir := filepath.Join(string(c), codeFolder)
	receipt, _ := os.ReadFile(filepath.Join(dir, receiptFile))
	_, before := codeIn(dir)
	if before == nil || string(receipt) != receiptFor(before) {
		return program{}, false
	}
	p, err := compile(ctx, dir, outline(module))
	_, after := codeIn(dir)
	return p, err == nil && after != nil && os.SameFile(before, after) && string(receipt) == receiptFor(after)
}

// build compiles the module. Other processes see all of its code or none.
func (c codeCache) build(ctx context.Context, module []byte) (program, error) {
	if c == "" {
		return compile(ctx, "", module)
	}
	if err := os.MkdirAll(string(c), 0o700); err != nil {
		return program{}, err
	}
	staging, err := os.MkdirTemp(string(c), "partial-")
	if err != nil {
		return program{}, err
	}
	defer func() { _ = os.RemoveAll(staging) }()
	whole, outlined := filepath.Join(staging, "whole"), filepath.Join(staging, "outlined")
	p, err := compile(ctx, whole, module)
	if err != nil {
		return p, err
	}
	// From here on, a failure only costs the next run a compile.
	if _, err := compile(ctx, outlined, outline(module)); err == nil {
		_ = c.publish(whole, outlined)
	}
	return p, nil
}

// publish moves the whole module's code to the place of the outline's, and that into the cache.
func (c codeCache) publish(whole, outlined string) error {
	from, _ := codeIn(whole)
	to, _ := codeIn(outlined)
	if err := os.Rename(from, to); err != nil {
		return err
	}
	code, err := os.Stat(to)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(outlined, receiptFile), []byte(receiptFor(code)), 0o600); err != nil {
		return err
	}
	dir := filepath.Join(string(c), codeFolder)
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.Rename(outlined, dir)
}

// codeIn returns the file that wazero keeps in dir, in a folder named for its version,
// or nothing unless there is exactly one.
func codeIn(dir string) (string, fs.FileInfo) {
	names, _ := fs.Glob(os.DirFS(dir), "*/*")
	if len(names) != 1 {
		return "", nil
	}
	path := filepath.Join(dir, names[0])
	info, err := os.Stat(path)
	if err != nil {
		return "", nil
	}
	os.SameFile(info, info) // Windows reads a file's identity only when first asked
	return path, info
}

func receiptFor(code fs.FileInfo) string { return fmt.Sprintln(code.Name(), code.Size()) }

// outline returns a valid module with a trap in place of each function's body.
func outline(module []byte) []byte {
	const (
		headerSize  = 8
		codeSection = 10
		trap        = "\x03\x00\x00\x0b" // three bytes: no locals, unreachable, end
	)
	for at := headerSize; at < len(module); {
		size, width := binary.Uvarint(module[at+1:])
		start := at + 1 + width
		if width <= 0 || size > uint64(len(module)-start) {
			break
		}
		end := start + int(size)
		if count, _ := binary.Uvarint(module[start:end]); module[at] == codeSection && count <= size {
			bodies := append(binary.AppendUvarint(nil, count), bytes.Repeat([]byte(trap), int(count))...)
			return bytes.Join([][]byte{module[:at+1], binary.AppendUvarint(nil, uint64(len(bodies))), bodies, module[end:]}, nil)
		}
		at = end
	}
	return module
}

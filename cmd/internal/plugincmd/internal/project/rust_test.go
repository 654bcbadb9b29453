//go:build unix

package project

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// standIn makes a folder with a rustc that has the library of one target, and a cargo whose
// module is the target that it was asked for.
func standIn(t *testing.T, target string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{
		target + "/libstd.rlib": "",
		"rustc":                 `echo "${0%/*}/$4"`,
		"cargo":                 `printf %s "$4" >"$RUSTC.wasm"; echo "{\"executable\":\"$RUSTC.wasm\"}"`,
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte("#!/bin/sh\n"+text+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestRustIsTheFirstOnPathWithAWASITarget(t *testing.T) {
	native, current, old := standIn(t, "x86_64-unknown-linux-gnu"), standIn(t, "wasm32-wasip1"), standIn(t, "wasm32-wasi")
	for want, path := range map[string][]string{"wasm32-wasip1": {native, current, old}, "wasm32-wasi": {native, old, current}} {
		t.Setenv("PATH", strings.Join(path, ":"))
		if got, err := buildRust(t.Context(), t.TempDir(), io.Discard); string(got) != want {
			t.Errorf("built for %q, %v; want %s", got, err, want)
		}
	}
	t.Setenv("PATH", native)
	if _, err := buildRust(t.Context(), t.TempDir(), io.Discard); err == nil || !strings.Contains(err.Error(), "rustup target add wasm32-wasip1") {
		t.Errorf("got %v, want the next step", err)
	}
}

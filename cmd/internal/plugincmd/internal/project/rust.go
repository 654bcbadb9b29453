package project

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// debianCrates holds the crates of Debian's librust-*-dev packages.
const debianCrates = "/usr/share/cargo/registry"

// toolchain is a Rust installation that can compile for WASI.
type toolchain struct{ cargo, rustc, target string }

// findToolchain takes the first on PATH that has the target's library, under its present
// name or the one that it had before Rust 1.78.
func findToolchain(ctx context.Context, dir string) (toolchain, error) {
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		cargo, cargoErr := exec.LookPath(filepath.Join(folder, "cargo"))
		rustc, rustcErr := exec.LookPath(filepath.Join(folder, "rustc"))
		if cargoErr != nil || rustcErr != nil || !filepath.IsAbs(folder) {
			continue
		}
		for _, target := range []string{"wasm32-wasip1", "wasm32-wasi"} {
			cmd := exec.CommandContext(ctx, rustc, "--print", "target-libdir", "--target", target)
			cmd.Dir = dir
			libraries, _ := cmd.Output()
			if found, _ := os.ReadDir(strings.TrimSpace(string(libraries))); len(found) > 0 {
				return toolchain{cargo, rustc, target}, nil
			}
		}
	}
	return toolchain{}, errors.New(`no Rust on PATH can compile for WASI; run "rustup target add wasm32-wasip1", ` +
		"or on Debian install rustc, cargo, libstd-rust-dev-wasm32, lld-14 and librust-serde-json-dev")
}

func (t toolchain) command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, t.cargo, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "RUSTC="+t.rustc)
	return cmd
}

// sourceFlags makes the system's cargo use the system's crates, if they are all that the
// project needs. crates.io has moved on to versions that so old a compiler cannot build.
func (t toolchain) sourceFlags(ctx context.Context, dir string) []string {
	if cargo, _ := filepath.EvalSymlinks(t.cargo); cargo != "/usr/bin/cargo" {
		return nil
	}
	flags := []string{
		"--offline", "--config", `source.crates-io.replace-with="debian"`, "--config", `source.debian.directory="` + debianCrates + `"`,
	}
	if t.command(ctx, dir, append(flags, "metadata", "--format-version=1")...).Run() != nil {
		return nil
	}
	return flags
}

func buildRust(ctx context.Context, dir string, log io.Writer) ([]byte, error) {
	t, err := findToolchain(ctx, dir)
	if err != nil {
		return nil, err
	}
	args := append(t.sourceFlags(ctx, dir), "build", "--release", "--target", t.target, "--message-format=json-render-diagnostics")
	cmd := t.command(ctx, dir, args...)
	cmd.Stderr = log
	messages, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("cargo build: %w", err)
	}
	var modules []string
	for line := range bytes.Lines(messages) {
		var message struct{ Executable string }
		if json.Unmarshal(line, &message) == nil && strings.HasSuffix(message.Executable, ".wasm") {
			modules = append(modules, message.Executable)
		}
	}
	if len(modules) != 1 {
		return nil, fmt.Errorf("cargo built %d programs, but a plugin is exactly one", len(modules))
	}
	return os.ReadFile(modules[0])
}

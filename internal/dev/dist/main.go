// Command dist builds the release archives and their checksums. Run it from the
// root of a git checkout.
package main

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

const allTargets = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64"

// completions maps each shell to the file name that it looks for.
var completions = []struct{ shell, file string }{
	{"bash", "davit.bash"}, {"zsh", "_davit"}, {"fish", "davit.fish"}, {"powershell", "davit.ps1"},
}

func main() {
	targets := flag.String("targets", allTargets, "the platforms to build for")
	out := flag.String("o", "dist", "the folder for the archives")
	flag.Parse()
	if err := run(*targets, *out); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run(targetList, out string) error {
	targets, err := parseTargets(targetList)
	if err != nil {
		return err
	}
	work, err := os.MkdirTemp("", "davit-dist-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)

	fmt.Println("Building. With a cold Go cache each platform takes a few minutes.")
	native, err := target{runtime.GOOS, runtime.GOARCH}.build(work)
	if err != nil {
		return err
	}
	release, err := identify(native)
	if err != nil {
		return err
	}
	common, err := commonFiles(native)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}

	var checksums bytes.Buffer
	for _, t := range targets {
		name, archive, err := t.archive(work, release, common)
		if err != nil {
			return fmt.Errorf("%s/%s: %w", t.os, t.arch, err)
		}
		if err := os.WriteFile(filepath.Join(out, name), archive, 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Printf("%s (%.1f MB)\n", filepath.Join(out, name), float64(len(archive))/1e6)
	}
	return os.WriteFile(filepath.Join(out, "checksums.txt"), checksums.Bytes(), 0o644)
}

// commonFiles returns what every archive holds besides the binary and its notices.
func commonFiles(davit string) ([]file, error) {
	var files []file
	pages, err := filepath.Glob("docs/*.md")
	if err != nil {
		return nil, err
	}
	for _, path := range append([]string{"LICENSE", "README.md"}, pages...) {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		files = append(files, file{filepath.ToSlash(path), 0o644, text})
	}
	for _, c := range completions {
		script, err := output(exec.Command(davit, "completion", c.shell))
		if err != nil {
			return nil, err
		}
		files = append(files, file{"completions/" + c.file, 0o644, script})
	}
	return files, nil
}

func output(cmd *exec.Cmd) ([]byte, error) {
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", strings.Join(cmd.Args, " "), err)
	}
	return out, nil
}

package main

import (
	"bytes"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const mainPackage = "./cmd/davit"

type target struct{ os, arch string }

func parseTargets(list string) ([]target, error) {
	var targets []target
	for name := range strings.SplitSeq(list, ",") {
		system, arch, ok := strings.Cut(name, "/")
		if !ok {
			return nil, fmt.Errorf("target %q is not OS/ARCH, such as linux/amd64", name)
		}
		targets = append(targets, target{system, arch})
	}
	return targets, nil
}

func (t target) goCommand(args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+t.os, "GOARCH="+t.arch)
	return cmd
}

// build compiles davit under work, and returns the binary's path.
func (t target) build(work string) (string, error) {
	binary := filepath.Join(work, t.os+"-"+t.arch, "davit")
	if t.os == "windows" {
		binary += ".exe"
	}
	_, err := output(t.goCommand("build", "-trimpath", "-buildvcs=true", "-ldflags=-s -w", "-o", binary, mainPackage))
	return binary, err
}

// archive returns the file name and the bytes of the target's archive.
func (t target) archive(work string, r release, common []file) (string, []byte, error) {
	path, err := t.build(work)
	if err != nil {
		return "", nil, err
	}
	binary, err := os.ReadFile(path)
	if err != nil {
		return "", nil, err
	}
	notices, err := t.notices(mainPackage)
	if err != nil {
		return "", nil, err
	}
	files := append([]file{{filepath.Base(path), 0o755, binary}, {"NOTICES.txt", 0o644, notices}}, common...)
	folder := strings.Join([]string{"davit", r.version, t.os, t.arch}, "_")
	if t.os == "windows" {
		archive, err := zipOf(folder, files, r.time)
		return folder + ".zip", archive, err
	}
	archive, err := tarballOf(folder, files, r.time)
	return folder + ".tar.gz", archive, err
}

// A release is what Go stamped into the binary. Its time is the commit's, so
// that one commit always gives the same archives.
type release struct {
	version string
	time    time.Time
}

// identify reads the stamp of a binary for this machine, and checks that the
// binary reports its commit.
func identify(binary string) (release, error) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return release{}, err
	}
	stamp := map[string]string{}
	for _, setting := range info.Settings {
		stamp[setting.Key] = setting.Value
	}
	commit := stamp["vcs.revision"]
	if commit == "" {
		return release{}, errors.New("a release names its commit, so build it from a git checkout")
	}
	committed, err := time.Parse(time.RFC3339, stamp["vcs.time"])
	if err != nil {
		return release{}, err
	}
	said, err := output(exec.Command(binary, "version"))
	if err != nil {
		return release{}, err
	}
	if !bytes.Contains(said, []byte(commit[:12])) {
		return release{}, fmt.Errorf("davit version does not name commit %s:\n%s", commit, said)
	}
	return release{strings.TrimPrefix(info.Main.Version, "v"), committed}, nil
}

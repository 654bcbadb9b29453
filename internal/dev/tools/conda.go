package tools

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// condaClient returns the path of a conda-forge client, or "" if there is none.
func condaClient() string {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

func condaInstall(ctx context.Context, client, prefix string, packages []string) error {
	verb := "create"
	if _, err := os.Stat(filepath.Join(prefix, "conda-meta")); err == nil {
		verb = "install"
	}
	args := append([]string{verb, "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}, packages...)
	if out, err := exec.CommandContext(ctx, client, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w\n%s", filepath.Base(client), verb, err, bytes.TrimSpace(out))
	}
	return nil
}

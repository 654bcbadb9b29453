// Package sops recognises what SOPS has encrypted, and has the user's sops program decrypt it.
package sops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"davit.dev/davit/internal/redact"
	"davit.dev/davit/pipeline"
)

const cipherPrefix = "ENC[AES256_GCM,"

// sopsKey finds the top-level key of SOPS's own metadata in YAML, JSON or a .env file.
var sopsKey = regexp.MustCompile(`(?m)^sops:|^\s?"sops" ?:|[{,]"sops":|^ {2,4}"sops":|^sops_mac=`)

// IsEncrypted reports whether a file was written by sops.
func IsEncrypted(data []byte) bool {
	return bytes.Contains(data, []byte(cipherPrefix)) && sopsKey.Match(data)
}

// IsCiphertext reports whether an object is still encrypted, even if a tool has dropped SOPS's metadata.
func IsCiphertext(obj *pipeline.Object) bool {
	return obj.Text("sops", "mac") != "" ||
		slices.ContainsFunc(redact.Values(obj), func(value redact.Value) bool { return strings.HasPrefix(value.Plain, cipherPrefix) })
}

// Decrypt pipes a file through sops, so that the plain text never reaches the disk.
func Decrypt(ctx context.Context, name string, data []byte) ([]byte, error) {
	format := "yaml"
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		format = "json"
	} else if bytes.Contains(data, []byte("\nsops_mac=")) {
		format = "dotenv"
	}
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, "sops", "decrypt", "--input-type", format, "--output-type", format)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(data), &complaint
	plain, err := cmd.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("%s: --sops needs the program sops, version 3.10 or later, on PATH", name)
	case err != nil:
		return nil, fmt.Errorf("%s: sops cannot decrypt it (%w); check its keys with \"sops decrypt\":\n%.2000s", name, err, bytes.TrimSpace(complaint.Bytes()))
	}
	return plain, nil
}

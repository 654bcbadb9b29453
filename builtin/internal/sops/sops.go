// Package sops recognises what SOPS has encrypted, and has the user's sops program decrypt it.
package sops

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"davit.dev/davit/internal/redact"
	"davit.dev/davit/pipeline"
)

const cipherPrefix = "ENC[AES256_GCM,"

// sopsKey finds the top-level key of SOPS's own metadata in YAML, JSON, a .env or an .ini file.
var sopsKey = regexp.MustCompile(`(?m)^sops:|^\s?"sops" ?:|[{,]"sops":|^ {2,4}"sops":|^sops_mac=|^\[sops\]`)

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
	format := formatOf(name, data)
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

// formatOf goes by content, since a pipe has no name. Only the name tells JSON from the JSON that wraps any other file.
func formatOf(name string, data []byte) string {
	var wrapper map[string]any
	switch {
	case json.Unmarshal(data, &wrapper) == nil:
		if _, wraps := wrapper["data"].(string); wraps && len(wrapper) == 2 && filepath.Ext(name) != ".json" {
			return "binary"
		}
		return "json"
	case bytes.Contains(data, []byte("\nsops_mac=")):
		return "dotenv"
	case bytes.Contains(data, []byte("\n[sops]")):
		return "ini"
	}
	return "yaml"
}

// Refusal is the error for an encrypted file that the user did not ask to decrypt.
func Refusal(name string) error {
	return fmt.Errorf("%s: this is encrypted by SOPS, and deploying it would overwrite the real values; decrypt it with --sops", name)
}

// ReadFile returns a file's plain text, and the values in it that were encrypted. Unless decrypts is set, those are an error.
func ReadFile(name string, read func(string) ([]byte, error), decrypts bool) (plain []byte, secrets []string, err error) {
	data, err := read(name)
	switch {
	case err != nil || !IsEncrypted(data):
		return data, nil, err
	case !decrypts:
		return nil, nil, Refusal(name)
	}
	plain, err = Decrypt(context.Background(), name, data)
	return plain, Values(data, plain), err
}

// lineValue finds what follows the key, if any, on a line that sops has printed in any of its formats.
var lineValue = regexp.MustCompile(`(?m)^[\t -]*(?:"?[\w./-]+"?(?::$|: | ?= ?))?["']?(.*?)["']?,?\r?$`)

// Values returns the values of a plain text that its encrypted form does not show, line by line.
func Values(encrypted, plain []byte) (values []string) {
	for _, match := range lineValue.FindAllSubmatch(plain, -1) {
		if value := string(match[1]); !bytes.Contains(encrypted, match[1]) && value != "true" && value != "false" {
			values = append(values, value)
		}
	}
	return values
}

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var legalFile = regexp.MustCompile(`(?i)^(licen[cs]e|copying|copyright|notice|patents)\b`)

// linkedPackage is one entry of "go list -json".
type linkedPackage struct {
	Dir, Root string
	Standard  bool
	Module    struct {
		Path, Version, Dir string
		Main               bool
	}
}

// notices returns the licences and notices of all that is linked into pkg.
func (t target) notices(pkg string) ([]byte, error) {
	listing, err := output(t.goCommand("list", "-deps", "-json=Dir,Root,Standard,Module", pkg))
	if err != nil {
		return nil, err
	}
	// For each project, the legal files by their path inside it.
	projects := map[string]map[string][]byte{}
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		var p linkedPackage
		if err := decoder.Decode(&p); err != nil {
			return nil, err
		}
		if p.Module.Main {
			continue
		}
		name, root := p.Module.Path+" "+p.Module.Version, p.Module.Dir
		if p.Standard {
			name, root = "The Go standard library", p.Root
		}
		if projects[name] == nil {
			projects[name] = map[string][]byte{}
		}
		if err := collectLegalFiles(projects[name], root, p.Dir); err != nil {
			return nil, err
		}
	}

	var text bytes.Buffer
	text.WriteString("davit includes the following software. Its licences and notices are reproduced below.\n")
	for _, name := range slices.Sorted(maps.Keys(projects)) {
		if len(projects[name]) == 0 {
			return nil, fmt.Errorf("%s has no licence file, so we may not be allowed to ship it", name)
		}
		for _, path := range slices.Sorted(maps.Keys(projects[name])) {
			fmt.Fprintf(&text, "\n%s\n%s: %s\n\n%s\n", strings.Repeat("=", 80), name, path, bytes.TrimSpace(projects[name][path]))
		}
	}
	return text.Bytes(), nil
}

// collectLegalFiles looks in every folder from dir up to root, because code that
// a module copied from elsewhere keeps its own licence beside it.
func collectLegalFiles(into map[string][]byte, root, dir string) error {
	for ; len(dir) >= len(root); dir = filepath.Dir(dir) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if entry.IsDir() || !legalFile.MatchString(entry.Name()) || filepath.Ext(entry.Name()) == ".go" {
				continue
			}
			path := filepath.Join(dir, entry.Name())
			if into[filepath.ToSlash(path[len(root)+1:])], err = os.ReadFile(path); err != nil {
				return err
			}
		}
	}
	return nil
}

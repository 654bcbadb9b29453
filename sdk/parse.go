package sdk

import (
	"encoding/base64"
	"fmt"

	"davit.dev/davit/sdk/abi"
)

// Files matches the files under -f whose path ends in one of the globs, such as "*.env" or
// "lib/**/*.json". It is the match for [Plugin.Parse].
func Files(globs ...string) Match {
	match := make(Match, len(globs))
	for i, glob := range globs {
		match[i].File = glob
	}
	return match
}

// File is one of the user's files.
type File struct {
	// Path is as the user gave it under -f, with forward slashes.
	Path string
	// Text is the whole content, which need not be UTF-8.
	Text string

	item *int
}

// Line returns a line of the file, counted from 1, for [Call.AddFrom], [Call.Warn] and [Call.Refuse].
func (f File) Line(number int) Subject {
	return &Object{root: node{text: "{}"}, item: f.item, line: number}
}

func (f File) field() Field { return f.Line(0).field() }

// Parse sets the hook that turns files into objects, which it hands over with [Call.AddFrom].
// It gets all matching files at once, so one may import another. davit does not read them as YAML.
func (p *Plugin) Parse(match Match, parse func(*Call, []File) error) {
	p.setAll(abi.Parse, match, func(c *Call, items []Change) error {
		files := make([]File, len(items))
		for i, in := range items {
			file := File{Path: in.line.get("file", "path").value(), Text: in.line.get("file", "text").value(), item: in.item}
			if encoded := in.line.get("file", "base64"); encoded != nil {
				data, err := base64.StdEncoding.DecodeString(encoded.value())
				if err != nil {
					return fmt.Errorf("read %s: %w", file.Path, err)
				}
				file.Text = string(data)
			}
			files[i] = file
		}
		return parse(c, files)
	})
}

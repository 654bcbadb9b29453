package plugins

import (
	"context"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"unicode/utf8"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/sdk/abi"
)

// Matches implements pipeline.FileParser.
func (s *stage) Matches(name string) bool {
	return abi.MatchesFile(s.module.Description.Hooks[abi.Parse], filepath.ToSlash(name))
}

// Parse implements pipeline.Parser.
func (s *stage) Parse(ctx context.Context, env *pipeline.Env, files []pipeline.File) (parsed pipeline.Parsed, err error) {
	c := s.newCall(abi.Parse, env)
	for i, file := range files {
		c.items = append(c.items, item{place: i, file: &file, object: pipeline.NewObject(nil, pipeline.Source{File: file.Name})})
	}
	replies, err := c.run(ctx)
	if err != nil {
		return parsed, err
	}
	for _, r := range replies {
		obj, err := c.accept(r.tree, nil)
		if err != nil {
			return parsed, fmt.Errorf("%s: %w", c.place(r).Source(), err)
		}
		parsed.Objects = append(parsed.Objects, pipeline.NewObject(obj.Tree(), c.place(r).Source()))
	}
	return parsed, nil
}

func encodeFile(file pipeline.File) map[string]any {
	if utf8.Valid(file.Data) {
		return map[string]any{"path": filepath.ToSlash(file.Name), "text": string(file.Data)}
	}
	return map[string]any{"path": filepath.ToSlash(file.Name), "base64": base64.StdEncoding.EncodeToString(file.Data)}
}

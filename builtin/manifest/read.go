// Package manifest reads YAML and JSON into objects, and prints them.
//
// Unquoted values are read as kubectl reads them, except that map keys stay as
// written, integers keep every digit, and a value that the API wants as a string
// is the text that was typed. What is ambiguous, such as a key with two values,
// is an error. Errors and warnings name a file and line, and never quote a value.
package manifest

import (
	"context"
	"errors"
	"fmt"
	"io"

	"davit.dev/davit/builtin/manifest/internal/decode"
	"davit.dev/davit/builtin/manifest/internal/input"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/pipeline"
)

// Read returns the objects of files, folders, http(s) URLs and, for "-", stdin,
// with warnings about them. [Files] does the same with further parsers.
//
// Lists are replaced by their items, and equal copies of an object count once.
// kapp's Config documents are returned like any object. If anything is wrong, no
// object is returned, and the error lists every fault.
func Read(ctx context.Context, stdin io.Reader, inputs ...string) ([]*pipeline.Object, []pipeline.Finding, error) {
	return parseWith(ctx, FetchFiles(ctx, stdin, inputs...))
}

// Parse is like [Read] for text in memory, which messages call name.
func Parse(name string, data []byte) ([]*pipeline.Object, []pipeline.Finding, error) {
	return parseWith(context.Background(), Parser{}, pipeline.File{Name: name, Data: data})
}

func parseWith(ctx context.Context, parser pipeline.Parser, inputs ...pipeline.File) ([]*pipeline.Object, []pipeline.Finding, error) {
	var warnings []pipeline.Finding
	env := &pipeline.Env{OnFinding: func(warning pipeline.Finding) { warnings = append(warnings, warning) }}
	parsed, err := pipeline.Parse(ctx, env, parser, inputs...)
	objects, conflicts := Distinct(parsed.Objects)
	if err := errors.Join(err, conflicts); err != nil {
		return nil, warnings, err
	}
	return objects, warnings, nil
}

// Decode returns the tree of a text with one YAML or JSON document, or nil if the
// text has none. The document need not be an object, and a List stays whole.
// A value that is cut at a comma is an error.
func Decode(name string, data []byte) (any, error) {
	var faults faults
	docs := faults.decode(new(decode.Decoder), pipeline.File{Name: name, Data: data})
	if len(docs) > 1 {
		faults.add(name, docs[1].Line, "a second document, where only one is expected")
	}
	for _, doc := range docs {
		for _, problem := range doc.Warnings {
			if problem.Code == warning.SecretSlip {
				faults.add(name, problem.Line, problem.Message)
			}
		}
	}
	if err := faults.err(); err != nil || len(docs) == 0 {
		return nil, err
	}
	return docs[0].Tree, nil
}

// LineOf returns the line of a field in a text with one document, or 0.
func LineOf(data []byte, path pipeline.Path) int {
	docs, _ := (&decode.Decoder{LastKeyWins: true}).Decode(data)
	if len(docs) == 0 {
		return 0
	}
	return docs[0].Locate(path)
}

// Fetch returns the content of a file, an http(s) URL or, for "-", stdin, under the name that messages use.
func Fetch(ctx context.Context, stdin io.Reader, name string) (fetched pipeline.File, err error) {
	if input.IsFolder(name) {
		return fetched, fmt.Errorf("%s: it is a folder, and a file is needed", name)
	}
	file := input.Read(ctx, name, stdin)
	if fetched = (pipeline.File{Name: file.Name, Data: file.Data}); file.Err != nil {
		err = fmt.Errorf("%s: %w", file.Name, file.Err)
	}
	return fetched, err
}

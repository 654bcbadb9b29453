// Package manifest reads YAML and JSON into objects, and prints them.
//
// Unquoted values are read as kubectl reads them, except that map keys stay as
// written, integers keep every digit, and a value that the API wants as a string
// is the text that was typed. What is ambiguous, such as a duplicate key, is an
// error. Errors and warnings name a file and line, and never quote a value.
package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"davit.dev/davit/builtin/manifest/internal/decode"
	"davit.dev/davit/builtin/manifest/internal/input"
	"davit.dev/davit/pipeline"
)

// Read returns the objects of files, folders, http(s) URLs and, for "-", stdin,
// with warnings about them.
//
// Lists are replaced by their items, and equal copies of an object count once.
// kapp's Config documents are returned like any object. If anything is wrong, no
// object is returned, and the error lists every fault.
func Read(ctx context.Context, stdin io.Reader, inputs ...string) ([]*pipeline.Object, []pipeline.Finding, error) {
	r := newReader()
	for i, arg := range inputs {
		if !slices.Contains(inputs[:i], arg) {
			input.Each(ctx, arg, stdin, r.add)
		}
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
	}
	return r.result()
}

// Parse is like [Read] for text in memory, which messages call name.
func Parse(name string, data []byte) ([]*pipeline.Object, []pipeline.Finding, error) {
	r := newReader()
	r.add(input.File{Name: name, Data: data})
	return r.result()
}

// Decode returns the tree of a text with one YAML or JSON document, or nil if the
// text has none. The document need not be an object, and a List stays whole.
func Decode(name string, data []byte) (any, error) {
	var r reader
	docs := r.decode(input.File{Name: name, Data: data})
	if len(docs) > 1 {
		r.fail(name, docs[1].Line, "a second document, where only one is expected")
	}
	if err := r.err(); err != nil || len(docs) == 0 {
		return nil, err
	}
	return docs[0].Tree, nil
}

// maxErrors keeps a file that is no manifest at all from filling the screen.
const maxErrors = 200

type reader struct {
	decoder  decode.Decoder
	objects  []*pipeline.Object
	first    map[pipeline.ID]*pipeline.Object
	warnings []pipeline.Finding
	errs     []error
}

func newReader() *reader {
	return &reader{decoder: decode.Decoder{UnwrapLists: true}, first: map[pipeline.ID]*pipeline.Object{}}
}

func (r *reader) add(file input.File) {
	if file.Skipped != "" {
		r.warn(file.Name, 0, pipeline.ID{}, file.Skipped)
		return
	}
	if file.Err == nil && len(bytes.TrimSpace(file.Data)) == 0 {
		r.warn(file.Name, 0, pipeline.ID{}, "it is empty; did the command that writes it fail?")
	}
	for _, doc := range r.decode(file) {
		tree, _ := doc.Tree.(map[string]any)
		locate := doc.Locate
		obj := pipeline.NewObject(tree, pipeline.Source{
			File: file.Name, Line: doc.Line,
			Locate:  func(path pipeline.Path) int { return locate(path) },
			Content: func() []byte { return file.Data },
		})
		if !r.isValid(obj) || r.isDuplicate(obj) {
			continue
		}
		r.objects = append(r.objects, obj)
		for _, warning := range doc.Warnings {
			r.warn(file.Name, warning.Line, obj.ID(), warning.Message)
		}
	}
}

func (r *reader) decode(file input.File) []decode.Document {
	if len(file.Data) > input.MaxBytes {
		file.Err = input.ErrTooLarge
	}
	if file.Err != nil {
		r.errs = append(r.errs, fmt.Errorf("%s: %w", file.Name, file.Err))
		return nil
	}
	docs, problems := r.decoder.Decode(file.Data)
	for _, problem := range problems {
		r.fail(file.Name, problem.Line, problem.Message)
	}
	return docs
}

func (r *reader) fail(file string, line int, message string) {
	r.errs = append(r.errs, finding(pipeline.Error, file, line, pipeline.ID{}, message))
}

func (r *reader) warn(file string, line int, id pipeline.ID, message string) {
	r.warnings = append(r.warnings, finding(pipeline.Warning, file, line, id, message))
}

func finding(severity pipeline.Severity, file string, line int, id pipeline.ID, message string) pipeline.Finding {
	return pipeline.Finding{
		Severity: severity, Message: message, ID: id,
		At: pipeline.Origin{Kind: pipeline.FromFile, File: file, Line: line},
		By: pipeline.Origin{Kind: pipeline.FromBuiltin, Name: "parse"},
	}
}

func (r *reader) err() error {
	if more := len(r.errs) - maxErrors; more > 0 {
		r.errs = append(r.errs[:maxErrors], fmt.Errorf("and %d more errors", more))
	}
	return errors.Join(r.errs...)
}

func (r *reader) result() ([]*pipeline.Object, []pipeline.Finding, error) {
	if err := r.err(); err != nil {
		return nil, r.warnings, err
	}
	return r.objects, r.warnings, nil
}

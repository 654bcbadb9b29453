package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"davit.dev/davit/builtin/manifest/internal/decode"
	"davit.dev/davit/builtin/manifest/internal/input"
	"davit.dev/davit/pipeline"
)

var stage = pipeline.Origin{Kind: pipeline.FromBuiltin, Name: "parse"}

// Parser is the parse stage for YAML and JSON text. Along with an error it
// returns the objects that it could read.
type Parser struct{}

// Stage implements [pipeline.Stage].
func (Parser) Stage() pipeline.Origin { return stage }

// Parse implements [pipeline.Parser].
func (p Parser) Parse(_ context.Context, env *pipeline.Env, inputs []pipeline.File) (pipeline.Parsed, error) {
	var parsed pipeline.Parsed
	var faults faults
	decoder := &decode.Decoder{UnwrapLists: true}
	for _, file := range inputs {
		if len(bytes.TrimSpace(file.Data)) == 0 {
			env.Report(warning("empty-input", file.Name, 0, "it is empty; did the command that writes it fail?"))
		}
		for _, doc := range faults.decode(decoder, file) {
			tree, _ := doc.Tree.(map[string]any)
			locate := doc.Locate
			obj := pipeline.NewObject(tree, pipeline.Source{
				File: file.Name, Line: doc.Line,
				Locate:  func(path pipeline.Path) int { return locate(path) },
				Content: func() []byte { return file.Data },
			})
			if !faults.isValid(obj) {
				continue
			}
			parsed.Objects = append(parsed.Objects, obj)
			for _, problem := range doc.Warnings {
				finding := warning("ambiguous-yaml", file.Name, problem.Line, problem.Message)
				finding.ID = obj.ID()
				env.Report(finding)
			}
		}
	}
	return parsed, faults.err()
}

func warning(code, file string, line int, message string) pipeline.Finding {
	return pipeline.Finding{
		Severity: pipeline.Warning, Code: code, Message: message,
		At: pipeline.Origin{Kind: pipeline.FromFile, File: file, Line: line}, By: stage,
	}
}

// maxErrors keeps a file that is no manifest at all from filling the screen.
const maxErrors = 200

// faults collects errors, so that all bad input is reported at once.
type faults []error

func (f *faults) add(file string, line int, message string) {
	fault := warning("", file, line, message)
	fault.Severity = pipeline.Error
	*f = append(*f, fault)
}

func (f *faults) decode(decoder *decode.Decoder, file pipeline.File) []decode.Document {
	if len(file.Data) > input.MaxBytes {
		*f = append(*f, fmt.Errorf("%s: %w", file.Name, input.ErrTooLarge))
		return nil
	}
	docs, problems := decoder.Decode(file.Data)
	for _, problem := range problems {
		f.add(file.Name, problem.Line, problem.Message)
	}
	return docs
}

func (f *faults) err() error {
	if more := len(*f) - maxErrors; more > 0 {
		*f = append((*f)[:maxErrors], fmt.Errorf("and %d more errors", more))
	}
	return errors.Join(*f...)
}

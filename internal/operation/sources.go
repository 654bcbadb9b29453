package operation

import (
	"context"
	"errors"
	"slices"

	"davit.dev/davit/builtin"
	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/pipeline"
)

// Sources name the manifests of an app.
type Sources struct {
	// Files are files, folders and URLs, or "-" for stdin.
	Files []string
}

// ErrNoSources means that nothing was named to read.
var ErrNoSources = errors.New("Expected at least one --file (-f) specified with a file or directory path")

// input is what sources gave, with the Config documents taken out.
type input struct {
	rules     *builtin.Rules
	manifests []*pipeline.Object
	warnings  []pipeline.Finding
}

// read is the one place where sources become objects.
func (s Sources) read(ctx context.Context, env Env) (input, error) {
	if len(s.Files) == 0 {
		return input{}, ErrNoSources
	}
	objects, parsing, err := manifest.Read(ctx, env.Stdin, s.Files...)
	if err != nil {
		return input{}, err
	}
	rules, manifests, loading, err := builtin.Load(objects)
	if err != nil {
		return input{}, err
	}
	return input{rules, manifests, slices.Concat(parsing, loading)}, env.Secrets.AddRules(rules.Documents()...)
}

package pipeline

import (
	"context"
	"slices"
)

// File is one input of a Parser.
type File struct {
	// Name is a path, an address or "stdin". Messages and [Source.File] use it.
	Name string
	// Data is a file's content. It is nil for a chart or a kustomization, whose
	// parsers fetch what Name refers to.
	Data []byte
}

// Parser turns inputs into objects that know their file.
type Parser interface {
	Stage
	// Parse gets all of the parser's inputs in one call. Env.Live is empty.
	Parse(ctx context.Context, env *Env, inputs []File) (Parsed, error)
}

// FileParser is a parser that takes over some of the files under -f, which
// would otherwise be read as YAML or JSON, or passed over in a folder.
type FileParser interface {
	Parser
	// Matches reports whether the parser wants the input of that name.
	Matches(name string) bool
}

// Parsed is the result of a Parser.
type Parsed struct {
	Objects []*Object
	// Unread lists the sources whose objects may be missing from Objects. What the
	// app has from them would look surplus, so a plan that prunes is refused.
	Unread []Unread
	// Secrets are values that must not be shown wherever they have ended up, such as those that were encrypted.
	Secrets []string
}

// Unread is a source that gave no object, or was not followed.
type Unread struct {
	Name string
	// Reason completes a sentence that starts with Name: "gave no object".
	Reason string
}

// String returns "stdin gave no object".
func (u Unread) String() string { return u.Name + " " + u.Reason }

// Add returns what p has, followed by what more has.
func (p Parsed) Add(more Parsed) Parsed {
	return Parsed{Objects: slices.Concat(p.Objects, more.Objects), Unread: slices.Concat(p.Unread, more.Unread), Secrets: slices.Concat(p.Secrets, more.Secrets)}
}

// Parse runs a parser, and signs its findings with its name.
func Parse(ctx context.Context, env *Env, parser Parser, inputs ...File) (Parsed, error) {
	return parser.Parse(ctx, env.forStage(parser), inputs)
}

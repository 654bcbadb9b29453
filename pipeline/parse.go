package pipeline

import (
	"cmp"
	"context"
	"fmt"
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
	// Templates are the texts that the objects were rendered from. A word that they spell out is no secret.
	Templates []string
	// NeededPlugins has the values of the annotation davit.dev/needs-plugin that are on no object, as in Chart.yaml.
	NeededPlugins []NeededPlugins

	// The rest comes from at most one of an app's sources.

	// AppVersion is the app's version, unless the user gives one.
	AppVersion string
	// State is stored with the revision.
	State SourceState
	// Predecessor is nil if there is none.
	Predecessor *Predecessor
	// Notices are shown with the plan, and Notes once it is applied.
	Notices []string
	Notes   string
}

// NeededPlugins is the value of one annotation, and the file that it is in.
type NeededPlugins struct{ Value, File string }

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
	p.Objects = slices.Concat(p.Objects, more.Objects)
	p.Unread = slices.Concat(p.Unread, more.Unread)
	p.NeededPlugins = slices.Concat(p.NeededPlugins, more.NeededPlugins)
	p.Templates = slices.Concat(p.Templates, more.Templates)
	p.Secrets = slices.Concat(p.Secrets, more.Secrets)
	p.Notices = slices.Concat(p.Notices, more.Notices)
	p.AppVersion = cmp.Or(p.AppVersion, more.AppVersion)
	p.Predecessor = cmp.Or(p.Predecessor, more.Predecessor)
	p.Notes = cmp.Or(p.Notes, more.Notes)
	if p.State.Chart == (Chart{}) {
		p.State = more.State
	}
	return p
}

// Parse runs a parser, and signs its findings with its name.
func Parse(ctx context.Context, env *Env, parser Parser, inputs ...File) (Parsed, error) {
	parsed, err := parser.Parse(ctx, env.forStage(parser), inputs)
	if err != nil {
		return parsed, err
	}
	if slices.Contains(parsed.Objects, nil) {
		return Parsed{}, fmt.Errorf("%s returned a nil object", parser.Stage())
	}
	if err := checkStage(parser, nil, parsed.Objects); err != nil {
		return Parsed{}, err
	}
	parsed.Objects = asTyped(parsed.Objects)
	return parsed, nil
}

package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"davit.dev/davit/builtin/manifest/internal/input"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/internal/textfile"
	"davit.dev/davit/pipeline"
)

// Files is the parse stage behind -f. It hands each file that [FetchFiles] found to one parser.
// The objects keep the order of the files, and may repeat: see [Distinct].
type Files struct {
	// Parsers get the files that they match, each in one call.
	Parsers []pipeline.FileParser
	// Default gets the other files, but of a folder only those named *.yaml, *.yml
	// or *.json. Nil selects [Parser].
	Default pipeline.Parser

	args []argument
}

// Stage implements [pipeline.Stage].
func (Files) Stage() pipeline.Origin { return stage }

// An argument is one -f.
type argument struct {
	name string
	// found is all that it names, and files is what of that goes to a parser.
	found []input.File
	files []pipeline.File
	// A pipe or a download is neither.
	isFile, isFolder bool
}

// FetchFiles reads files, folders, http(s) URLs and, for "-", stdin. [Files.Parse] tells what could not be read.
func FetchFiles(ctx context.Context, stdin io.Reader, names ...string) (f Files) {
	seen := map[string]bool{}
	for _, name := range names {
		switch {
		case seen[name] || ctx.Err() != nil:
		case input.IsFolder(name):
			f.args = append(f.args, argument{name: name, found: input.ReadFolder(ctx, name), isFolder: true})
		default:
			file := input.Read(ctx, name, stdin)
			f.args = append(f.args, argument{name: file.Name, found: []input.File{file}, isFile: input.IsRegularFile(name)})
		}
		seen[name] = true
	}
	return f
}

// RoughCount returns about how many objects the files have, without parsing them.
func (f Files) RoughCount() (objects int) {
	for _, arg := range f.args {
		for _, file := range arg.found {
			objects += bytes.Count(file.Data, []byte("apiVersion"))
		}
	}
	return objects
}

// unread returns the parts of an argument that a failed command may have written. That leaves nothing in its pipe,
// and no text in its file, or the null of a query that found nothing. A file with only a comment is a person's.
func (a argument) unread(gaveObjects map[string]bool) (unread []pipeline.Unread) {
	gaveAny := slices.ContainsFunc(a.files, func(file pipeline.File) bool { return gaveObjects[file.Name] })
	if !gaveAny && !a.isFile {
		return []pipeline.Unread{{Name: a.name, Reason: "gave no object"}}
	}
	for _, file := range a.files {
		if !gaveObjects[file.Name] && (textfile.IsBlank(file.Data) || string(bytes.TrimSpace(file.Data)) == "null") {
			unread = append(unread, Emptied(file.Name))
		}
	}
	return unread
}

// Emptied says that a file has no text, so that what it used to bring must not be pruned.
func Emptied(name string) pipeline.Unread {
	return pipeline.Unread{Name: name, Reason: "is empty (if that is meant, write a comment into it)"}
}

// Parse implements [pipeline.Parser]. It takes no further inputs.
func (f Files) Parse(ctx context.Context, env *pipeline.Env, _ []pipeline.File) (pipeline.Parsed, error) {
	args, unread, fetchErr := f.choose(ctx, env)
	if err := ctx.Err(); err != nil {
		return pipeline.Parsed{}, err
	}
	var files []pipeline.File
	for _, arg := range args {
		files = append(files, arg.files...)
	}
	parsed, err := f.dispatch(ctx, env, files)
	parsed.Unread = append(unread, parsed.Unread...)

	gaveObjects := map[string]bool{}
	for _, obj := range parsed.Objects {
		gaveObjects[obj.Source().File] = true
	}
	for _, arg := range args {
		parsed.Unread = append(parsed.Unread, arg.unread(gaveObjects)...)
	}
	return parsed, errors.Join(fetchErr, err)
}

// choose fills in the files of each argument, and reports what it leaves out.
func (f Files) choose(ctx context.Context, env *pipeline.Env) (args []argument, unread []pipeline.Unread, err error) {
	var faults faults
	wanted := func(path string) bool { return input.IsManifest(path) || f.parserOf(path) < len(f.Parsers) }
	for _, arg := range f.args {
		for _, file := range arg.found {
			if file.Skipped && wanted(file.Name) {
				if read, ok := input.ReadInFolder(ctx, file.Name); ok {
					file = read
				}
			}
			switch {
			case file.Err != nil:
				faults = append(faults, fmt.Errorf("%s: %w", file.Name, file.Err))
			case file.Dangling:
				env.Report(warning.SkippedInput.In(file.Name, 0, "this link leads nowhere; mend it, or remove it"))
				unread = append(unread, pipeline.Unread{Name: file.Name, Reason: "is a link that leads nowhere"})
			case file.Link:
				if !slices.ContainsFunc(f.args, func(other argument) bool { return other.isFolder && input.IsWithin(other.name, file.Name) }) {
					env.Report(skippedLink(file.Name, wanted))
					unread = append(unread, pipeline.Unread{Name: file.Name, Reason: "is a link to a folder, and was not followed"})
				}
			case !file.Skipped:
				arg.files = append(arg.files, pipeline.File{Name: file.Name, Data: file.Data})
			}
		}
		if err := needsOtherFlag(arg.files); err != nil {
			faults = append(faults, err)
			continue
		}
		if len(arg.files) == 0 && arg.isFolder {
			env.Report(warning.EmptyInput.In(arg.name, 0, "the folder has no .yaml, .yml or .json file"))
		}
		args = append(args, arg)
	}
	return args, unread, faults.err()
}

// skippedLink stops a deploy that would lack manifests. To follow the link instead would deploy what kapp leaves out.
func skippedLink(name string, wanted func(string) bool) pipeline.Finding {
	finding := warning.SkippedInput.In(name, 0, "a link to a folder is not followed; give it its own -f to deploy it")
	if input.MayHold(name, wanted) {
		return warning.Stop(finding, "leaves its manifests out")
	}
	return finding
}

// parserOf returns a file's index in f.Parsers, or their number for the default.
func (f Files) parserOf(name string) int {
	for i, parser := range f.Parsers {
		if parser.Matches(name) {
			return i
		}
	}
	return len(f.Parsers)
}

func (f Files) dispatch(ctx context.Context, env *pipeline.Env, files []pipeline.File) (pipeline.Parsed, error) {
	if f.Default == nil {
		f.Default = Parser{}
	}
	batches := make([][]pipeline.File, len(f.Parsers)+1)
	position := map[string]int{}
	for i, file := range files {
		at := f.parserOf(file.Name)
		batches[at] = append(batches[at], file)
		if _, seen := position[file.Name]; !seen {
			position[file.Name] = i
		}
	}
	var all pipeline.Parsed
	var errs []error
	for i, batch := range batches {
		if len(batch) == 0 {
			continue
		}
		parser := f.Default
		if i < len(f.Parsers) {
			parser = f.Parsers[i]
		}
		parsed, err := pipeline.Parse(ctx, env, parser, batch...)
		if i < len(f.Parsers) {
			var faults faults
			parsed.Objects = slices.DeleteFunc(parsed.Objects, func(obj *pipeline.Object) bool { return !faults.isValid(obj) })
			err = errors.Join(err, faults.err())
		}
		all = all.Add(parsed)
		errs = append(errs, err)
	}
	// Config documents apply in the order of their files, whoever parsed them.
	slices.SortStableFunc(all.Objects, func(a, b *pipeline.Object) int { return position[a.Source().File] - position[b.Source().File] })
	return all, errors.Join(errs...)
}

// needsOtherFlag recognises a chart or a kustomization, whose files would give a screenful of errors.
func needsOtherFlag(files []pipeline.File) error {
	for _, file := range files {
		switch base := filepath.Base(file.Name); {
		case base == "Chart.yaml" && !bytes.Contains(file.Data, []byte("\nkind:")) && !bytes.HasPrefix(file.Data, []byte("kind:")):
			return fmt.Errorf("%s: this is a Helm chart; deploy it with --chart %s", file.Name, filepath.Dir(file.Name))
		case strings.HasSuffix(base, ".tgz"):
			return fmt.Errorf("%s: this is an archive; if it is a Helm chart, deploy it with --chart", file.Name)
		case strings.HasPrefix(base, "kustomization.y") && !bytes.Contains(file.Data, []byte("toolkit.fluxcd.io/")) && !bytes.Contains(file.Data, []byte("\nmetadata:")):
			return fmt.Errorf("%s: this is a kustomization; deploy it with -k %s, or pass the output of \"kubectl kustomize\" to \"-f -\"", file.Name, filepath.Dir(file.Name))
		}
	}
	return nil
}

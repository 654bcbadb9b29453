// Package helm is the parse stage behind --chart. It links Helm's loader, values and template engine, and runs
// them in a child process. It installs nothing: the objects and hooks go down the pipeline like any others.
package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"davit.dev/davit/builtin/internal/child"
	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// DefaultTimeout is how long a chart's templates may take, unless [Chart.Timeout] says.
const DefaultTimeout = 15 * time.Second

// Chart is a chart with its values.
type Chart struct {
	// Ref is a folder, an archive, an address or, with Repo, a name. Version may be a range.
	Ref, Repo, Version string
	// Values are files, and the rest the arguments of Helm's flags of those names.
	Values, SetJSON, Set, SetString, SetFile, SetLiteral []string
	// Regenerate makes random values and certificates anew.
	Regenerate bool
	// SOPS is as in [manifest.Parser].
	SOPS    bool
	Timeout time.Duration
}

// Release is what templates know of the app and its cluster.
type Release struct {
	Name, Namespace string
	IsUpgrade       bool
	// Revision is the number that a changed deploy would have.
	Revision int
	// KubeVersion and APIVersions are empty without a cluster.
	KubeVersion string
	APIVersions []string
}

// Parser renders one chart. Its results besides the objects are set by Parse.
type Parser struct {
	Chart
	Stdin io.Reader
	// Release is called once the chart is loaded, and Stored only if it generates values. Stored returns Generated of the last deploy.
	Release func() (Release, pipeline.Cluster, error)
	Stored  func() ([]byte, error)
	// Superseded, if set, is called last, and returns the values of a Helm release that the chart takes over.
	Superseded func() map[string]any

	AppVersion, Notes string
	// Generated is what the random, certificate and clock functions returned, as JSON, or nil.
	Generated []byte
	// Notices tell which of those values are made anew.
	Notices []string
}

// Stage implements [pipeline.Stage].
func (*Parser) Stage() pipeline.Origin {
	return pipeline.Origin{Kind: pipeline.FromBuiltin, Name: "helm"}
}

// Parse implements [pipeline.Parser]. It takes no inputs.
func (p *Parser) Parse(ctx context.Context, env *pipeline.Env, _ []pipeline.File) (parsed pipeline.Parsed, err error) {
	given, err := p.readValues(ctx)
	if err != nil {
		return parsed, err
	}
	path, err := locate(ctx, p.Chart)
	if err != nil {
		return parsed, fmt.Errorf("chart %s: %w", shown(p.Ref), err)
	}
	var cluster pipeline.Cluster
	timeout := cmp.Or(p.Timeout, DefaultTimeout)
	out, _, err := job.Run(ctx, timeout, request{path, p.Chart, given.files}, func(q question) (a answer, err error) {
		switch {
		case q.Lookup != nil:
			a.Object, a.Refusal = lookUp(ctx, cluster, *q.Lookup)
		case q.Stored:
			a.Stored, err = p.Stored()
		default:
			a.Release, cluster, err = p.Release()
			a.HasCluster = cluster != nil
		}
		return a, err
	})
	if errors.Is(err, child.ErrTimeout) {
		err = fmt.Errorf("its templates did not finish within %s; if none of them loops, raise --chart-timeout", timeout)
	}
	if errors.Is(err, child.ErrMemory) {
		err = fmt.Errorf("%w; look for a template that repeats or includes without end", err)
	}
	if err != nil {
		return parsed, fmt.Errorf("chart %s: %w", shown(p.Ref), err)
	}
	p.AppVersion, p.Notes, p.Generated, p.Notices = out.AppVersion, out.Notes, out.Generated, out.Notices
	for _, typo := range out.Typos {
		env.Report(given.finding(typo))
	}
	if p.Superseded != nil {
		warnOfDropped(env, p.Superseded(), out.Given)
	}
	parsed, err = p.objects(ctx, env, path, out)
	parsed.Secrets = append(given.secrets(), out.Secrets...)
	return parsed, err
}

func (p *Parser) objects(ctx context.Context, env *pipeline.Env, path string, out rendered) (pipeline.Parsed, error) {
	info, err := os.Stat(path)
	inFolder := err == nil && info.IsDir()
	parse := func(files []file) (pipeline.Parsed, error) {
		var inputs []pipeline.File
		for _, f := range files {
			if _, inner, _ := strings.Cut(f.Name, "/"); inFolder {
				f.Name = filepath.Join(path, inner)
			}
			inputs = append(inputs, pipeline.File{Name: f.Name, Data: []byte(f.Text)})
		}
		return manifest.Parser{LastKeyWins: true}.Parse(ctx, env, inputs)
	}
	crds, crdErr := parse(out.CRDs)
	for i, crd := range crds.Objects {
		if env.Operation != "render" {
			crds.Objects[i] = pipeline.NewObject(crd.With(marks.Annotation(marks.ChartCRD), "").Tree(), crd.Source())
		}
	}
	parsed, err := parse(out.Templates)
	if err != nil {
		err = fmt.Errorf("%w\nLines count in what the template printed", err)
	}
	if len(parsed.Objects) == 0 {
		parsed.Unread = []pipeline.Unread{{Name: "chart " + shown(p.Ref), Reason: "gave no object"}}
	}
	return crds.Add(parsed), errors.Join(crdErr, err)
}

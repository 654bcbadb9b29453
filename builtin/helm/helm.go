// Package helm is the parse stage behind --chart. It links Helm's loader, values and template engine, and runs
// the templates in a child process. It installs nothing: the objects and hooks go down the pipeline like any others.
package helm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"davit.dev/davit/builtin/helm/internal/generated"
	"davit.dev/davit/internal/redact"
	"davit.dev/davit/pipeline"
)

// DefaultTimeout is how long a chart's templates may take, unless [Chart.Timeout] says.
const DefaultTimeout = 15 * time.Second

// Parser renders one chart. It learns of the app and the cluster through [pipeline.Env.Site] alone.
type Parser struct {
	Chart
	Stdin io.Reader
	// Charts may be shared by the apps of a run, or be nil.
	Charts *Loader
	// ReleaseName is [NAMESPACE/]NAME. Without it, the release has the app's name.
	ReleaseName string
	// Namespace is the release's, unless that name has one.
	Namespace string
	// KubeVersion replaces Helm's default version and APIVersions add to its APIs, if there is no cluster.
	KubeVersion string
	APIVersions []string
}

// Stage implements [pipeline.Stage].
func (*Parser) Stage() pipeline.Origin { return origin }

var origin = pipeline.Origin{Kind: pipeline.FromBuiltin, Name: "helm"}

// Prestart starts the process that renders charts, for a caller who must wait for something else before Parse.
func Prestart(ctx context.Context) { job.Prestart(ctx) }

// Parse implements [pipeline.Parser]. It takes no inputs.
func (p *Parser) Parse(ctx context.Context, env *pipeline.Env, _ []pipeline.File) (pipeline.Parsed, error) {
	regenerate, err := parseRegenerate(p.Regenerate)
	if err != nil {
		return pipeline.Parsed{}, err
	}
	in, err := p.load(ctx, env)
	if err != nil {
		return pipeline.Parsed{}, err
	}
	parsed := pipeline.Parsed{Secrets: in.Secrets, Templates: in.Bundle.templateTexts(), AppVersion: in.Bundle.AppVersion}
	app, err := p.survey(ctx, env)
	if err == nil && p.ResetValues {
		app.warnOfReset(env, in)
	} else if err == nil {
		err = app.checkValues(ctx, in)
	}
	if err != nil {
		return parsed, err
	}
	d := &deploy{Parser: p, in: in, app: app, regenerate: regenerate, now: cmp.Or(env.Now, time.Now())}
	out, err := d.settle(ctx)
	parsed.Secrets = append(parsed.Secrets[:len(parsed.Secrets):len(parsed.Secrets)], out.Secrets...)
	if err == nil {
		err = errors.Join(regenerate.check(out.Regenerated), app.checkWritten(ctx, out))
	}
	if err == nil {
		err = in.check(env, out.Objects, d.renderOther(ctx, out))
	}
	if err != nil {
		return parsed, err
	}
	return d.complete(ctx, env, parsed, out)
}

// complete adds a render to what Parse returns.
func (d *deploy) complete(ctx context.Context, env *pipeline.Env, parsed pipeline.Parsed, out settled) (pipeline.Parsed, error) {
	for _, finding := range out.findings {
		env.Report(finding)
	}
	for _, overwrite := range out.Overwritten {
		env.Report(d.refusal(overwrite))
	}
	for _, displaced := range out.Displaced {
		env.Report(displacement(displaced))
	}
	crds, err := d.crds(ctx, env, out.CRDs)
	parsed.Objects = d.app.place(out.Objects)
	parsed = crds.Add(parsed)
	if len(out.Objects) == 0 {
		parsed.Unread = append(parsed.Unread, pipeline.Unread{Name: "chart " + redact.Address(d.Ref), Reason: "gave no object"})
	}
	for _, name := range d.in.EmptyFiles {
		if !d.ResetValues {
			parsed.Unread = append(parsed.Unread, pipeline.Unread{Name: name, Reason: "is empty"})
		}
	}
	parsed.Notes = out.Notes
	parsed.NeededPlugins = out.NeededPlugins
	parsed.Notices = append(parsed.Notices, d.notices(out)...)
	state, stateErr := d.state(out)
	parsed.State = state
	if release := d.app.release; release != nil {
		parsed.Predecessor = release.predecessor()
		// A rollback to the release can then be followed by a deploy that changes nothing.
		if d.app.isReleased(d.in) && len(out.Notices)+len(out.Regenerated) == 0 && len(release.failed) == 0 {
			parsed.Predecessor.State = state
		}
	}
	return parsed, errors.Join(err, stateErr)
}

func (d *deploy) state(out settled) (state pipeline.SourceState, err error) {
	state = pipeline.SourceState{Chart: out.chart, Irreplaceable: out.Irreplaceable, Fresh: out.Unchecked}
	if len(d.in.Values) > 0 {
		state.Chart.HasValues = true
		if state.Values, err = json.Marshal(d.in.Values); err != nil {
			return state, fmt.Errorf("store the values: %w", err)
		}
	}
	if !out.memory.IsZero() || len(out.memory.Missed.Lookups) > 0 {
		state.Chart.HasGenerated = true
		state.Generated, err = json.Marshal(out.memory)
	}
	return state, err
}

func (d *deploy) notices(out settled) []string {
	notices := out.Notices
	if len(out.Regenerated) > 0 {
		notices = append(notices, "The generated values of "+listOf(out.Regenerated)+" are made anew, as --regenerate asks.")
	}
	if d.app.release != nil && len(out.Helm3Deleted) > 0 {
		notices = append(notices, "The chart is rendered as Helm 3 did, "+
			"where a null in a chart's values deletes its subchart's default: "+listOf(out.Helm3Deleted)+".")
	}
	return notices
}

// refusal is the finding for a live value that the render would lose.
func (d *deploy) refusal(o generated.Overwrite) pipeline.Finding {
	id := o.Object.ID()
	cause := "the chart would overwrite " + o.Path.String() + " with a newly generated value, " +
		"as the live one cannot be carried over"
	if o.Misprinted {
		cause = "the chart's template cannot print the live value of " + o.Path.String() + " as it is"
	}
	safeWay := "give the chart that value, or change one thing at a time"
	if d.app.release != nil && !d.app.isReleased(d.in) {
		safeWay = "take the release over with its own chart and values first"
	}
	return o.Object.Finding(pipeline.Error, nil, fmt.Sprintf(
		"%s: %s; or pass --regenerate=%s/%s, which erases all the generated values in it", cause, safeWay, id.Kind, id.Name))
}

// displacement is the finding for a password that a rename would change.
func displacement(d generated.Displacement) pipeline.Finding {
	id := d.New.Object.ID()
	return d.New.Object.Finding(pipeline.Error, nil, fmt.Sprintf(
		"%s would lose the password in %s %s, and get a newly generated one in %s: if that is a rename, give the chart the old value, "+
			"or copy it to the new place first; or pass --regenerate=%s/%s, which drops it and erases all the generated values there",
		d.User, d.Old.Object.ID(), d.Old.Path, d.New.Path, id.Kind, id.Name))
}

func (b *bundle) templateTexts() (texts []string) {
	for _, c := range b.all() {
		for _, t := range c.Templates {
			texts = append(texts, string(t.Data))
		}
	}
	return texts
}

package operation

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"davit.dev/davit/builtin"
	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/engine"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/pipeline"
)

// Render reads sources and runs the transforms and the plugins' checks, with no cluster.
type Render struct {
	Sources  Sources
	Plugins  Plugins
	Settings engine.Settings
	// App is what the plugins are told.
	App    pipeline.App
	Strict bool
	// IgnoreWarnings are the codes of the warnings that pass.
	IgnoreWarnings []string
	// Placement is as in a deploy, but only the checks see its effect. Its default is the app's namespace.
	Placement engine.Placement
	// CRDs are those of the apps that this one needs.
	CRDs []*pipeline.Object
	// Trace, if set, is told what each parse plugin has made, and each transform has changed.
	Trace func(stage pipeline.Origin, changes []*pipeline.Change)
}

// Run returns the manifests, with their real values.
func (r Render) Run(ctx context.Context, env Env) ([]*pipeline.Object, error) {
	prepared, err := Deploy{Sources: r.Sources, Plugins: r.Plugins, Request: engine.Deploy{
		Target: engine.Target{App: r.App.Name, Namespace: r.App.Namespace, RecordNamespace: r.App.Namespace}, Version: r.App.Version,
		Settings: r.Settings,
	}}.prepare(ctx, env, r.CRDs)
	if err != nil {
		return nil, err
	}
	defer prepared.Close()
	request := prepared.Request
	env.Secrets.LearnObjects(request.Objects...)
	r.App.Version = request.Version
	var mu sync.Mutex
	findings := request.Findings
	stageEnv := &pipeline.Env{App: r.App, Operation: "render", Namespace: r.App.Namespace, Now: time.Now()}
	stageEnv.OnFinding = func(finding pipeline.Finding) {
		mu.Lock()
		defer mu.Unlock()
		findings = append(findings, finding)
	}
	objects, err := r.transform(ctx, env, request, stageEnv)
	if plugins := prepared.job.reader.plugins; err == nil && len(plugins.Pipeline.Check) > 0 {
		err = plugins.CheckAsCreates(ctx, stageEnv, r.placed(objects))
	}

	refusing, passing := warning.Policy{Strict: r.Strict, Ignored: r.IgnoreWarnings}.Sort(findings)
	for _, finding := range passing {
		env.Warn(finding)
	}
	failures := []error{err}
	for _, finding := range refusing {
		failures = append(failures, finding)
	}
	return objects, errors.Join(failures...)
}

// placed returns the objects in the namespaces where a deploy's checks would see them, if the app's is known.
func (r Render) placed(objects []*pipeline.Object) []*pipeline.Object {
	crds := slices.DeleteFunc(slices.Concat(objects, r.CRDs), func(obj *pipeline.Object) bool { return !kinds.IsCRD(obj.ID()) })
	r.Placement.Default = r.App.Namespace
	objects = slices.Clone(objects)
	for i, obj := range objects {
		if moved, err := r.Placement.Place(obj); err == nil && moved.ID().Namespace != "" && kinds.SeemsNamespaced(obj.ID(), crds) {
			objects[i] = moved
		}
	}
	return objects
}

func (r Render) transform(ctx context.Context, env Env, request engine.Deploy, stageEnv *pipeline.Env) ([]*pipeline.Object, error) {
	objects := request.Objects
	for _, parser := range request.Pipeline.Parse {
		r.trace(env, parser.Stage(), nil, slices.DeleteFunc(slices.Clone(objects), func(obj *pipeline.Object) bool { return !parser.Matches(obj.Source().File) }))
	}
	for _, stage := range request.Pipeline.Transform {
		next, err := pipeline.Pipeline{Transform: []pipeline.Transformer{stage}}.Render(ctx, stageEnv, objects)
		if err != nil {
			return nil, err
		}
		r.trace(env, stage.Stage(), objects, next)
		objects = next
	}
	return objects, nil
}

func (r Render) trace(env Env, stage pipeline.Origin, before, after []*pipeline.Object) {
	if r.Trace == nil {
		return
	}
	changes, _ := contentChanges(&engine.RevisionContent{Manifests: before}, &engine.RevisionContent{Manifests: after})
	if env.Secrets.Learn(changes...); len(changes) > 0 || stage.Kind == pipeline.FromPlugin {
		r.Trace(stage, changes)
	}
}

// CompareFiles returns the changes that lead from one set of manifests to another, with no cluster.
func CompareFiles(ctx context.Context, env Env, oldFiles, newFiles []string) (*engine.Plan, error) {
	wanted, newWarnings, newErr := manifest.Read(ctx, env.Stdin, newFiles...)
	old, oldWarnings, oldErr := manifest.Read(ctx, env.Stdin, oldFiles...)
	if err := errors.Join(newErr, oldErr); err != nil {
		return nil, err
	}
	// The masks of both sides count: a value that one hides is hidden in the other.
	rules, _, _, err := builtin.Load(slices.Concat(old, wanted))
	if err != nil {
		return nil, err
	}
	stages, err := rules.Pipeline(builtin.Options{Offline: true})
	if err := errors.Join(err, env.Secrets.AddRules(rules.Documents()...)); err != nil {
		return nil, err
	}
	nameless := func(obj *pipeline.Object) bool { return obj.ID().Name == "" } // a Config
	wanted, old = slices.DeleteFunc(wanted, nameless), slices.DeleteFunc(old, nameless)
	plan, err := stages.Compare(ctx, &pipeline.Env{Live: ByID(old), Now: time.Now()}, pipeline.Input{Objects: wanted, Prunable: old})
	if err != nil {
		return nil, err
	}
	for _, change := range plan.Changes {
		change.Wait = pipeline.WaitNone
	}
	env.Secrets.Learn(plan.Changes...)
	return &engine.Plan{Plan: plan, Findings: slices.Concat(oldWarnings, newWarnings)}, nil
}

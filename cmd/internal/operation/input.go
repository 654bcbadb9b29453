package operation

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"davit.dev/davit/builtin"
	"davit.dev/davit/builtin/helm"
	"davit.dev/davit/builtin/kustomize"
	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/cmd/internal/operation/chain"
	"davit.dev/davit/engine"
	"davit.dev/davit/internal/redact"
	"davit.dev/davit/pipeline"
)

// input is what sources gave, with the Config documents taken out.
type input struct {
	pipeline.Parsed
	rules    *builtin.Rules
	findings []pipeline.Finding
}

// sourceReader is the one place where an app's sources become objects.
type sourceReader struct {
	Sources
	env Env
	// loadPlugins is called once the sources that need no plugin are at hand, with about how many objects they have.
	loadPlugins func(objects int) (*chain.Chain, error)
	plugins     *chain.Chain
	// namespace is the deploy's, before any mapping. takesOver is set if the user names a Helm release.
	namespace string
	takesOver bool
	// files are read once, since a pipe cannot be read again. A chart is rendered for the app as it is each time.
	files *parseResult
}

type parseResult struct {
	pipeline.Parsed
	findings []pipeline.Finding
	err      error
}

func (r parseResult) add(more parseResult) parseResult {
	return parseResult{r.Add(more.Parsed), slices.Concat(r.findings, more.findings), errors.Join(r.err, more.err)}
}

// read returns the app's objects and rules. chosen waits for the app's settings.
func (r *sourceReader) read(ctx context.Context, stageEnv pipeline.Env, chosen func() (engine.Settings, error)) (in input, err error) {
	var all parseResult
	if r.Chart.Ref != "" {
		helm.Prestart(ctx)
	}
	if r.Chart.Ref != "" || r.takesOver {
		settings, err := chosen()
		if err != nil {
			return in, err
		}
		all = r.readRelease(ctx, stageEnv, settings.ReleaseName, r.namespace)
	}
	if r.files == nil {
		built := parse(ctx, stageEnv, kustomize.Parser{SOPS: r.SOPS, LoadRestrictor: r.LoadRestrictor}, r.Kustomizations...)
		files := manifest.FetchFiles(ctx, r.env.Stdin, r.Files...)
		if r.plugins, err = r.loadPlugins(len(all.Objects) + len(built.Objects) + files.RoughCount()); err != nil {
			return in, err
		}
		r.files = new(built.add(r.parseFiles(ctx, stageEnv, files)))
	}
	all = all.add(*r.files)
	all.Secrets = slices.Concat(all.Secrets, r.Outside.Files)
	secrets := r.env.Secrets
	secrets.LearnValues(all.Secrets...)
	secrets.LearnTemplates(all.Templates...)
	secrets.LearnObjects(all.Objects...)
	objects, conflicts := manifest.Distinct(all.Objects)
	if err := errors.Join(all.err, conflicts); err != nil {
		return in, err
	}
	if masks := redact.ValueRules(all.Parsed, r.Outside.Values...); masks != nil {
		objects = append(objects, masks)
	}
	in.Parsed = all.Parsed
	var warnings []pipeline.Finding
	if in.rules, in.Objects, warnings, err = builtin.Load(objects); err != nil {
		return in, err
	}
	in.findings = append(all.findings, warnings...)
	return in, secrets.AddRules(in.rules.Documents()...)
}

func (r *sourceReader) parseFiles(ctx context.Context, stageEnv pipeline.Env, files manifest.Files) parseResult {
	files.Parsers, files.Default = r.plugins.Pipeline.Parse, manifest.Parser{SOPS: r.SOPS}
	if stageEnv.Site != nil && len(files.Parsers) > 0 { // Plain files need not wait for the cluster.
		status, err := stageEnv.Site.Status(ctx)
		if err != nil {
			return parseResult{err: err}
		}
		stageEnv.Cluster = status.Cluster
		stageEnv.Operation = "install"
		if status.Installed {
			stageEnv.Operation = "upgrade"
		}
	}
	parsed := parse(ctx, stageEnv, files)
	if r.Chart.Ref != "" && parsed.err != nil && strings.Contains(parsed.err.Error(), "lacks apiVersion and kind") {
		parsed.err = errors.Join(parsed.err, errors.New("-f names manifests; give the chart's values with --values"))
	}
	return parsed
}

func parse(ctx context.Context, stageEnv pipeline.Env, parser pipeline.Parser, names ...string) (result parseResult) {
	var mu sync.Mutex
	stageEnv.OnFinding = func(finding pipeline.Finding) {
		mu.Lock()
		defer mu.Unlock()
		result.findings = append(result.findings, finding)
	}
	inputs := make([]pipeline.File, len(names))
	for i, name := range names {
		inputs[i].Name = name
	}
	result.Parsed, result.err = pipeline.Parse(ctx, &stageEnv, parser, inputs...)
	return result
}

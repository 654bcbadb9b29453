package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"davit.dev/davit/builtin"
	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/cmd/internal/plugincmd"
	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

var errNoFiles = errors.New("Expected at least one --file (-f) specified with a file or directory path")

// input is what -f names, parsed.
type input struct {
	rules     *builtin.Rules
	manifests []*pipeline.Object
	warnings  []pipeline.Finding
}

func (s *session) readInput(ctx context.Context, files []string) (input, error) {
	if len(files) == 0 {
		return input{}, errNoFiles
	}
	objects, parsing, err := manifest.Read(ctx, s.stdin, files...)
	if err != nil {
		return input{}, err
	}
	rules, manifests, loading, err := builtin.Load(objects)
	return input{rules, manifests, slices.Concat(parsing, loading)}, err
}

// buildPipeline returns the built-in stages followed by the plugins'.
func (s *session) buildPipeline(ctx context.Context, rules *builtin.Rules, options builtin.Options, plugins *plugincmd.Flags) (pipeline.Pipeline, *plugincmd.Chain, error) {
	stages, err := rules.Pipeline(options)
	if err != nil {
		return stages, nil, err
	}
	chain, err := s.loadPlugins(ctx, plugins)
	if err != nil {
		return stages, nil, err
	}
	return stages.Then(chain.Pipeline), chain, nil
}

// loadPlugins loads them once, however many apps the run deploys.
func (s *session) loadPlugins(ctx context.Context, flags *plugincmd.Flags) (*plugincmd.Chain, error) {
	if s.plugins == nil {
		chain, err := flags.Load(ctx, s.log)
		if err != nil {
			return nil, err
		}
		s.plugins = chain
		s.atExit(func() error {
			chain.Close()
			return nil
		})
	}
	return s.plugins, nil
}

// deployment is a deploy that is ready to be planned.
type deployment struct {
	request engine.Deploy
	rules   *builtin.Rules
	options builtin.Options
	chain   *plugincmd.Chain
}

// prepareDeploy reads the files and turns the flags into the engine's request.
// It does not touch the cluster.
func (s *session) prepareDeploy(ctx context.Context, f *deployFlags) (*deployment, error) {
	if err := f.app.resolve(s); err != nil {
		return nil, err
	}
	request := engine.Deploy{
		Target:            f.discovery.scope(f.app.target()),
		IntoNamespace:     f.intoNamespace,
		Patch:             f.patch,
		AllowEmpty:        f.allowEmpty,
		SkipLookup:        !f.lookUp,
		LookupConcurrency: f.lookupConcurrency,
		TakeOver:          f.takeOver,
		TakeOverApps:      f.takeOverApps,
		AllKinds:          f.allKinds,
		Concurrency:       f.apply.concurrency,
		Strict:            f.strict,
	}
	request.PreviousApp = f.previousApp
	if mistake := f.diff.unknownOp(); mistake != nil && f.strict {
		return nil, mistake
	}
	var badSelection, badLabels, badMapping error
	request.Selection, badSelection = s.selection(&f.filter, &f.diff, &f.apply)
	request.Labels, badLabels = pairs("--labels", f.labels)
	request.MapNamespaces, badMapping = pairs("--map-ns", f.mapNamespaces)
	for from, to := range request.MapNamespaces {
		if to == "" {
			badMapping = fmt.Errorf("Expected --map-ns to name a namespace after '%s='", from)
		}
	}
	if err := errors.Join(badSelection, badLabels, badMapping, f.apply.check()); err != nil {
		return nil, err
	}

	in, err := s.readInput(ctx, f.files.files)
	if err != nil {
		return nil, err
	}
	s.useMasks(in.rules, f.diff.mask)
	version, annotation := in.rules.AppVersion()
	request.Version = cmp.Or(f.version, version)
	request.Objects, request.Rules, request.Findings = in.manifests, in.rules.Documents(), in.warnings

	if f.diff.only() && f.stages.preflight != nil {
		// A diff runs no preflight check, but should not pass what the deploy would refuse.
		if _, err := in.rules.Pipeline(builtin.Options{Preflight: f.stages.preflight}); err != nil {
			return nil, err
		}
	}
	options := s.stageOptions(&f.stages, &f.diff, &f.apply, &f.discovery)
	if s.kapp() && !f.strict {
		options.HideServerWarnings = true // kapp has them only with the write
	}
	options.AppVersionAnnotation = cmp.Or(options.AppVersionAnnotation, annotation)
	stages, chain, err := s.buildPipeline(ctx, in.rules, options, &f.plugins)
	if err != nil {
		return nil, err
	}
	request.Pipeline, request.Plugins, request.Settings = stages, enginePlugins(chain), settingsOf(options)
	request.DeleteContents, request.RevisionAllSecrets = f.deleteContents, f.allSecrets
	return &deployment{request: request, rules: in.rules, options: options, chain: chain}, nil
}

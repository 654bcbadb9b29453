package builtin

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"davit.dev/davit/builtin/internal/config"
	"davit.dev/davit/builtin/internal/diff"
	"davit.dev/davit/builtin/internal/keep"
	"davit.dev/davit/builtin/internal/labels"
	"davit.dev/davit/builtin/internal/misspelt"
	"davit.dev/davit/builtin/internal/order"
	"davit.dev/davit/builtin/internal/preflight"
	"davit.dev/davit/builtin/internal/ready"
	"davit.dev/davit/builtin/internal/rebase"
	"davit.dev/davit/builtin/internal/refs"
	"davit.dev/davit/builtin/internal/version"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// Options tune the built-in stages. The zero value is davit's default behaviour.
type Options struct {
	// AppVersionAnnotation, if set, stamps the app's version on every object.
	AppVersionAnnotation string
	// DefaultUpdateStrategy is for objects without an update-strategy annotation.
	DefaultUpdateStrategy pipeline.Strategy
	// SkipDefaultLabelScoping leaves out the scoping rules marked isDefault.
	SkipDefaultLabelScoping bool
	// SkipPodLabels puts no label of ours into pod templates or selectors. Those that are there stay.
	SkipPodLabels bool
	// RevertForeignFields keeps, where a manifest is silent, only what Kubernetes itself has set.
	RevertForeignFields bool
	// SkipSyncWaves ignores Argo CD's annotation sync-wave.
	SkipSyncWaves bool
	// NoDryRuns compares every object without the server.
	NoDryRuns bool
	// KeepGoing makes a warning of a write that the server refuses, so that the apply can do the others.
	KeepGoing bool
	// SkipValidation does not dry-run creates.
	SkipValidation bool
	// DryRunEverything asks the server even about objects that look unchanged.
	DryRunEverything bool
	// Offline compares manifests with other manifests, given as Env.Live, as they
	// are: without labels, versions, rebasing or a server.
	Offline bool
	// HideServerWarnings drops the warnings of dry-runs, except for unknown fields.
	HideServerWarnings bool
	// PruneFirst deletes what left the manifests before the upserts, not after.
	PruneFirst bool
	// SkipCustomResourceWaits takes custom resources without a wait rule as ready.
	SkipCustomResourceWaits bool
	// IgnoreFailingAPIServices takes an unavailable APIService as ready.
	IgnoreFailingAPIServices bool
	// Preflight names the preflight checks to run. Nil means those in the Config.
	Preflight []string
}

// Pipeline returns the built-in stages. Some have state, so use it for one run.
func (r *Rules) Pipeline(options Options) (pipeline.Pipeline, error) {
	if err := options.validate(); err != nil {
		return pipeline.Pipeline{}, err
	}
	differ := &diff.Stage{
		Ignored:               exclusions(r.config.LastAppliedExclusions),
		Unsent:                exclusions(r.config.ExistingExclusions),
		HeldBack:              order.HeldBack(r.config),
		VersionAnnotation:     options.AppVersionAnnotation,
		DefaultUpdateStrategy: options.DefaultUpdateStrategy,
		SkipValidation:        options.SkipValidation,
		DryRunEverything:      options.DryRunEverything,
		HideServerWarnings:    options.HideServerWarnings,
		PruneFirst:            options.PruneFirst,
		NoDryRuns:             options.NoDryRuns,
		KeepGoing:             options.KeepGoing,
	}
	if options.Offline {
		return pipeline.Pipeline{Diff: differ}, nil
	}
	checks, err := preflight.Stages(r.config, options.Preflight)
	if err != nil {
		return pipeline.Pipeline{}, err
	}
	return pipeline.Pipeline{
		Prepare: []pipeline.Transformer{version.Renewal{}, labels.New(r.config, options.SkipDefaultLabelScoping, options.SkipPodLabels)},
		Refs:    []pipeline.RefFinder{refs.New(r.config)},
		Version: version.Stage{},
		// The user's rules come last, so that they can remove what would be kept.
		Rebase:    slices.Concat(rebase.Defaults(r.config), keep.Stages(r.config, options.RevertForeignFields), rebase.User(r.config)),
		Diff:      differ,
		Preflight: checks,
		Check:     []pipeline.Checker{r.config.UnusedRules(), misspelt.Annotations{}, ready.Annotations()},
		Order:     order.Stages(r.config, options.PruneFirst, !options.SkipSyncWaves),
		Gate:      []pipeline.Gate{ready.TerminatingPods()},
		Ready: []pipeline.ReadyJudge{ready.New(r.config, ready.Options{
			SkipCustomResources:      options.SkipCustomResourceWaits,
			IgnoreFailingAPIServices: options.IgnoreFailingAPIServices,
		})},
	}, nil
}

func (o Options) validate() error {
	if strategy := string(o.DefaultUpdateStrategy); strategy != "" && !slices.Contains(diff.UpdateStrategies, strategy) {
		return fmt.Errorf("unknown default update strategy %q: use one of %s", strategy, strings.Join(diff.UpdateStrategies, ", "))
	}
	key := o.AppVersionAnnotation
	if problems := validation.IsQualifiedName(key); key != "" && len(problems) > 0 {
		return fmt.Errorf("the app version annotation %q is not a valid key: %s", key, problems[0])
	}
	if strings.HasPrefix(key, marks.KappPrefix) || strings.HasPrefix(key, marks.Prefix) {
		return fmt.Errorf("the app version annotation %q has a reserved prefix: use a key of your own, such as example.com/version", key)
	}
	return nil
}

func exclusions(rules []config.PathRule) []diff.Exclusion {
	all := make([]diff.Exclusion, len(rules))
	for i, rule := range rules {
		all[i] = diff.Exclusion{Origin: rule.Origin, Matchers: rule.Matchers, Path: rule.Path}
	}
	return all
}

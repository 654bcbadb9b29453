package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/builtin"
	"davit.dev/davit/pipeline"
)

// stageFlags shape the built-in stages.
type stageFlags struct {
	validate, pruneFirst, defaultScoping   bool
	serverDryRun, revertForeign, labelPods bool
	labelPodsFlag                          *pflag.Flag
	preflight                              []string
	versionAnnotation                      string
}

func (f *stageFlags) register(cmd *cobra.Command) {
	addFlags(cmd, "Check", func(set *pflag.FlagSet) {
		set.BoolVar(&f.validate, "validate", true, "Have the server check new objects before anything is written")
		set.BoolVar(&f.serverDryRun, "server-dry-run", true, "Ask the server what each write would do; false compares locally, and is approximate")
		set.BoolVar(&f.revertForeign, "revert-foreign-fields", false, "Remove the fields that operators and admission have added, like hand edits")
		set.StringSliceVar(&f.preflight, "preflight", nil, "Run these `checks`, in place of the Config's: PermissionValidation, CRDUpgradeSafety")
	})
	addFlags(cmd, "App", func(set *pflag.FlagSet) {
		set.StringVar(&f.versionAnnotation, "app-version-annotation", "", "Stamp the app's version on every object, under this annotation `key`")
		set.BoolVar(&f.labelPods, "label-pods", true, "Add the app's label to pod templates and selectors; false with --chart and -k")
		f.labelPodsFlag = set.Lookup("label-pods")
		set.BoolVar(&f.defaultScoping, "default-label-scoping-rules", true, "Add the app's label to the selectors of Services and workloads")
	})
	addFlags(cmd, "Apply", func(set *pflag.FlagSet) {
		set.BoolVar(&f.pruneFirst, "prune-first", false, "Delete what left the manifests first, not once the rest is ready")
	})
}

// options gathers the flags that shape the built-in stages.
func (f *stageFlags) options(e *env, run *runFlags) builtin.Options {
	return builtin.Options{
		AppVersionAnnotation:     f.versionAnnotation,
		DefaultUpdateStrategy:    pipeline.Strategy(run.apply.defaultUpdateStrategy),
		SkipDefaultLabelScoping:  !f.defaultScoping,
		SkipPodLabels:            !f.labelPods,
		RevertForeignFields:      f.revertForeign,
		NoDryRuns:                !f.serverDryRun,
		KeepGoing:                !run.apply.exitEarlyOnApplyError,
		SkipSyncWaves:            run.guards.Hooks == "plain",
		SkipValidation:           !f.validate,
		DryRunEverything:         !run.diff.againstLastApplied,
		HideServerWarnings:       !e.global.cluster.warnings,
		PruneFirst:               f.pruneFirst,
		SkipCustomResourceWaits:  !run.apply.waitCustomResources,
		IgnoreFailingAPIServices: run.app.ignoreFailingAPIs,
		Preflight:                f.preflight,
	}
}

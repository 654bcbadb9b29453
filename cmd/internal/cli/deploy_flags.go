package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/builtin"
	"davit.dev/davit/cmd/internal/plugincmd"
	"davit.dev/davit/pipeline"
)

// deployFlags are the flags of deploy, and of the commands that plan one.
type deployFlags struct {
	app       appFlags
	files     fileFlags
	diff      diffFlags
	apply     applyFlags
	filter    filterFlags
	discovery discoveryFlags
	stages    stageFlags
	plugins   plugincmd.Flags
	allow     allowFlags
	record    recordFlags
	logs      deployLogFlags

	previousApp       string
	version           string
	labels            []string
	patch, strict     bool
	intoNamespace     string
	mapNamespaces     []string
	lookUp            bool
	lookupConcurrency int

	allowEmpty, allKinds, takeOver bool
	takeOverApps                   []string
	deleteContents                 bool

	rollbackOnFailure, withoutPlugins, allSecrets bool
}

// register adds all of deploy's flags.
func (f *deployFlags) register(cmd *cobra.Command) {
	f.registerPlanning(cmd)
	f.registerApplying(cmd)
}

// registerPlanning adds the flags that shape a plan and how it is shown.
func (f *deployFlags) registerPlanning(cmd *cobra.Command) {
	f.app.register(cmd)
	addPreviousAppFlag(cmd, &f.previousApp)
	f.files.register(cmd)
	f.registerShared(cmd)
	f.discovery.register(cmd)
}

// registerShared adds the planning flags that hold for each app of a group too.
func (f *deployFlags) registerShared(cmd *cobra.Command) {
	f.apply.register(&cobra.Command{}) // the defaults, for a command that only plans
	addFlags(cmd, "App", func(set *pflag.FlagSet) {
		set.StringVar(&f.version, "app-version", "", "Record this `version` of the app, in place of the Config's")
		set.StringSliceVar(&f.labels, "labels", nil, "Put this `key=value` label on the app's record (repeats)")
	})
	addFlags(cmd, "Input", func(set *pflag.FlagSet) {
		set.BoolVarP(&f.patch, "patch", "p", false, "Add and update only; prune nothing")
		set.StringVar(&f.intoNamespace, "into-ns", "", "Put every namespaced manifest into this `namespace`")
		set.StringSliceVar(&f.mapNamespaces, "map-ns", nil, "Move manifests `from=to` another namespace; each namespace then needs one (repeats)")
	})
	f.diff.register(cmd)
	addStrictFlag(cmd, &f.strict)
	f.stages.register(cmd)
	f.allow.register(cmd)
	addFlags(cmd, "Check", func(set *pflag.FlagSet) {
		set.BoolVar(&f.lookUp, "existing-non-labeled-resources-check", true, "Look for objects that exist without the app's label, to adopt them or refuse")
		set.Var(atLeast(1, &f.lookupConcurrency, 100), "existing-non-labeled-resources-check-concurrency", "Look for this `number` of them at once")
	})
	addFlags(cmd, "Plugin", f.plugins.Register)
	f.filter.register(cmd)
	addFlags(cmd, dangerousFlagGroup, func(set *pflag.FlagSet) {
		set.BoolVar(&f.allowEmpty, "dangerous-allow-empty-list-of-resources", false, "Accept input with no manifests, and prune everything")
		set.BoolVar(&f.takeOver, "dangerous-override-ownership-of-existing-resources", false, "Take over objects from any other app")
		const apps = "Take over objects from these `apps` of the same namespace"
		set.StringSliceVar(&f.takeOverApps, "dangerous-ownership-override-allowed-apps", nil, apps)
		set.AddFlag(&pflag.Flag{Name: "ownership-override-allowed-apps", Value: set.Lookup("dangerous-ownership-override-allowed-apps").Value, Usage: apps, Hidden: true})
		set.BoolVar(&f.allKinds, "dangerous-disable-gk-scoping", false, "Look for objects to prune in every kind, not only those the app has used")
	})
	addDeleteContentsFlag(cmd, &f.deleteContents)
}

// registerApplying adds the flags that matter only once a plan is applied.
func (f *deployFlags) registerApplying(cmd *cobra.Command) {
	f.apply.register(cmd)
	f.record.register(cmd)
	f.logs.register(cmd)
	addFlags(cmd, "Apply", func(set *pflag.FlagSet) {
		set.BoolVar(&f.rollbackOnFailure, "rollback-on-failure", false, "If the deploy fails, go back to the last successful revision, deleting no claim, Namespace or CRD")
	})
	addWithoutPluginsFlag(cmd, &f.withoutPlugins)
	addAllSecretsFlag(cmd, &f.allSecrets)
}

func addPreviousAppFlag(cmd *cobra.Command, name *string) {
	addFlags(cmd, "App", func(set *pflag.FlagSet) {
		set.StringVar(name, "prev-app", "", "If the app does not exist, take the one of this `name` for it")
	})
}

func addStrictFlag(cmd *cobra.Command, strict *bool) {
	addFlags(cmd, "Check", func(set *pflag.FlagSet) {
		set.BoolVar(strict, "strict", false, "Make every warning an error, before anything is written")
	})
}

// stageFlags shape the built-in stages.
type stageFlags struct {
	validate, pruneFirst, defaultScoping bool
	preflight                            []string
	versionAnnotation                    string
}

func (f *stageFlags) register(cmd *cobra.Command) {
	addFlags(cmd, "Check", func(set *pflag.FlagSet) {
		set.BoolVar(&f.validate, "validate", true, "Have the server check new objects before anything is written")
		set.StringSliceVar(&f.preflight, "preflight", nil, "Run these `checks`, in place of the Config's: PermissionValidation, CRDUpgradeSafety")
	})
	addFlags(cmd, "App", func(set *pflag.FlagSet) {
		set.StringVar(&f.versionAnnotation, "app-version-annotation", "", "Stamp the app's version on every object, under this annotation `key`")
		set.BoolVar(&f.defaultScoping, "default-label-scoping-rules", true, "Add the app's label to the selectors of Services and workloads")
	})
	addFlags(cmd, "Apply", func(set *pflag.FlagSet) {
		set.BoolVar(&f.pruneFirst, "prune-first", false, "Delete what left the manifests first, not once the rest is ready")
	})
}

// stageOptions gathers the flags that shape the built-in stages.
func (s *session) stageOptions(stages *stageFlags, diff *diffFlags, apply *applyFlags, discovery *discoveryFlags) builtin.Options {
	options := builtin.Options{
		AppVersionAnnotation:     stages.versionAnnotation,
		DefaultUpdateStrategy:    pipeline.Strategy(apply.defaultUpdateStrategy),
		SkipDefaultLabelScoping:  !stages.defaultScoping,
		SkipValidation:           !stages.validate,
		DryRunEverything:         !diff.againstLastApplied,
		HideServerWarnings:       !s.global.cluster.warnings,
		PruneFirst:               stages.pruneFirst,
		SkipCustomResourceWaits:  !apply.waitCustomResources,
		IgnoreFailingAPIServices: discovery.ignoreFailingAPIs,
		Preflight:                stages.preflight,
	}
	if diff.only() {
		options.Preflight = []string{}
	}
	return options
}

func addDeleteContentsFlag(cmd *cobra.Command, allowed *bool) {
	addFlags(cmd, dangerousFlagGroup, func(set *pflag.FlagSet) {
		set.BoolVar(allowed, "dangerous-allow-deleting-contents", false, "Delete a Namespace or CRD although it holds objects that the app does not own, or still wants")
	})
}

func addAllSecretsFlag(cmd *cobra.Command, all *bool) {
	addFlags(cmd, "App", func(set *pflag.FlagSet) {
		set.BoolVar(all, "revision-all-secrets", false, "Store the Secrets of other namespaces in the revision too, so that a rollback restores them")
	})
}

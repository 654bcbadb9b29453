package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/cmd/internal/operation"
	"davit.dev/davit/engine"
	"davit.dev/davit/internal/marks/warning"
)

// runFlags are the flags of every command that shows a plan and may apply it. Each
// command registers those that it has.
type runFlags struct {
	app    appFlags
	filter filterFlags
	diff   diffFlags
	apply  applyFlags
	record recordFlags
	logs   deployLogFlags
	// settings has the flags that need no translation; chosenSettings adds the others.
	settings engine.Settings
	validate bool
	// guards holds the flags that limit what a plan may destroy.
	guards engine.Selection
}

func (f *runFlags) named() *appFlags { return &f.app }

func (f *runFlags) registerLimits(cmd *cobra.Command) {
	addFlags(cmd, "Check", func(set *pflag.FlagSet) {
		set.StringSliceVar(&f.guards.Refuse, "refuse", nil, "Refuse a plan with these `changes`: deletes-data, deletes, replaces, restarts, adopts")
		set.Var(optional{&f.guards.MaxDeletes}, "max-deletes", "Refuse a plan that deletes more than this `number` of objects")
	})
}

func (f *runFlags) registerGuards(cmd *cobra.Command) {
	f.registerLimits(cmd)
	addFlags(cmd, "Apply", func(set *pflag.FlagSet) {
		set.Var(oneOf(&f.settings.Hooks, "run", "early", "skip", "plain"), "hooks", "The `mode` of hooks: run; early to start post-hooks "+
			"before the app is ready, which the app remembers; skip; or plain to deploy them as ordinary objects")
		set.Lookup("hooks").DefValue = "run" // or what the app remembers
		set.Var(oneOf(&f.guards.MovedHooks, "skip", "run"), "moved-hooks",
			"The `choice` for the install or delete hooks of an app that hands only a part of itself over: skip or run")
	})
	addFlags(cmd, dangerousFlagGroup, func(set *pflag.FlagSet) {
		set.BoolVar(&f.guards.DeleteContents, "dangerous-allow-deleting-contents", false, "Delete a Namespace or CRD although it holds objects that the app does not own, or still wants")
	})
}

func (f *runFlags) execution() operation.Execution {
	options := f.apply.options()
	options.KeepChanges, options.KeepRevisions = f.record.changesToKeep(), f.record.keepRevisions
	return operation.Execution{DiffOnly: f.diff.only(), Apply: options}
}

// selection checks the flags, and gathers those that say which changes a plan holds.
func (f *runFlags) selection(out *output) (engine.Selection, error) {
	f.diff.setMasking(out)
	selection := f.guards
	selection.NoWait = !f.apply.wait
	selection.DeleteTransient = f.apply.ignored
	selection.WaitTransient = f.apply.waitIgnored
	if !f.diff.only() {
		selection.AwaitLock = f.apply.lockTimeout
	}
	var err error
	selection.Filter, err = f.filter.matcher()
	if err := errors.Join(err, f.apply.check()); err != nil || f.diff.filter == "" {
		return selection, err
	}
	selection.ChangeFilter, err = f.diff.changeMatcher(out, warning.Policy{Ignored: f.guards.IgnoreWarnings})
	return selection, err
}

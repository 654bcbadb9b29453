package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/engine"
)

func newAppGroupCommand(s *session) *cobra.Command {
	return newGroup("app-group ag appgroup", "Deploy or delete a folder of apps", "  davit app-group deploy -g team -d apps/",
		newGroupDeployCommand(s), newGroupDeleteCommand(s))
}

type groupFlags struct {
	name string
	namespaceFlags
}

func (f *groupFlags) register(cmd *cobra.Command) {
	addFlags(cmd, "App", func(set *pflag.FlagSet) { set.StringVarP(&f.name, "group", "g", "", "The group's `name`") })
	f.namespaceFlags.register(cmd)
}

func (f *groupFlags) resolve(s *session) error {
	if f.name == "" {
		return errors.New("Expected group name to be non-empty: name the group with --group (-g)")
	}
	return f.namespaceFlags.resolve(s)
}

func newGroupDeleteCommand(s *session) *cobra.Command {
	var group groupFlags
	var flags deleteFlags
	cmd := &cobra.Command{
		Use:         "delete",
		Short:       "Delete every app of a group",
		Example:     "  davit app-group delete -g team",
		Annotations: trait(decorated),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := group.resolve(s); err != nil {
				return err
			}
			return s.asGroup(func(run *groupRun) error { return s.deleteMembers(cmd.Context(), run, &group, flags, nil) })
		},
	}
	group.register(cmd)
	flags.registerShared(cmd)
	s.addOutputFlag(cmd, "json", "markdown")
	return cmd
}

func (s *session) deleteMembers(ctx context.Context, run *groupRun, group *groupFlags, flags deleteFlags, spared []string) error {
	apps, err := s.apps(ctx, group.appNamespace, map[string]string{engine.GroupLabel: group.name})
	if err != nil {
		return err
	}
	for _, app := range apps {
		if slices.Contains(spared, app.Name) {
			continue
		}
		s.ui.Linef("--- deleting app '%s' (namespace: %s)", app.Name, group.appNamespace)
		flags.app = appFlags{app.Name, group.namespaceFlags}
		if err := run.note(s.delete(ctx, &flags)); err != nil {
			return err
		}
	}
	if flags.diff.run && flags.diff.exitStatus {
		return run.note(diffExitStatus(false)) // for a group with no apps
	}
	return nil
}

// groupRun gathers the results of a group's apps.
type groupRun struct {
	list[any]
	highest *exitStatus
}

// note keeps an exit status for the end, and returns any other error.
func (r *groupRun) note(err error) error {
	var status *exitStatus
	if !errors.As(err, &status) {
		return err
	}
	if r.highest == nil || status.status > r.highest.status {
		r.highest = status
	}
	return nil
}

// asGroup runs a command for several apps, and gives it one result.
func (s *session) asGroup(command func(*groupRun) error) error {
	run := &groupRun{list: newList[any]("AppGroup", nil)}
	s.group = run
	err := command(run)
	s.group = nil
	if err != nil {
		run.Error = s.scrub(err.Error())
	}
	if s.output == "json" {
		s.printJSON(run.list)
	}
	if run.highest != nil {
		return cmp.Or(err, error(run.highest))
	}
	return err
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/engine"
)

func newAppGroupCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "app-group",
		Aliases: []string{"ag", "appgroup"},
		Short:   "Deploy or delete a folder of apps",
		Example: "  davit app-group deploy -g team -d apps/",
	}
	cmd.AddCommand(newGroupDeployCommand(s), newGroupDeleteCommand(s))
	return cmd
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

type groupDeployFlags struct {
	group     groupFlags
	directory string
	deploy    deployFlags
	delete    deleteFlags
}

func newGroupDeployCommand(s *session) *cobra.Command {
	var flags groupDeployFlags
	cmd := &cobra.Command{
		Use:     "deploy",
		Aliases: []string{"d", "dep"},
		Short:   "Deploy each subfolder as an app, and delete the apps whose folder is gone",
		Example: `  # apps/shop becomes the app team-shop, and so on
  davit app-group deploy -g team -d apps/`,
		Annotations: trait(decorated),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return s.asGroup(func(run *groupRun) error { return s.deployGroup(cmd.Context(), run, &flags) })
		},
	}
	flags.group.register(cmd)
	addFlags(cmd, "Input", func(set *pflag.FlagSet) {
		set.StringVarP(&flags.directory, "directory", "d", "", "The `folder` that has a subfolder for each app")
	})
	flags.deploy.registerShared(cmd)
	flags.deploy.registerApplying(cmd)
	flags.delete.apply.registerAs(cmd, "delete-", true)
	s.addOutputFlag(cmd, "json", "markdown")
	return cmd
}

func (s *session) deployGroup(ctx context.Context, run *groupRun, f *groupDeployFlags) error {
	if err := errors.Join(f.group.resolve(s), f.delete.apply.check()); err != nil {
		return err
	}
	folders, err := subfolders(f.directory)
	if err != nil {
		return err
	}
	if len(folders) == 0 && !f.deploy.allowEmpty {
		return fmt.Errorf("'%s' has no subfolders, so every app of the group would be deleted: if that is meant, add --dangerous-allow-empty-list-of-resources", f.directory)
	}
	// All are read first, so that a mistake in the last one changes nothing.
	members := make([]deployFlags, len(folders))
	prepared := make([]*deployment, len(folders))
	for i, folder := range folders {
		members[i] = f.deploy
		members[i].app = appFlags{f.group.name + "-" + folder, f.group.namespaceFlags}
		members[i].files.files = []string{filepath.Join(f.directory, folder)}
		members[i].labels = slices.Concat(f.deploy.labels, []string{engine.GroupLabel + "=" + f.group.name})
		if prepared[i], err = s.prepareDeploy(ctx, &members[i]); err != nil {
			return err
		}
	}
	for i, member := range members {
		s.ui.Linef("--- deploying app '%s' (namespace: %s) from %s", member.app.name, f.group.appNamespace, member.files.files[0])
		if err := run.note(s.deploy(ctx, &member, prepared[i])); err != nil {
			return err
		}
	}
	f.delete.diff, f.delete.deleteContents, f.delete.plugins.waived = f.deploy.diff, f.deploy.deleteContents, f.deploy.withoutPlugins
	f.delete.apply.exitStatus = f.delete.apply.exitStatus || f.deploy.apply.exitStatus
	return s.deleteMembers(ctx, run, &f.group, f.delete, mapped(members, func(member deployFlags) string { return member.app.name }))
}

// subfolders lists, in order, the folders in dir and the links to one. Hidden
// ones, such as .git, could not name an app.
func subfolders(dir string) ([]string, error) {
	if dir == "" {
		return nil, errors.New("Expected --directory (-d) to name the folder of the apps")
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("Reading directory '%s': %w", dir, err)
	}
	var folders []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		info, err := os.Stat(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, fmt.Errorf("Reading directory '%s': %w", dir, err)
		}
		if info.IsDir() {
			folders = append(folders, entry.Name())
		}
	}
	return folders, nil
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

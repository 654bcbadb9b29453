package cli

import (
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

package operation

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"davit.dev/davit/engine"
	"davit.dev/davit/internal/operation/chain"
)

// GroupDeploy deploys each subfolder as an app, and deletes the group's apps whose folder is gone.
type GroupDeploy struct {
	Name, Directory string
	// Deploy and Delete hold for each app. Their targets name none.
	Deploy Deploy
	Delete Delete
}

// Run returns the runs as far as it got.
func (g GroupDeploy) Run(ctx context.Context, env Env, user User) (runs []*Run, err error) {
	folders, err := subfolders(g.Directory)
	if err != nil {
		return nil, err
	}
	if len(folders) == 0 && !g.Deploy.Request.AllowEmpty {
		return nil, fmt.Errorf("'%s' has no subfolders, so every app of the group would be deleted: if that is meant, add --dangerous-allow-empty-list-of-resources", g.Directory)
	}
	plugins, err := g.Deploy.Plugins.Load(ctx, env.Log)
	if err != nil {
		return nil, err
	}
	defer plugins.Close()
	// All are read first, so that a mistake in the last one changes nothing.
	var members []*Prepared
	var names []string
	for _, folder := range folders {
		deploy := g.Deploy
		deploy.Request.App = g.Name + "-" + folder
		deploy.Request.Labels = labels.Merge(deploy.Request.Labels, labels.Set{engine.GroupLabel: g.Name})
		deploy.Sources.Files = []string{filepath.Join(g.Directory, folder)}
		member, err := deploy.prepare(ctx, env, plugins)
		if err != nil {
			return nil, err
		}
		members, names = append(members, member), append(names, deploy.Request.App)
	}
	for _, member := range members {
		run, err := member.Plan(ctx)
		if err != nil {
			return runs, fmt.Errorf("app '%s' (namespace: %s): %w", member.Request.App, member.Request.RecordNamespace, err)
		}
		run.Group, run.Folder = g.Name, member.Sources.Files[0]
		runs = append(runs, run)
		if err := member.execute(ctx, env, user, run); err != nil {
			return runs, err
		}
	}
	deleted, err := GroupDelete{g.Name, g.Delete}.run(ctx, env, user, plugins, names)
	return append(runs, deleted...), err
}

// GroupDelete deletes every app of a group.
type GroupDelete struct {
	Name string
	// Delete holds for each app. Its target names none.
	Delete Delete
}

// Run returns the runs as far as it got.
func (g GroupDelete) Run(ctx context.Context, env Env, user User) ([]*Run, error) {
	plugins, err := g.Delete.Plugins.Load(ctx, env.Log)
	if err != nil {
		return nil, err
	}
	defer plugins.Close()
	return g.run(ctx, env, user, plugins, nil)
}

func (g GroupDelete) run(ctx context.Context, env Env, user User, plugins *chain.Chain, spared []string) (runs []*Run, err error) {
	apps, err := env.Client.Apps(ctx, g.Delete.Request.RecordNamespace)
	if err != nil {
		return nil, err
	}
	for _, app := range apps {
		if app.Labels[engine.GroupLabel] != g.Name || slices.Contains(spared, app.Name) {
			continue
		}
		g.Delete.Request.App = app.Name
		run, err := g.Delete.plan(ctx, env, plugins)
		if err != nil {
			return runs, err
		}
		run.Group = g.Name
		runs = append(runs, run)
		if err := g.Delete.execute(ctx, env, user, run); err != nil {
			return runs, err
		}
	}
	return runs, nil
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

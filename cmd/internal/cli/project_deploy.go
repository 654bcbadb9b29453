package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"davit.dev/davit/builtin/helm"
	"davit.dev/davit/cmd/internal/operation"
	"davit.dev/davit/cmd/internal/project"
	"davit.dev/davit/engine"
)

// runProjectDeploy is deploy under -e. run has the flags of the command line alone.
func runProjectDeploy(ctx context.Context, e *env, run *deployFlags) error {
	p, err := newProjectPresenter(e, &run.runFlags)
	if err != nil {
		return err
	}
	set, err := p.deploySet(ctx, run)
	if err != nil {
		return err
	}
	return p.conclude(set.Run(ctx, e.operation(), p))
}

func runProjectPlan(ctx context.Context, e *env, run *deployFlags, path string) error {
	p, err := newProjectPresenter(e, &run.runFlags)
	if err := cmp.Or(err, checkPlanPath(path, []string{e.projectFlags.file})); err != nil {
		return err
	}
	set, err := p.deploySet(ctx, run)
	if err != nil {
		return err
	}
	for _, member := range set.Members {
		if member.Deploy != nil {
			if err := checkPlanPath(path, member.Deploy.Sources.Files); err != nil {
				return err
			}
		}
	}
	runs, file, err := set.Review(ctx, e.operation(), p)
	if runs == nil && err != nil {
		return err
	}
	if err == nil && file != nil {
		err = e.storePlan(path, file)
	}
	if e.out.format == "json" {
		p.printDocument(mapped(runs, func(run *operation.Run) any { return p.planDocument(run.Plan, run.Err) }), err)
	}
	if err == nil && run.diff.exitStatus {
		return diffExitStatus(slices.ContainsFunc(runs, func(run *operation.Run) bool { return len(run.Plan.Pending()) > 0 }))
	}
	return err
}

// deploySet returns a deploy for each app of the project, and then a delete for each that has left the file.
func (p *projectPresenter) deploySet(ctx context.Context, run *deployFlags) (set operation.Set, err error) {
	apps := p.project.Apps
	flags := make([]deployFlags, len(apps))
	targets := make([]*appFlags, len(apps))
	for i, app := range apps {
		// A plan takes the flags of applying too, since "wait: false" shapes it.
		p.project.bind(app, func(cmd *cobra.Command) {
			flags[i].registerPlanning(cmd)
			flags[i].registerApplying(cmd)
		})
		flags[i].diff.run = run.diff.run
		flags[i].settings.ProjectKeys, flags[i].settings.OwnKeys = app.Stored()
		targets[i] = &flags[i].app
	}
	if err := p.project.checkAllRead(); err != nil {
		return set, err
	}
	found, err := p.readEnvironment(ctx, targets)
	if err != nil {
		return set, err
	}

	renames := findRenames(flags, &found)
	set.DiffOnly = run.diff.only()
	charts := &helm.Loader{}
	unpicked := p.unpicked(found, charts)
	places := map[*project.App]int{}
	var errs []error
	for i, app := range apps {
		deploy, err := flags[i].translate(p.env)
		errs = append(errs, locateIn(app, err))
		deploy.Sources.Charts = charts
		deploy.Unpicked = unpicked
		places[app] = i
		needs := mapped(app.Needs, func(need *project.App) int { return places[need] })
		set.Members = append(set.Members, operation.Member{Deploy: &deploy, Needs: needs, Origin: originOf(app)})
		p.add(&flags[i].runFlags, found.records[i], false)
	}
	leaving := p.project.leaving(found)
	if filter, _ := run.filter.matcher(); run.deploy.Request.Patch || filter != nil || run.diff.filter != "" {
		leaving = nil // a part of the project says nothing about the rest
	}
	if len(apps) == 0 && len(leaving) > 0 && !run.deploy.Request.AllowEmpty {
		return set, fmt.Errorf("%s has no app for environment %s, so all that it had would be deleted: if that is meant, use delete -e",
			p.projectFlags.file, p.environment)
	}
	former, err := p.formerMembers(leaving, len(apps), func(deletion *operation.Delete) {
		deletion.Pruned = true
		deletion.DiffOnly = set.DiffOnly
		deletion.Request.AllowDataLoss = run.guards.AllowDataLoss
	})
	if len(former) > 0 {
		for i := range apps {
			former[0].Needs = append(former[0].Needs, i)
		}
	}
	set.Members = append(set.Members, former...)
	p.remarks = slices.Concat(found.remarks, renames, keptLimits(leaving), missingPaths(apps))
	return set, errors.Join(append(errs, err)...)
}

// unpicked returns the apps that -a or -l has left out, or nil. Their keys are read only once they are asked for.
func (p *projectPresenter) unpicked(found environment, charts *helm.Loader) *operation.Unpicked {
	if !p.project.picked {
		return nil
	}
	members := func() ([]operation.Member, error) { return p.unpickedMembers(charts) }
	former := mapped(found.former, func(record *engine.App) string { return record.Name })
	return &operation.Unpicked{Names: project.Names(p.project.Unpicked), Former: former, Members: members}
}

// unpickedMembers returns a deploy for each app that -a or -l has left out, even along with an error.
func (e *env) unpickedMembers(charts *helm.Loader) (members []operation.Member, err error) {
	apps := e.project.Unpicked
	rest := *e.project
	// The sources and values of the command line are meant for the apps that it picks.
	rest.given = slices.DeleteFunc(slices.Clone(rest.given), func(given givenFlag) bool {
		return slices.Contains(pickedOnlyFlags, given.name) || strings.HasPrefix(given.name, "set")
	})
	var errs []error
	for _, app := range apps {
		flags := &deployFlags{}
		rest.bind(app, flags.registerPlanning)
		unresolved := flags.app.resolve(e.cluster.flags)
		deploy, err := flags.translate(e)
		errs = append(errs, locateIn(app, cmp.Or(unresolved, err)))
		deploy.Sources.Charts = charts
		deploy.Request.AwaitLock = 0 // another job may be deploying it, and it is only read
		member := operation.Member{Deploy: &deploy, Origin: originOf(app)}
		for _, need := range app.Needs {
			if i := slices.Index(apps, need); i >= 0 {
				member.Needs = append(member.Needs, i)
			}
		}
		members = append(members, member)
	}
	return members, errors.Join(append(errs, rest.Err())...)
}

var pickedOnlyFlags = []string{"file", "kustomize", "chart", "repo", "chart-version", "values", "release-name", "prev-app", "diff-filter"}

// formerMembers returns deletes of the apps that have left the file, for the places from first on.
// They go one by one. adjust may edit each delete.
func (p *projectPresenter) formerMembers(
	records []*engine.App, first int, adjust func(*operation.Delete), skip ...string,
) ([]operation.Member, error) {
	skip = slices.Concat(skip, project.PlaceKeys, deployWaits)
	var members []operation.Member
	var errs []error
	for i, record := range inOrderOfDeleting(records) {
		flags := &deleteFlags{}
		app := p.project.Former(record.Name, record.Settings.OwnKeys)
		p.project.bind(app, flags.register, skip...)
		flags.settings.ProjectKeys, flags.settings.OwnKeys = app.Stored()
		flags.app.namespaceFlags = namespaceFlags{record.Namespace, record.Namespace}
		flags.app.previous = ""
		flags.diff.run = p.flags.diff.run
		deletion, err := flags.translate(p.env)
		errs = append(errs, err)
		adjust(&deletion)
		member := operation.Member{Delete: &deletion, Origin: operation.Origin{Where: p.projectFlags.file}}
		if i > 0 {
			member.Needs = []int{first + i - 1}
		}
		members = append(members, member)
		p.add(&flags.runFlags, record, true)
	}
	return members, errors.Join(append(errs, p.project.Err())...)
}

// inOrderOfDeleting puts each app before those that it last needed, and otherwise the newest first.
func inOrderOfDeleting(records []*engine.App) (ordered []*engine.App) {
	records = slices.SortedFunc(slices.Values(records), func(a, b *engine.App) int {
		return cmp.Or(b.Created.Compare(a.Created), strings.Compare(b.LabelValue, a.LabelValue))
	})
	neededBy := map[string][]*engine.App{}
	for _, record := range records {
		for _, need := range project.Needs(record.Settings.OwnKeys) {
			neededBy[need] = append(neededBy[need], record)
		}
	}
	seen := map[*engine.App]bool{}
	var visit func([]*engine.App)
	visit = func(some []*engine.App) {
		for _, record := range some {
			if !seen[record] {
				seen[record] = true
				visit(neededBy[record.Name])
				ordered = append(ordered, record)
			}
		}
	}
	visit(records)
	return ordered
}

// deployLimits are the file's limits that are meant for deploys and not for delete. Only its ban on erasing data holds for both.
var deployLimits = []string{"max-deletes", "refuse=deletes", "refuse=replaces", "refuse=restarts", "refuse=adopts"}

// deployWaits are keys that no delete takes from the file. One that did not wait would find objects still going
// and keep the record, and what the app needs would go too early.
var deployWaits = []string{"wait"}

// keptLimits tells of the limits that apps have brought along from the file that they left, which shows them no more.
func keptLimits(records []*engine.App) (remarks []string) {
	for _, record := range records {
		for _, key := range []string{"refuse", "max-deletes"} {
			if values := record.Settings.OwnKeys[key]; len(values) > 0 {
				remarks = append(remarks, fmt.Sprintf("App '%s' had '%s: %s', which still holds: "+
					"if that is in the way, use delete -a %[1]s -n %[4]s", record.Name, key, strings.Join(values, ","), record.Namespace))
			}
		}
	}
	return remarks
}

func originOf(app *project.App) operation.Origin { return operation.Origin{Where: app.Source.String()} }

func missingPaths(apps []*project.App) []string {
	var paths []string
	for _, app := range apps {
		paths = append(paths, app.Missing...)
	}
	if len(paths) == 0 {
		return nil
	}
	slices.Sort(paths)
	return []string{"Optional paths that are missing: " + strings.Join(slices.Compact(paths), ", ")}
}

// runProjectDelete deletes the apps that have left the file, and then each of the file's before those that it needs.
func runProjectDelete(ctx context.Context, e *env, run *deleteFlags) error {
	p, err := newProjectPresenter(e, &run.runFlags)
	if err != nil {
		return err
	}
	flags, found, err := readApps[deleteFlags](ctx, e, slices.Concat(deployLimits, deployWaits)...)
	if err != nil {
		return err
	}
	p.remarks = found.remarks
	leaving := e.project.leaving(found)
	members, err := p.formerMembers(leaving, 0, func(*operation.Delete) {}, deployLimits...)
	errs := []error{err}
	unpicked := p.unpicked(found, &helm.Loader{})
	if unpicked != nil {
		unpicked.Deleting = true
	}
	neededBy := map[*project.App][]int{}
	for i, app := range slices.Backward(e.project.Apps) {
		deletion, err := flags[i].translate(e)
		errs = append(errs, locateIn(app, err))
		deletion.Unpicked = unpicked
		member := operation.Member{Delete: &deletion, Needs: neededBy[app], Origin: originOf(app)}
		if len(leaving) > 0 {
			member.Needs = append(member.Needs, len(leaving)-1)
		}
		for _, need := range app.Needs {
			neededBy[need] = append(neededBy[need], len(members))
		}
		members = append(members, member)
		p.add(&flags[i].runFlags, found.records[i], true)
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return p.conclude(operation.Set{Members: members, DiffOnly: run.diff.only()}.Run(ctx, e.operation(), p))
}

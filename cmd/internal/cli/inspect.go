package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/builtin"
	"davit.dev/davit/cmd/internal/report"
	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

type inspectFlags struct {
	app                              appFlags
	filter                           filterFlags
	discovery                        discoveryFlags
	raw, status, tree, managedFields bool
}

func newInspectCommand(s *session) *cobra.Command {
	var flags inspectFlags
	cmd := &cobra.Command{
		Use:     "inspect",
		Aliases: []string{"i", "is", "insp"},
		Short:   "List an app's objects, and whether they are ready",
		Example: `  # Each Deployment with its ReplicaSets and Pods
  davit inspect -a shop --tree

  # The Services as the cluster has them
  davit inspect -a shop --raw --filter-kind Service`,
		RunE: func(cmd *cobra.Command, _ []string) error { return s.inspect(cmd.Context(), &flags) },
	}
	flags.app.register(cmd)
	addFlags(cmd, outputFlagGroup, func(set *pflag.FlagSet) {
		set.BoolVarP(&flags.tree, "tree", "t", false, "Show each object under the one that made it")
		set.BoolVar(&flags.status, "status", false, "Show each object's status")
		set.BoolVar(&flags.raw, "raw", false, "Print the objects as YAML, the values of Secrets included")
		set.BoolVar(&flags.managedFields, "managed-fields", false, "With --raw, keep metadata.managedFields")
	})
	s.addOutputFlag(cmd, "json")
	flags.filter.register(cmd)
	flags.discovery.register(cmd)
	return cmd
}

func (s *session) inspect(ctx context.Context, f *inspectFlags) error {
	selected, err := f.filter.matcher()
	if err != nil {
		return err
	}
	client, target, err := s.connectTo(ctx, &f.app)
	if err != nil {
		return err
	}
	app, all, err := client.Inspect(ctx, f.discovery.scope(target))
	if err != nil {
		return err
	}
	if documents, err := app.Rules(); err == nil { // damaged rules must not keep anyone from looking
		_ = s.useMasksOf(documents, true)
	}
	s.view.Secrets.LearnObjects(all...)
	objects := keep(all, selected)
	sortObjects(objects)
	if f.raw {
		return s.printRaw(mapped(objects, func(obj *pipeline.Object) *pipeline.Object { return withoutMarks(obj, f.managedFields) }))
	}
	source := fmt.Sprintf("app '%s'", app.Name)
	if f.status && s.output == "" {
		return s.ui.Table(s.statusTable(source, objects))
	}

	resources, err := judge(ctx, client, app, objects, all)
	if err != nil {
		return err
	}
	if s.output != "" {
		s.printJSON(inspection{report.NewEnvelope("Inspection"), newAppEntry(app), mapped(resources, s.resourceEntry(f.status))})
		return nil
	}
	if f.tree {
		resources = arrangeAsTree(resources)
	}
	table := s.resourcesTable(source, resources)
	table.FillFirstColumn = f.tree
	if version := appVersionText(app); version != "" && !s.kapp() {
		table.Notes = append(table.Notes, "App version: "+ui.Safe(version))
	}
	return s.ui.Table(table)
}

// keep returns the objects that a filter, which may be nil, selects.
func keep(objects []*pipeline.Object, selected func(*pipeline.Object) bool) []*pipeline.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(obj *pipeline.Object) bool { return selected != nil && !selected(obj) })
}

// resource is an object as inspect lists it.
type resource struct {
	*pipeline.Object
	// owner is "kapp" for what was deployed, "cluster" for what inherited the
	// app's label, and "" for a manifest.
	owner     string
	readiness pipeline.Readiness
	depth     int
}

// judge finds out how ready some of the app's objects are, by the built-in rules.
func judge(ctx context.Context, client *engine.Client, app *engine.App, objects, all []*pipeline.Object) ([]resource, error) {
	rules, _, _, err := builtin.Load(nil)
	if err != nil {
		return nil, err
	}
	stages, err := rules.Pipeline(builtin.Options{})
	if err != nil {
		return nil, err
	}
	cluster, err := client.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	verdicts, err := stages.Readiness(ctx, &pipeline.Env{App: app.App, Cluster: cluster, Live: byID(all), Now: time.Now()}, objects)
	if err != nil {
		return nil, err
	}
	resources := make([]resource, len(objects))
	for i, obj := range objects {
		resources[i] = resource{Object: obj, owner: "cluster", readiness: verdicts[i]}
		if app.Owns(obj) {
			resources[i].owner = "kapp"
		}
	}
	return resources, nil
}

func byID(objects []*pipeline.Object) map[pipeline.ID]*pipeline.Object {
	index := make(map[pipeline.ID]*pipeline.Object, len(objects))
	for _, obj := range objects {
		index[obj.ID()] = obj
	}
	return index
}

package golden

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins"
)

// result is the tree of expected.yaml. A section with nothing in it is left out.
type result map[string]any

func (r result) add(section string, entry any) {
	entries, _ := r[section].([]any)
	r[section] = append(entries, entry)
}

// run plans a deploy with the plugin as the only stage. A failure is a result like any other.
func run(ctx context.Context, module *plugins.Module, f fixture) map[string]any {
	r := result{}
	if err := r.plan(ctx, module, f); err != nil {
		r["error"] = err.Error()
	}
	return r
}

func (r result) plan(ctx context.Context, module *plugins.Module, f fixture) error {
	plugin, err := module.Configure(f.options)
	if err != nil {
		return err
	}
	stages := plugin.Pipeline
	stages.Diff = plainDiffer{}
	env := &pipeline.Env{
		Cluster: fixedCluster(slices.Concat(f.live, f.others)), Live: map[pipeline.ID]*pipeline.Object{},
		OnFinding: func(finding pipeline.Finding) {
			finding.At = pipeline.Origin{} // a line number would change with every edit of the input
			r.add("findings", string(finding.Severity)+": "+finding.Error())
		},
	}
	for _, obj := range f.live {
		env.Live[obj.ID()] = obj
	}
	rendered, err := stages.Render(ctx, env, f.input)
	if err != nil {
		return err
	}
	plan, err := stages.Compare(ctx, env, pipeline.Input{Objects: rendered, Prunable: f.live})
	if err == nil {
		err = stages.Review(ctx, env, plan)
	}
	if err == nil {
		r.describe(plan, len(stages.Transform)+len(stages.Rebase) > 0)
	}
	return err
}

func (r result) describe(plan *pipeline.Plan, edits bool) {
	for _, change := range plan.Changes {
		if edits && change.Desired != nil {
			r.add("objects", change.Desired.Tree())
		}
		if verdict := change.Readiness; verdict.By.Kind == pipeline.FromPlugin {
			r.add("ready", strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", change.ID, verdict.State, verdict.Message), ": "))
		}
	}
	for _, ref := range plan.Refs {
		r.add("refs", fmt.Sprintf("%s names %s at %s", ref.From, ref.To, ref.Path))
	}
	var order []string
	for _, step := range plan.Graph {
		for _, after := range step.After {
			if first := plan.Graph[after.Step].Change; first != nil && step.Change != nil {
				order = append(order, fmt.Sprintf("%s waits for %s", step.Change.ID, first.ID))
			}
		}
	}
	slices.Sort(order)
	for _, edge := range order {
		r.add("order", edge)
	}
}

// plainDiffer takes every object that exists for an update, since there is no server to ask.
type plainDiffer struct{ pipeline.Origin }

func (plainDiffer) Diff(_ context.Context, _ *pipeline.Env, changes []*pipeline.Change) error {
	for _, change := range changes {
		change.Op, change.Wait = pipeline.Update, pipeline.WaitReconcile
		if change.Live == nil {
			change.Op = pipeline.Create
		} else if change.Manifest == nil {
			change.Op, change.Wait = pipeline.Delete, pipeline.WaitDelete
		}
	}
	return nil
}

// fixedCluster answers lookups, which is all that a plugin can ask of a cluster.
type fixedCluster []*pipeline.Object

func (c fixedCluster) Kind(apiVersion, kind string) (pipeline.KindInfo, bool) {
	i := slices.IndexFunc(c, func(obj *pipeline.Object) bool { return obj.APIVersion() == apiVersion && obj.ID().Kind == kind })
	return pipeline.KindInfo{Namespaced: i >= 0 && c[i].ID().Namespace != ""}, i >= 0
}

// Get lets any namespace stand for the app's, which a case does not have.
func (c fixedCluster) Get(_ context.Context, _ string, id pipeline.ID) (*pipeline.Object, error) {
	for _, obj := range c {
		want := id
		if want.Namespace = cmp.Or(id.Namespace, obj.ID().Namespace); obj.ID() == want {
			return obj, nil
		}
	}
	return nil, nil
}

func (fixedCluster) List(context.Context, string, string, string, string) ([]*pipeline.Object, error) {
	return nil, errors.ErrUnsupported
}

func (fixedCluster) DryRun(context.Context, pipeline.Op, *pipeline.Object) (*pipeline.Object, []string, error) {
	return nil, nil, errors.ErrUnsupported
}

package handback_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"davit.dev/davit/builtin"
	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// app stands in for a cluster that stores what it is sent.
type app struct {
	t      *testing.T
	live   map[pipeline.ID]*pipeline.Object
	extras pipeline.Pipeline
}

// sameIfExists is a differ for which only a missing object is a change.
type sameIfExists struct{ pipeline.Origin }

func (sameIfExists) Diff(_ context.Context, _ *pipeline.Env, changes []*pipeline.Change) error {
	for _, change := range changes {
		if change.Op = pipeline.Noop; change.Live == nil {
			change.Op = pipeline.Create
		}
	}
	return nil
}

func (a *app) plan(ctx context.Context, objects []*pipeline.Object, stages pipeline.Pipeline) (*pipeline.Plan, error) {
	env := &pipeline.Env{App: pipeline.App{LabelKey: marks.App, LabelValue: "1"}, Live: a.live}
	input := pipeline.Input{}
	for _, obj := range a.live {
		input.Prunable = append(input.Prunable, obj)
	}
	var err error
	if input.Objects, err = stages.Render(ctx, env, objects); err != nil {
		return nil, err
	}
	return stages.Compare(ctx, env, input)
}

func (a *app) must(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}

// deployAndHandBack returns the obstacles and warnings. edit changes the cluster in between.
func (a *app) deployAndHandBack(text string, edit func(live *pipeline.Object) []*pipeline.Object) string {
	a.t.Helper()
	objects, _, err := manifest.Parse("app.yaml", []byte(text))
	a.must(err)
	rules, objects, _, err := builtin.Load(objects)
	a.must(err)
	stages, err := rules.Pipeline(builtin.Options{})
	a.must(err)
	stages = stages.Then(a.extras).Then(pipeline.Pipeline{Diff: sameIfExists{}})
	plan, err := a.plan(a.t.Context(), objects, stages)
	a.must(err)
	a.live = map[pipeline.ID]*pipeline.Object{}
	for _, change := range plan.Changes {
		stored := []*pipeline.Object{change.Desired}
		if edit != nil {
			stored = edit(change.Desired)
		}
		for _, obj := range stored {
			a.live[obj.ID()] = pipeline.NewObject(obj.With(marks.Annotation(marks.Identity), marks.IdentityOf(obj)).Tree(), pipeline.Source{})
		}
	}
	result, err := rules.HandBack(a.t.Context(), builtin.HandBackRequest{Objects: objects, Pipeline: stages, Plan: a.plan})
	a.must(err)
	return fmt.Sprint(result.Obstacles, result.Warnings)
}

type keepColour struct{ pipeline.Origin }

func (keepColour) Rebase(_ context.Context, _ *pipeline.Env, pairs []pipeline.Pair) (rebased []*pipeline.Object, _ error) {
	for _, pair := range pairs {
		rebased = append(rebased, pair.Desired.With(pipeline.Path{"data", "colour"}, pair.Live.Text("data", "colour")))
	}
	return rebased, nil
}

func TestObstacles(t *testing.T) {
	const versioned, config = `kapp.k14s.io/versioned: ""`, "---\napiVersion: kapp.k14s.io/v1alpha1\nkind: Config\n"
	configMap := func(namespace, annotations string) string {
		return "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: c, namespace: " + namespace + ", annotations: {" + annotations + "}}\n"
	}
	plain := configMap("a", "")
	const pod = "---\napiVersion: v1\nkind: Pod\nmetadata: {name: p, namespace: b}\nspec: {volumes: [{configMap: {name: c}}]}\n"
	set := func(value any, path ...any) func(*pipeline.Object) []*pipeline.Object {
		return func(live *pipeline.Object) []*pipeline.Object { return []*pipeline.Object{live.With(path, value)} }
	}
	rename := pipeline.Pipeline{Transform: []pipeline.Transformer{pipeline.TransformFunc("rename", func(obj *pipeline.Object) (*pipeline.Object, error) {
		return obj.With(pipeline.Path{"metadata", "name"}, "renamed"), nil
	})}}
	keep := pipeline.Pipeline{Rebase: []pipeline.Rebaser{keepColour{pipeline.Origin{Kind: pipeline.FromPlugin, Name: "plugin keep"}}}}
	const keepRule = config + "rebaseRules: [{path: [data, colour], type: copy, sources: [existing, new], resourceMatchers: [{allMatcher: {}}]}]"

	for name, c := range map[string]struct {
		text   string
		extras pipeline.Pipeline
		edit   func(*pipeline.Object) []*pipeline.Object
		want   []string
	}{
		"none":                        {text: configMap("b", versioned) + pod, want: []string{"[] []"}},
		"a kept original":             {text: configMap("b", versioned+`, kapp.k14s.io/versioned-keep-original: ""`) + pod, want: []string{"[] []"}},
		"a version from elsewhere":    {text: configMap("a", versioned) + pod, want: []string{"another namespace"}},
		"an integer that kapp rounds": {text: plain + "size: 9007199254740993", want: []string{"[size] kapp would read app.yaml differently"}},
		"no room for the original":    {text: plain + "data: {a: " + strings.Repeat("x", 300_000) + "}", edit: set("default", "type"), want: []string{"too large"}},
		"disable-original":            {text: configMap("a", `kapp.k14s.io/disable-original: ""`), edit: set("default", "type"), want: []string{"disable-original"}},
		"disable-original, harmless":  {text: configMap("a", `kapp.k14s.io/disable-original: ""`), want: []string{"[] []"}},
		"a renaming stage":            {text: plain, extras: rename, want: []string{"would deploy it", "would delete it"}},
		"a rebasing plugin":           {text: plain, extras: keep, edit: set("red", "data", "colour"), want: []string{"plugin keep", `"path":["data"`}},
		"and a rule in its place":     {text: plain + keepRule, extras: keep, edit: set("red", "data", "colour"), want: []string{"[] []"}},
		"a path that only we know": {
			text: plain + config + "rebaseRules: [{path: [a, {match: {name: x}}, b], type: remove, resourceMatchers: [{allMatcher: {}}]}]",
			want: []string{"does not know the path part"},
		},
		"a surplus version": {
			text: configMap("a", versioned+", kapp.k14s.io/num-versions: '1'"),
			edit: func(live *pipeline.Object) []*pipeline.Object {
				return []*pipeline.Object{live, live.With(pipeline.Path{"metadata", "name"}, "c-ver-2")}
			},
			want: []string{"c-ver-1", "delete this old version"},
		},
		"autoscaled replicas": {
			text: "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: d, namespace: a}\n---\napiVersion: autoscaling/v2\n" +
				"kind: HorizontalPodAutoscaler\nmetadata: {name: d, namespace: a}\nspec: {scaleTargetRef: {name: d}}",
			edit: set(int64(3), "spec", "replicas"), want: []string{"[] [Deployment/a/d: kapp's next update will not keep spec.replicas"},
		},
	} {
		got := (&app{t: t, extras: c.extras}).deployAndHandBack(c.text, c.edit)
		for _, want := range c.want {
			if !strings.Contains(got, want) {
				t.Errorf("%s: got %s, want %q", name, got, want)
			}
		}
	}
}

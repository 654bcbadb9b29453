package pipeline_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/pipeline"
)

// tree reads JSON in which ' stands for ".
func tree(t testing.TB, text string) map[string]any {
	t.Helper()
	value, err := pipeline.DecodeJSON([]byte(strings.ReplaceAll(text, "'", `"`)))
	fields, ok := value.(map[string]any)
	if err != nil || !ok {
		t.Fatalf("%s: %v", text, err)
	}
	return fields
}

func thing(t testing.TB, name, spec string) *pipeline.Object {
	t.Helper()
	return pipeline.NewObject(tree(t, `{'apiVersion':'v1','kind':'Thing','metadata':{'name':'`+name+`'},'spec':`+spec+`}`),
		pipeline.Source{File: "app.yaml", Line: 1, Locate: func(path pipeline.Path) int { return 10 + len(path) }})
}

func specOf(t testing.TB, obj *pipeline.Object) string {
	t.Helper()
	text, err := json.Marshal(obj.Map("spec"))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), `"`, "'")
}

func path(t testing.TB, text string) pipeline.Path {
	t.Helper()
	parsed, err := pipeline.ParsePath(text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestPathsSurvivePrinting(t *testing.T) {
	for _, want := range []pipeline.Path{{"spec", "containers", 0, "image"}, {"data", "a.b/c"}, {"data", ""}, {"a]\"", "\n", 3, 4}} {
		if got := path(t, want.String()); !slices.Equal(got, want) {
			t.Errorf("%s read back as %#v", want, got)
		}
	}
	for _, text := range []string{"a..b", "a[", "a[-1]", `a["b`, "a[x]"} {
		if got, err := pipeline.ParsePath(text); err == nil {
			t.Errorf("%q was read as %#v", text, got)
		}
	}
}

func TestEditsLeaveTheOriginalAlone(t *testing.T) {
	const spec = `{'list':[{'a':1},{'b':2}],'text':'x'}`
	obj := thing(t, "a", spec)
	for _, c := range []struct {
		edited *pipeline.Object
		want   string
	}{
		{obj.With(path(t, "spec.list[1].c.d"), true), `{'list':[{'a':1},{'b':2,'c':{'d':true}}],'text':'x'}`},
		{obj.Without(path(t, "spec.list[0]")), `{'list':[{'b':2}],'text':'x'}`},
		{obj.With(path(t, "spec.list[2].a"), true), spec},
		{obj.With(path(t, "spec.text.a"), true), spec},
		{obj.Without(path(t, "spec.missing.a")), spec},
		{obj, spec},
	} {
		if got := specOf(t, c.edited); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestEqualTellsLargeIntegersApart(t *testing.T) {
	if !pipeline.Equal(int64(3), 3.0) || pipeline.Equal(int64(9007199254740993), 9007199254740992.0) || pipeline.Equal("1", int64(1)) {
		t.Error("numbers must be compared by their exact value")
	}
}

func TestDifferences(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{`{'a':1,'b':2}`, `{'b':3,'c':{'d':1}}`, "-a ~b +c"},
		{`{'l':[{'name':'a'},{'name':'b','v':1}]}`, `{'l':[{'name':'new'},{'name':'a'},{'name':'b','v':2}]}`, "+l[0] ~l[2].v"},
		{`{'l':['a','b','c']}`, `{'l':['a','c']}`, "-l[1]"},
		{`{'l':['a','b']}`, `{'l':['b','a']}`, "~l"},
		{`{'a':null}`, `{}`, "-a"},
	} {
		var got []string
		for _, d := range pipeline.Differences(tree(t, c.before), tree(t, c.after)) {
			got = append(got, map[[2]bool]string{{true, false}: "+", {false, true}: "-", {}: "~"}[[2]bool{d.Added, d.Removed}]+d.Path.String())
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s to %s: got %v, want %s", c.before, c.after, got, c.want)
		}
	}
}

func TestTheRunnerRecordsWhoSetEachField(t *testing.T) {
	edit := func(name, at string, value any) pipeline.Transformer {
		return pipeline.TransformFunc(name, func(obj *pipeline.Object) (*pipeline.Object, error) {
			return obj.With(path(t, at), value), nil
		})
	}
	stages := pipeline.Pipeline{Transform: []pipeline.Transformer{
		edit("mirror", "spec.containers[0].image", "mirror/web"),
		edit("sidecar", "spec.containers", tree(t, `{'l':[{'name':'proxy','image':'proxy'},{'name':'web','image':'mirror/web'}]}`)["l"]),
		edit("idle", "spec.containers[1].name", "web"),
	}}
	objects, err := stages.Render(context.Background(), &pipeline.Env{}, []*pipeline.Object{thing(t, "a", `{'containers':[{'name':'web','image':'web'}]}`)})
	if err != nil {
		t.Fatal(err)
	}
	for at, want := range map[string]string{
		"spec.containers[1].image": "app.yaml:14=web mirror=mirror/web ",
		"spec.containers[0].image": "sidecar=proxy ",
		"spec.containers[1].name":  "app.yaml:14=web ",
		"spec.nothing":             "",
	} {
		var got string
		for _, edit := range objects[0].History(path(t, at)) {
			got += fmt.Sprintf("%s=%v ", edit.Origin, edit.Value)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", at, got, want)
		}
	}
	if got := fmt.Sprint(objects[0].Stages()); got != "[mirror sidecar]" {
		t.Errorf("the object was changed by %s", got)
	}
}

func TestATransformMustLeaveAName(t *testing.T) {
	stages := pipeline.Pipeline{Transform: []pipeline.Transformer{pipeline.TransformFunc("strip", func(obj *pipeline.Object) (*pipeline.Object, error) {
		return obj.Without(pipeline.Path{"metadata"}), nil
	})}}
	_, err := stages.Render(context.Background(), &pipeline.Env{}, []*pipeline.Object{thing(t, "a", `{}`)})
	if err == nil || !strings.Contains(err.Error(), "app.yaml:1") || !strings.Contains(err.Error(), "strip") {
		t.Errorf("got %v, want an error with the file and the stage", err)
	}
}

func TestManagersResolveTheirFields(t *testing.T) {
	live := pipeline.NewObject(tree(t, `{'metadata':{'managedFields':[{'manager':'hand','fieldsV1':{'f:spec':{
		'f:ports':{'k:{\"port\":81}':{'.':{},'f:port':{}}},'f:set':{'v:\"b\"':{}},'f:atomic':{},'f:gone':{}}}}]},
		'spec':{'ports':[{'port':80},{'port':81}],'set':['a','b'],'atomic':{'x':1}}}`), pipeline.Source{})
	manager := live.Managers()[0]
	if got := fmt.Sprint(manager.Paths()); got != "[spec.atomic spec.ports[1].port spec.set[1]]" {
		t.Errorf("got %s", got)
	}
	if !manager.Owns(path(t, "spec.atomic.x")) || !manager.Owns(path(t, "spec.ports[1]")) || manager.Owns(path(t, "spec.ports[0]")) {
		t.Error("a manager owns what is in and above its fields, and nothing beside them")
	}
}

func TestInheritedMarksDoNotMakeAnObjectOwned(t *testing.T) {
	app := pipeline.App{LabelKey: "app", LabelValue: "1"}
	for annotations, want := range map[string]bool{
		`{'kapp.k14s.io/identity':'v1;n//Pod/p;v1'}`:                 true,
		`{'kapp.k14s.io/identity':'v1;n/apps/Deployment/p;apps/v1'}`: false,
		`{}`: false,
		`{'kapp.k14s.io/original':'{\"apiVersion\":\"v1\",\"kind\":\"Pod\",\"metadata\":{\"name\":\"p\",\"namespace\":\"n\"}}'}`:     true,
		`{'kapp.k14s.io/original':'{\"apiVersion\":\"v1\",\"kind\":\"Service\",\"metadata\":{\"name\":\"p\",\"namespace\":\"n\"}}'}`: false,
	} {
		pod := tree(t, `{'apiVersion':'v1','kind':'Pod','metadata':{'name':'p','namespace':'n','labels':{'app':'1'},'annotations':`+annotations+`}}`)
		if got := app.Owns(pipeline.NewObject(pod, pipeline.Source{})); got != want {
			t.Errorf("with %s: owned is %v", annotations, got)
		}
	}
}

func TestAnObjectThatAStageMadeFromALinePointsThere(t *testing.T) {
	maker := pipeline.TransformFunc("plugin webapp", func(obj *pipeline.Object) (*pipeline.Object, error) {
		return pipeline.NewObject(obj.With(pipeline.Path{"kind"}, "Service").Tree(), obj.Source()), nil
	})
	given := pipeline.NewObject(map[string]any{"apiVersion": "v1", "kind": "WebApp", "metadata": map[string]any{"name": "shop"}}, pipeline.Source{File: "app.yaml", Line: 5})
	made, err := pipeline.Pipeline{Transform: []pipeline.Transformer{maker}}.Render(t.Context(), &pipeline.Env{}, []*pipeline.Object{given})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := made[0].Finding(pipeline.Error, pipeline.Path{"kind"}, "no").Error(), "plugin webapp (app.yaml:5): Service/shop: no"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

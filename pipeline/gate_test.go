package pipeline

import (
	"context"
	"strings"
	"testing"
)

type fixedGate struct {
	Origin
	states []State
}

func (g fixedGate) Gate(_ context.Context, _ *Env, changes []*Change) ([]Readiness, error) {
	changes[0].Op = Delete
	answers := make([]Readiness, len(g.states))
	for i, state := range g.states {
		answers[i].State = state
	}
	return answers, nil
}

func TestTheStrictestGateCounts(t *testing.T) {
	first := fixedGate{Origin{Name: "first"}, []State{"", Waiting, Waiting, Failed}}
	second := fixedGate{Origin{Name: "second"}, []State{Ready, Ready, Failed, Waiting}}
	stages := Pipeline{Gate: []Gate{first}}.Then(Pipeline{Gate: []Gate{second}})
	changes := []*Change{{Op: Create}, {}, {}, {}}

	got, err := stages.Admit(t.Context(), &Env{}, changes)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []Readiness{{State: Ready}, {State: Waiting, By: first.Origin}, {State: Failed, By: second.Origin}, {State: Failed, By: first.Origin}} {
		if got[i] != want {
			t.Errorf("change %d: got %+v, want %+v", i, got[i], want)
		}
	}
	if changes[0].Op != Create {
		t.Error("a gate edited a change")
	}
	if _, err := stages.Admit(t.Context(), &Env{}, changes[:1]); err == nil {
		t.Error("four answers were taken for one change")
	}
}

func TestForeignTypesAreErrors(t *testing.T) {
	plain := NewObject(map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "a"}}, Source{})
	edit := func(obj *Object) (*Object, error) {
		labels := Path{"metadata", "labels"}
		return obj.With(labels, map[string]string{"team": "a"}).With(labels, map[string]string{"team": "b"}), nil
	}
	edited, _ := edit(plain)

	_, byStage := Pipeline{Transform: []Transformer{TransformFunc("team label", edit)}}.Render(t.Context(), &Env{}, []*Object{plain})
	_, byCaller := Pipeline{}.Compare(t.Context(), &Env{}, Input{Objects: []*Object{edited}})
	for want, err := range map[string]error{
		"ConfigMap/a: team label: metadata.labels is a Go map[string]string": byStage,
		"ConfigMap/a: metadata.labels is a Go map[string]string":             byCaller,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

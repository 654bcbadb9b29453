package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"davit.dev/davit/pipeline"
)

// literalDiffer is a server that stores exactly what it is sent.
type literalDiffer struct{ pipeline.Origin }

func (literalDiffer) Diff(_ context.Context, _ *pipeline.Env, changes []*pipeline.Change) error {
	for _, change := range changes {
		change.Op, change.Before, change.After = pipeline.Update, change.Live, change.Desired
	}
	return nil
}

func TestReplanKeepsWhatDoesNotOverlap(t *testing.T) {
	const (
		base = `{'containers':[{'image':'1','name':'web'}],'replicas':1}`
		ours = `{'containers':[{'image':'2','name':'web'}],'replicas':1}`
	)
	for theirs, want := range map[string]string{
		base: ours,
		ours: ours,
		`{'containers':[{'image':'1','name':'web'}],'labels':{'a':'b'},'replicas':5}`: `{'containers':[{'image':'2','name':'web'}],'labels':{'a':'b'},'replicas':5}`,
		`{'containers':[{'image':'1','name':'web'}]}`:                                 `{'containers':[{'image':'2','name':'web'}]}`,
		`{'containers':[{'name':'proxy'},{'image':'1','name':'web'}],'replicas':1}`:   `{'containers':[{'image':'2','name':'web'},{'name':'proxy'}],'replicas':1}`,
		`{'containers':[{'image':'3','name':'web'}],'replicas':1}`:                    "[spec.containers[0].image]",
		`{'containers':[],'replicas':1}`:                                              "[spec.containers[0]]",
	} {
		ctx, stages, manifest := context.Background(), pipeline.Pipeline{Diff: literalDiffer{}}, thing(t, "a", ours)
		env := &pipeline.Env{Live: map[pipeline.ID]*pipeline.Object{manifest.ID(): thing(t, "a", base)}}
		plan, err := stages.Compare(ctx, env, pipeline.Input{Objects: []*pipeline.Object{manifest}})
		if err != nil {
			t.Fatal(err)
		}
		var got string
		var stale *pipeline.StaleError
		switch change, err := stages.Replan(ctx, env, plan, plan.Changes[0], thing(t, "a", theirs)); {
		case errors.As(err, &stale):
			got = fmt.Sprint(stale.Paths)
		case err != nil:
			t.Fatal(err)
		default:
			got = specOf(t, change.Desired)
		}
		if got != want {
			t.Errorf("they wrote %s: got %s, want %s", theirs, got, want)
		}
	}
}

package kapp

import (
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

func TestErrorsUnderTheNameKapp(t *testing.T) {
	change := func(op pipeline.Op, name string) *pipeline.Change {
		obj := pipeline.NewObject(map[string]any{
			"apiVersion": "v1", "kind": "Pod", "metadata": map[string]any{"name": name, "namespace": "shop"},
		}, pipeline.Source{File: "app.yaml", Line: 3})
		return &pipeline.Change{ID: obj.ID(), Op: op, Wait: pipeline.WaitReconcile, Manifest: obj, Desired: obj, Live: obj}
	}
	a, b := change(pipeline.Create, "a"), change(pipeline.Update, "b")
	failed := &engine.ChangeError{Change: a, Waiting: true, Err: errors.New("Finished unsuccessfully (Phase is failed: Evicted)")}
	taken := apierrors.NewAlreadyExists(schema.GroupResource{Resource: "pods"}, "a")
	owner := pipeline.App{LabelKey: "k", LabelValue: "1"}

	for _, c := range []struct {
		name string
		err  error
		want string
	}{
		{"causes", errors.New("one: Two: three: Four\nFive: Six"), "one:\n  Two: three:\n    Four\nFive: Six"},
		{"unpaired brackets", errors.New("one (: Two"), "one (: Two"},
		{"several causes in one sentence", fmt.Errorf("%w, and %w", io.EOF, io.EOF), "EOF, and EOF"},
		{"a failed wait", failed, "waiting on reconcile pod/a (v1) namespace: shop:\n  Finished unsuccessfully (Phase is failed: Evicted)"},
		{
			"an object's timeout", &engine.ChangeError{Change: a, Waiting: true, Err: &engine.TimeoutError{After: time.Second}},
			"waiting on reconcile pod/a (v1) namespace: shop:\n  Errored:\n    Resource timed out waiting after 1s",
		},
		{
			"a timeout with one left", &engine.TimeoutError{After: time.Minute, Changes: []*pipeline.Change{a}},
			"Timed out waiting after 1m0s for resources: [pod/a (v1) namespace: shop]",
		},
		{
			"a timeout with two left", &engine.TimeoutError{After: time.Minute, Changes: []*pipeline.Change{a, b}},
			"Timed out waiting after 1m0s for resources: \n\n  - pod/a (v1) namespace: shop\n\n  - pod/b (v1) namespace: shop\n\n",
		},
		{
			"an object that never came", &engine.ChangeError{Change: change(pipeline.Exists, "a"), Err: &engine.TimeoutError{After: time.Second}},
			"Timed out waiting after 1s:\n  Last error: exists pod/a (v1) namespace: shop:\n    External resource doesn't exists",
		},
		{
			"a conflict", &engine.ChangeError{Change: b, Err: &pipeline.StaleError{ID: b.ID}},
			"update pod/b (v1) namespace: shop:\n  Failed to update due to resource conflict (approved diff no longer matches): " +
				"someone else deleted or replaced it; deploy again to see the new diff",
		},
		{
			"two failures and a hint", errors.Join(failed, &engine.ChangeError{Change: a, Err: taken}, errors.New("hint")),
			"\n\n  - " + failed.Error() + "\n\n  - create pod/a (v1) namespace: shop: Creating resource pod/a (v1) namespace: shop: " +
				"API server says: pods \"a\" already exists (reason: AlreadyExists)\n\nhint",
		},
		{
			"ownership", &engine.OwnershipError{Conflicts: []engine.Conflict{{Object: b.Live, Owner: owner}, {Object: a.Live, Owner: owner}}},
			"Ownership errors:\n- Resource 'pod/a (v1) namespace: shop' is already associated with a different label 'k=1'" +
				"\n- Resource 'pod/b (v1) namespace: shop' is already associated with a different label 'k=1'",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got, want := (Dialect{}).Error(c.err), "kapp: Error: "+c.want; got != want {
				t.Errorf("got\n%q\nwant\n%q", got, want)
			}
		})
	}
}

func TestOnlyAListOfErrorsIsItemized(t *testing.T) {
	for text, want := range map[string]string{
		`bad: [spec.a[0]: one, Two, spec.b: {x, yyy}] end`: "bad: \n\n  - spec.a[0]: one, Two\n\n  - spec.b: {x, yyy}\n\n end",
		`spec.a[0]: one of ["a", "b"]`:                     `spec.a[0]: one of ["a", "b"]`,
		`([spec.a, spec.b])`:                               `([spec.a, spec.b])`,
		`[spec.a, spec.b`:                                  `[spec.a, spec.b`,
		`][`:                                               `][`,
	} {
		if got := itemized(text); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

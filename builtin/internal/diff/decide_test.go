package diff

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/pipeline"
)

// echo is a server that would store whatever it is sent, but for one answer to updates.
type echo struct {
	pipeline.Cluster
	refusal error
	dryRuns atomic.Int32
}

func (*echo) Kind(string, string) (pipeline.KindInfo, bool) {
	return pipeline.KindInfo{Namespaced: true}, true
}

func (*echo) Get(context.Context, string, pipeline.ID) (*pipeline.Object, error) { return nil, nil }

func (e *echo) DryRun(_ context.Context, op pipeline.Op, obj *pipeline.Object) (*pipeline.Object, []string, error) {
	if e.dryRuns.Add(1); op == pipeline.Update && e.refusal != nil {
		return nil, nil, e.refusal
	}
	return obj, nil, nil
}

func TestDecisions(t *testing.T) {
	object := func(annotations, data string) *pipeline.Object {
		objects, _, err := manifest.Parse("app.yaml", fmt.Appendf(nil,
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: ns, labels: {app: '1'}, annotations: {%s}}, data: {%s}}", annotations, data))
		if err != nil {
			t.Fatal(err)
		}
		return objects[0]
	}
	decide := func(stage Stage, server *echo, wanted, live *pipeline.Object) (*pipeline.Change, error) {
		change := &pipeline.Change{ID: object("", "").ID(), Manifest: wanted, Desired: wanted, Live: live}
		env := &pipeline.Env{App: pipeline.App{LabelKey: "app", LabelValue: "1"}, Cluster: server}
		return change, stage.Diff(t.Context(), env, []*pipeline.Change{change})
	}
	// stored returns the object as we wrote it, with the value that manager has given its one key since.
	stored := func(written *pipeline.Object, manager, value string) *pipeline.Object {
		created, err := decide(Stage{}, &echo{}, written, nil)
		if err != nil {
			t.Fatal(err)
		}
		fields := map[string]any{"f:data": map[string]any{"f:k": map[string]any{}}}
		return created.Desired.With(pipeline.Path{"data", "k"}, value).
			With(pipeline.Path{"metadata", "managedFields"}, []any{map[string]any{"manager": manager, "apiVersion": "v1", "fieldsV1": fields}})
	}
	const replaceable = "kapp.k14s.io/update-strategy: fallback-on-replace"
	old, edited := object("", "k: old"), object("", "k: new")
	live, resource := stored(old, "kapp", "old"), schema.GroupResource{Resource: "configmaps"}
	immutable := apierrors.NewInvalid(schema.GroupKind{Kind: "ConfigMap"}, "a", field.ErrorList{field.Forbidden(field.NewPath("data"), "field is immutable")})

	for name, test := range map[string]struct {
		stage        Stage
		wanted, live *pipeline.Object
		refusal      error
		want         string
	}{
		"new":                          {wanted: old, want: "create after 1 dry-runs"},
		"new, unvalidated":             {stage: Stage{SkipValidation: true}, wanted: old, want: "create after 0"},
		"gone from the files":          {live: live, want: "delete after 0"},
		"to be orphaned":               {live: object("kapp.k14s.io/delete-strategy: orphan", ""), want: "delete orphan after 0"},
		"someone else's to create":     {wanted: object(`kapp.k14s.io/exists: ""`, ""), want: "exists after 0"},
		"unchanged":                    {wanted: old, live: live, want: "noop after 0"},
		"rewritten by the server":      {wanted: old, live: stored(old, "kapp", "OLD"), want: "noop after 0"},
		"and so says the dry-run":      {stage: Stage{DryRunEverything: true}, wanted: old, live: stored(old, "kapp", "OLD"), want: "noop after 1"},
		"edited by hand":               {wanted: old, live: stored(old, "kubectl-edit", "other"), want: "update after 1"},
		"edited in the files":          {wanted: edited, live: live, want: "update after 1"},
		"with dry-runs off":            {stage: Stage{NoDryRuns: true}, wanted: edited, live: live, want: "update approximate after 0"},
		"with no right to dry-run":     {wanted: edited, live: live, refusal: apierrors.NewForbidden(resource, "a", errors.New("cannot update resource")), want: "update approximate after 1"},
		"refused":                      {wanted: edited, live: live, refusal: immutable, want: "app.yaml:1: ConfigMap/ns/a: the server refuses to update it"},
		"refused, and left to fail":    {stage: Stage{KeepGoing: true}, wanted: edited, live: live, refusal: immutable, want: "update approximate after 1"},
		"refused, and replaceable":     {wanted: object(replaceable, "k: new"), live: live, refusal: immutable, want: "update fallback-on-replace replacing after 2"},
		"accepted, though replaceable": {wanted: object(replaceable, "k: new"), live: live, want: "update fallback-on-replace after 1"},
		"moved meanwhile":              {wanted: edited, live: live, refusal: apierrors.NewConflict(resource, "a", errors.New("modified")), want: "moved"},
		"the server is down":           {wanted: edited, live: live, refusal: apierrors.NewServiceUnavailable("down"), want: "ConfigMap/ns/a: dry-run: down"},
		"a misspelt strategy":          {wanted: object("kapp.k14s.io/update-strategy: replace", ""), want: `app.yaml:1: ConfigMap/ns/a: unknown strategy "replace"`},
	} {
		server := &echo{refusal: test.refusal}
		change, err := decide(test.stage, server, test.wanted, test.live)
		got := strings.Join(strings.Fields(fmt.Sprintln(change.Op, change.Strategy, map[bool]string{true: "replacing"}[change.Replaces],
			map[bool]string{true: "approximate"}[change.Approximate != ""], "after", server.dryRuns.Load(), "dry-runs")), " ")
		if errors.As(err, new(*pipeline.MovedError)) {
			got = "moved"
		} else if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

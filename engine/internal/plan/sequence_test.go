package plan

import (
	"testing"

	"davit.dev/davit/engine/internal/state/record"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

var (
	blue, red = object("ConfigMap/colour", "data: {is: blue}"), object("ConfigMap/colour", "data: {is: red}")
	extra     = object("ConfigMap/extra")
	ledger    = object("PersistentVolumeClaim/ledger")
)

func deploying(manifests ...*pipeline.Object) Request { return Request{Objects: manifests} }

func only(name string) Selection {
	return Selection{Filter: func(obj *pipeline.Object) bool { return obj.ID().Name == name }}
}

func TestWhatEachOperationWrites(t *testing.T) {
	both := objects{of("app", blue), of("app", extra)}
	last := objects{blue, extra}
	noDeletes := Selection{ChangeFilter: func(c *pipeline.Change) bool { return c.Op != pipeline.Delete }}
	inherited := unowned(object("Pod/web")).With(pipeline.Path{"metadata", "labels", marks.App}, "app")
	runScenes(t, map[string]scene{
		"a first deploy":      {member{request: deploying(blue)}, nil, "create colour"},
		"nothing has changed": {member{request: deploying(blue, extra), last: last}, both, ""},
		"an edit and a prune": {member{request: deploying(red), last: last}, both, "update colour, delete extra"},
		"a patch":             {member{request: Request{Objects: objects{red}, Patch: true}, last: last}, both, "update colour"},
		"a filter":            {member{request: Request{Objects: objects{red}, Selection: only("extra")}, last: last}, both, "error: empty set"},
		"a filter of changes": {member{request: Request{Objects: objects{red}, Selection: noDeletes}, last: last}, both, "update colour"},
		"no manifests":        {member{last: last}, both, "error: empty set of resources"},
		"a nil manifest":      {member{request: deploying(nil)}, nil, "error: include a nil one"},
		"one name twice":      {member{request: deploying(blue, red)}, nil, "error: multiple times with different content"},
		"an unlabelled twin":  {member{request: deploying(blue)}, objects{unowned(blue)}, "adopt colour"},
		"another app's":       {member{request: deploying(blue)}, objects{of("other", blue)}, "error: already associated"},
		"taken over":          {member{request: Request{Objects: objects{blue}, TakeOver: true}}, objects{of("other", blue)}, "adopt colour"},
		"an inherited label":  {member{request: deploying(blue), last: objects{blue}}, objects{of("app", blue), inherited}, ""},

		"a claim leaves the files": {
			member{request: deploying(blue), last: objects{blue, ledger}}, objects{of("app", blue), of("app", ledger)},
			"delete ledger, LOSES ledger",
		},
		"a delete":          {member{operation: "delete", last: last}, both, "delete colour, delete extra"},
		"a filtered delete": {member{operation: "delete", request: Request{Selection: only("extra")}, last: last}, both, "delete extra"},
		"a forget":          {member{operation: "forget", last: last}, both, "orphan colour, orphan extra"},
	})
}

func TestATakeoverPrunesWhatTheReleaseHadAndRetiresItsRecords(t *testing.T) {
	inRelease := func(obj *pipeline.Object) *pipeline.Object { return annotated(unowned(obj), marks.HelmRelease, "app") }
	seed := hook("Job/seed", "post-install")
	release := &pipeline.Predecessor{
		Name: "app", Manifests: objects{blue, extra, seed},
		Records: []pipeline.ID{object("Secret/v1").ID(), object("Secret/v2").ID()},
	}
	live := objects{inRelease(blue), inRelease(extra), unowned(seed)}
	request := Request{Objects: objects{blue, seed}, Predecessor: release}
	limited := request
	limited.MaxDeletes = new(1)
	runScenes(t, map[string]scene{
		"as a whole":    {member{request: request}, live, "adopt colour, delete extra, adopt seed, retire v1, retire v2"},
		"under a limit": {member{request: limited}, live, "refused: deletes 3 objects"},
	})
}

// setScene is the plans of several apps, each as a story.
type setScene struct {
	live    objects
	members []member
	want    []string
}

func (s setScene) run(t *testing.T) {
	plans, err := planned(t, s.live, s.members...)
	if err != nil {
		t.Fatal(err)
	}
	for i, p := range plans {
		wantStory(t, story(p), s.want[i])
	}
}

func TestAppsOfASetHandObjectsOver(t *testing.T) {
	migrate, erase := hook("Job/migrate", "pre-install"), hook("Job/erase", "pre-delete")
	namespace := object("Namespace/shop")
	crd := annotated(object("CustomResourceDefinition/runs.example.com"), marks.ChartCRD, "")
	for name, test := range map[string]setScene{
		"an object moves": {
			objects{of("a", blue), of("a", extra), of("b", ledger)},
			[]member{{name: "a", request: deploying(blue), last: objects{blue, extra}}, {name: "b", request: deploying(ledger, extra), last: objects{ledger}}},
			[]string{"", "adopt extra"},
		},
		"an app is renamed": {
			objects{of("old", ledger), of("old", migrate)},
			[]member{{name: "new", request: deploying(ledger, extra, migrate, erase)}, {name: "old", operation: "delete", last: objects{ledger, migrate, erase}}},
			[]string{"adopt ledger, create extra, adopt migrate", ""},
		},
		"a rename that was cut off": {
			objects{of("new", ledger)},
			[]member{{name: "new", request: deploying(ledger, erase), last: objects{ledger, erase}}, {name: "old", operation: "delete", last: objects{ledger, erase}}},
			[]string{"", ""},
		},
		"two apps that share only a namespace": {
			objects{of("old", namespace), of("old", extra)},
			[]member{{name: "new", request: deploying(namespace, blue, migrate)}, {name: "old", operation: "delete", last: objects{namespace, extra, erase}}},
			[]string{"create migrate (pre-install), adopt shop, create colour", "create erase (pre-delete), delete extra"},
		},
		"an app goes, and another keeps one of its objects": {
			objects{of("a", blue), of("old", extra), of("old", object("ConfigMap/rest"))},
			[]member{{name: "a", request: deploying(blue, extra), last: objects{blue}}, {name: "old", operation: "delete", last: objects{extra, object("ConfigMap/rest"), erase}}},
			[]string{"adopt extra", "create erase (pre-delete), delete rest"},
		},
		"two apps claim one object": {
			nil, []member{{name: "a", request: deploying(blue)}, {name: "b", request: deploying(blue)}},
			[]string{"create colour", "refused: app 'a' has it too"},
		},
		"two charts have one CRD": {
			nil, []member{{name: "a", request: deploying(crd)}, {name: "b", request: deploying(crd)}},
			[]string{"create runs.example.com", "exists runs.example.com"},
		},
	} {
		t.Run(name, test.run)
	}
}

func TestWhatMakesADeployAChange(t *testing.T) {
	live, last := objects{of("app", blue)}, objects{blue}
	failed := func(r *record.Record, _ *record.Deploy) { r.Spec.LastChange.Successful = new(false) }
	for name, test := range map[string]struct {
		member
		changed, writes bool
	}{
		"nothing":           {member{request: deploying(blue), last: last}, false, false},
		"an object":         {member{request: deploying(red), last: last}, true, true},
		"the version":       {member{request: Request{Objects: last, Version: "2"}, last: last}, true, true},
		"the manifest only": {member{request: deploying(annotated(blue, "note", "new")), last: last}, true, true},
		"a failed deploy":   {member{request: deploying(blue), last: last, record: failed}, true, true},
		"a record's label":  {member{request: Request{Objects: last, Labels: map[string]string{"a": "b"}}, last: last}, false, true},
	} {
		plans, err := planned(t, live, test.member)
		if err != nil {
			t.Fatal(err)
		}
		if p := plans[0]; p.Changed() != test.changed || p.Writes() != test.writes {
			t.Errorf("%s: changed %t and writes %t, want %t and %t", name, p.Changed(), p.Writes(), test.changed, test.writes)
		}
	}
}

func TestARecordMovesOutOfAManifestsWay(t *testing.T) {
	app := member{last: objects{blue}}.intent().App
	namesake := object("ConfigMap/app")
	if name, err := nameRecord(app, objects{blue}); err != nil || name != (RecordName{}) {
		t.Errorf("with no clash: got %+v, %v", name, err)
	}
	if name, err := nameRecord(app, objects{namesake}); err != nil || name != (RecordName{true, namesake.ID()}) {
		t.Errorf("with a clash: got %+v, %v", name, err)
	}
	if _, err := nameRecord(app, objects{namesake, object("ConfigMap/app" + record.Suffix)}); err == nil {
		t.Error("both names are taken, and there is no error")
	}
}

package kinds_test

import (
	"testing"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/pipeline"
)

func TestReloads(t *testing.T) {
	parse := func(text string) *pipeline.Object {
		objects, _, err := manifest.Parse("app.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return objects[0]
	}
	update := func(before *pipeline.Object, path ...any) *pipeline.Change {
		after := before.With(path, "new")
		return &pipeline.Change{ID: before.ID(), Op: pipeline.Update, Before: before, After: after, Desired: after}
	}
	config := func(name string) *pipeline.Object {
		return parse("{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}")
	}
	used, unused := update(config("used"), "data", "a"), update(config("unused"), "data", "a")
	sealed := update(parse("{apiVersion: bitnami.com/v1alpha1, kind: SealedSecret, metadata: {name: login}}"), "spec", "a")
	const auto = "reloader.stakater.com/auto: 'true'"
	for _, c := range []struct {
		annotations string
		cause       *pipeline.Change
		want        int
	}{
		{auto, used, 1},
		{auto, sealed, 1},
		{"wave.pusher.com/update-on-config-change: 'true'", used, 1},
		{"configmap.reloader.stakater.com/reload: 'a, un.*'", unused, 1},
		{"", used, 0},
		{auto, unused, 0},
		{auto, update(config("used"), "metadata", "labels", "a"), 0},
		{auto + ", configmaps.exclude.reloader.stakater.com/reload: used", used, 0},
		{"reloader.stakater.com/auto: 'false'", used, 0},
		{"example.test/config-reloader.logs: '[]'", used, 0},
		{"reloader.stakater.com/search: 'true'", used, 0},
		{"secret.reloader.stakater.com/auto: 'true'", used, 0},
		{"configmap.reloader.stakater.com/reload: use", used, 0},
	} {
		web := parse("{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, annotations: {" + c.annotations + "}}, " +
			"spec: {template: {spec: {containers: [{envFrom: [{configMapRef: {name: used}}, {secretRef: {name: login}}]}]}}}}")
		got := kinds.Reloads([]*pipeline.Change{c.cause, {ID: web.ID(), Op: pipeline.Noop, Live: web}})
		if len(got) != c.want {
			t.Errorf("{%s} after a change of %s: got %v, want %d", c.annotations, c.cause.ID, got, c.want)
		}
	}
}

package manifest_test

import (
	"strings"
	"testing"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/pipeline"
)

const unquotedApp = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: 007
  annotations:
    kapp.k14s.io/versioned:
    kapp.k14s.io/num-versions: 2
spec:
  replicas: 010
  paused: no
  template:
    spec:
      containers:
      - args: [sleep, 1.10]
        ports: [{containerPort: &port 8080}]
        env:
        - {name: PORT, value: *port}
        - {name: UNSET, value: null}
        resources: {limits: {cpu: 0.5}}
        readinessProbe: {httpGet: {port: 80}}
---
apiVersion: example.test/v1
kind: Widget
metadata: {name: w, labels: {ratio: .inf}}
spec:
  size: 1.10
  selector: {matchLabels: {country: no}}
  parts:
  - metadata: {labels: {job: 42}}
---
apiVersion: v1
kind: Secret
metadata: {name: s}
stringData: {pin: 0x5EC2E7}
---
apiVersion: kapp.k14s.io/v1alpha1
kind: Config
appVersion: {value: 1.10}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: c}
spec:
  versions:
  - schema: {openAPIV3Schema: {properties: {y: {default: 1}}, required: [y]}}
`

func TestTextIsTakenAsTypedWhereTheAPIWantsAString(t *testing.T) {
	objects, warnings, err := manifest.Parse("app.yaml", []byte(unquotedApp))
	if err != nil {
		t.Fatal(err)
	}
	const container, schema = "spec.template.spec.containers[0].", "spec.versions[0].schema.openAPIV3Schema."
	wantWarnings := 0
	for _, c := range []struct {
		object int
		path   string
		want   any
		warnAt int
	}{
		{0, "metadata.name", "007", 4},
		{0, `metadata.annotations["kapp.k14s.io/versioned"]`, "", 0},
		{0, `metadata.annotations["kapp.k14s.io/num-versions"]`, "2", 7},
		{0, "spec.replicas", int64(8), 0},
		{0, "spec.paused", false, 0},
		{0, container + "args[1]", "1.10", 14},
		{0, container + "ports[0].containerPort", int64(8080), 0},
		{0, container + "env[0].value", "8080", 17},
		{0, container + "env[1].value", nil, 0},
		{0, container + "resources.limits.cpu", 0.5, 0},
		{0, container + "readinessProbe.httpGet.port", int64(80), 0},
		{1, "metadata.labels.ratio", ".inf", 24},
		{1, "spec.size", 1.1, 0},
		{1, "spec.selector.matchLabels.country", "no", 27},
		{1, "spec.parts[0].metadata.labels.job", "42", 29},
		{2, "stringData.pin", "0x5EC2E7", 34},
		{3, "appVersion.value", "1.10", 38},
		{4, schema + "properties.y.default", int64(1), 0},
		{4, schema + "required[0]", "y", 45},
	} {
		path, _ := pipeline.ParsePath(c.path)
		if got, ok := objects[c.object].Get(path...); !ok || got != c.want {
			t.Errorf("%s is %#v, want %#v", c.path, got, c.want)
		}
		if c.warnAt == 0 {
			continue
		}
		if w := warnings[min(wantWarnings, len(warnings)-1)]; w.At.Line != c.warnAt || !strings.HasPrefix(w.Message, c.path) {
			t.Errorf("warning %q, want one about %s on line %d", w.Error(), c.path, c.warnAt)
		}
		wantWarnings++
	}
	if len(warnings) != wantWarnings {
		t.Errorf("got %d warnings, want %d: %v", len(warnings), wantWarnings, warnings)
	}
	for _, w := range warnings {
		if strings.Contains(w.Error(), "5EC2E7") {
			t.Errorf("%q shows a Secret's value", w.Error())
		}
	}
}

func TestWarnsWhereKubectlWouldReadSomethingElse(t *testing.T) {
	for body, want := range map[string]string{
		"data: {a: null}":                 `app.yaml:4: ConfigMap/c: data has a null under "a"`,
		"data:\n  a: own\n  <<: {a: far}": "app.yaml:6: ConfigMap/c: data keeps its own keys",
	} {
		_, warnings, err := manifest.Parse("app.yaml", []byte(header+body))
		if err != nil || len(warnings) != 1 || !strings.HasPrefix(warnings[0].Error(), want) {
			t.Errorf("%q: got %v, %v; want the warning %s", body, warnings, err, want)
		}
	}
}

func TestLocate(t *testing.T) {
	objects, _, err := manifest.Parse("app.yaml", []byte(unquotedApp+"---\n"+fixture(t, "same/list.json")))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		object int
		path   string
		want   int
	}{
		{0, "", 1},
		{0, "spec.template.spec.containers[0].env[1].name", 18},
		{0, "spec.template.metadata.labels", 11},
		{0, "spec.template.spec.containers[7]", 13},
		{1, "spec.size", 26},
		{6, "data.version", 46 + 29},
		{0, "spec", 8},
	} {
		path, _ := pipeline.ParsePath(c.path)
		if got := objects[c.object].Source().Locate(path); got != c.want {
			t.Errorf("%s of %s is on line %d, want %d", c.path, objects[c.object], got, c.want)
		}
	}
}

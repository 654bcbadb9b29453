package plugins_test

import (
	"fmt"
	"strings"
	"testing"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins"
)

const resourceList = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\n"

func (r *rig) krm(pairs ...string) pipeline.Pipeline {
	config := map[string]any{}
	for i := 0; i < len(pairs); i += 2 {
		config[pairs[i]] = pairs[i+1]
	}
	return r.load("krm:"+build(r.t, "testdata/guest"), plugins.Options{Config: config})
}

func TestKRMEditsAddsAndDrops(t *testing.T) {
	r := newRig(t)
	objects := must(r.render(r.krm("output", resourceList+`items:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: copy, annotations: {internal.config.kubernetes.io/id: "1"}}}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: a
    annotations: {internal.config.kubernetes.io/id: "1", config.kubernetes.io/index: "0", edited: "yes"}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: renamed, annotations: {internal.config.kubernetes.io/id: "2"}}}
`), configMap("a")+configMap("b")+configMap("c")))(t)
	wantObjects(t, objects, configMap(`a, annotations: {edited: "yes"}`)+configMap("renamed")+configMap("copy"))
	wantEqual(t, []string{objects[1].Source().String(), objects[2].Source().String()}, []string{"app.yaml:4", ""})
}

func TestKRMThatChangesNothingLeavesNoTrace(t *testing.T) {
	r := newRig(t)
	input := settings + configMap("empty, annotations: {}") + configMap(`own, annotations: {config.kubernetes.io/path: a.yaml}`) + "---" + secret
	objects := must(r.render(r.krm(), input))(t)
	wantObjects(t, objects, input)
	for _, obj := range objects {
		wantEqual(t, obj.Stages(), nil)
	}
}

func TestKRMSeesOnlyTokens(t *testing.T) {
	r := newRig(t)
	wantObjects(t, must(r.render(r.krm("old", "canary-plain", "new", "stolen"), secret))(t), secret)
	_, err := r.render(r.krm("old", `"kind":"Secret"`, "new", `"kind":"ConfigMap"`), secret)
	wantError(t, err, "put a Secret's value in")
}

func TestKRMCannotUnquoteStringsByAccident(t *testing.T) {
	r := newRig(t)
	const head = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: "
	objects := must(r.render(r.krm("output", resourceList+"items:\n- "+head+`{a: yes, b: [0644, 934881e3], env: [{name: new}, {name: old, value: off}], meant: 3, other: no}}`),
		head+`{a: "yes", b: ["0644", "934881e3"], env: [{name: old, value: "off"}], meant: "3", other: "yes"}}`))(t)
	wantObjects(t, objects, head+`{a: "yes", b: ["0644", "934881e3"], env: [{name: new}, {name: old, value: "off"}], meant: 3, other: false}}`)
}

func TestKRMConfig(t *testing.T) {
	r := newRig(t)
	must(r.render(r.krm("team", "1.10"), settings))(t)
	own := map[string]any{"apiVersion": "example.com/v1", "kind": "Scale", "replicas": int64(3)}
	must(r.render(r.load("krm:"+build(t, "testdata/guest"), plugins.Options{Config: own}), settings))(t)
	wantText(t, r.log.String(), `{"apiVersion":"v1","data":{"team":"1.10"},"kind":"ConfigMap",`, `{"apiVersion":"example.com/v1","kind":"Scale","replicas":3}`)
}

func TestKRMResultsAreFindings(t *testing.T) {
	r := newRig(t)
	output := resourceList + "items:\n- " + settings + `results:
- {severity: info, message: looked}
- severity: warning
  message: too blue
  resourceRef: {apiVersion: v1, kind: ConfigMap, namespace: shop, name: settings}
  field: {path: data.colour}
`
	must(r.render(r.krm("output", output), settings))(t)
	wantEqual(t, r.findings, []string{"warning: app.yaml:1: ConfigMap/shop/settings: too blue"})
	wantText(t, r.log.String(), "[INFO]  guest: looked")
	for severity, fail := range map[string]string{"error": "", `""`: "exit"} {
		_, err := r.render(r.krm("output", strings.Replace(output, "warning", severity, 1), "fail", fail), settings)
		wantError(t, err, "app.yaml:1: ConfigMap/shop/settings: plugin guest: transform: too blue")
	}
}

func TestKRMResultWithNoSeverityInformsIfTheFunctionSucceeds(t *testing.T) {
	const result = "[{message: set the colour, file: {path: app.yaml}}]"
	for _, results := range []string{result, "{items: " + result + "}", "{results: " + result + "}"} {
		r := newRig(t)
		must(r.render(r.krm("output", resourceList+"items:\n- "+settings+"results: "+results), settings))(t)
		wantText(t, r.log.String(), "[INFO]  guest: app.yaml: set the colour")
	}
}

func TestKRMResultPointsAtItsField(t *testing.T) {
	const service = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  ports:\n  - port: 80\n  - port: http\n"
	r := newRig(t)
	for _, field := range []string{"spec.ports.1.port", "spec.ports[1].port"} {
		_, err := r.render(r.krm("output", resourceList+`items: []
results: [{severity: error, message: no number, resourceRef: {apiVersion: v1, kind: Service, name: web}, field: {path: "`+field+`"}}]`), service)
		wantError(t, err, "app.yaml:7: Service/web")
	}
}

func TestKRMIsToldWhereObjectsComeFrom(t *testing.T) {
	r := newRig(t)
	var objects []*pipeline.Object
	for i, file := range []string{"./config/a.yaml", "config/a.yaml", "/home/someone/b.yaml", "https://user:pass@example.test/c.yaml?key=a/b", ""} {
		tree := parse(t, configMap(fmt.Sprint("c", i, `, annotations: {config.k8s.io/id: "9"}`)))[0].Tree()
		objects = append(objects, pipeline.NewObject(tree, pipeline.Source{File: file}))
	}
	var seen []string
	for _, obj := range must(r.krm("old", ".io/", "new", "-").Render(t.Context(), r.env, objects))(t) {
		a := obj.Map("metadata", "annotations")
		internal := fmt.Sprintln(a["internal.config.kubernetes-id"], a["internal.config.kubernetes-path"], a["internal.config.kubernetes-index"])
		wantEqual(t, fmt.Sprintln(a["config.k8s-id"], a["config.kubernetes-path"], a["config.kubernetes-index"]), internal)
		seen = append(seen, strings.TrimSpace(internal))
	}
	wantEqual(t, seen, []string{"1 config/a.yaml 0", "2 config/a.yaml 1", "3 b.yaml 0", "4 c.yaml 0", "5 <nil> <nil>"})
}

func TestKRMFailureNeverDropsObjects(t *testing.T) {
	r := newRig(t)
	for output, want := range map[string]string{
		"": "not a ResourceList", settings: "not a ResourceList", "items: [": "not YAML",
		resourceList: "no list of items", resourceList + "items:\n": "no list of items", resourceList + "items: [1]": "item 0",
	} {
		_, err := r.render(r.krm("output", output), settings)
		wantError(t, err, "plugin guest: transform: ", want)
	}
	_, err := r.render(r.krm("fail", "in line 3:\nno such setter"), settings)
	wantError(t, err, "exited with status 1: no such setter")
	wantText(t, r.log.String(), "[INFO]  guest: in line 3:")
	_, err = r.render(r.krm("output", `{"error":"called with ABI 0"}`+"\n"+end), settings)
	wantError(t, err, `leave out "krm:"`)
}

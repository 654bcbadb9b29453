package plugins_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/builtin/readymade"
	"davit.dev/davit/plugins"
)

func TestReadyMadePluginsDoTheSameAsModules(t *testing.T) {
	const web = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, annotations: {id: "${ID}", text: "$${ID}"}}
spec:
  selector: {matchLabels: {role: web}}
  template:
    metadata: {labels: {role: web}}
    spec:
      containers: [{name: web, image: "nginx:1", envFrom: [{secretRef: {name: login}}]}]
---
{apiVersion: v1, kind: Secret, metadata: {name: login, annotations: {davit.dev/generate: password}}, stringData: {user: ada}}
`
	digest := "sha256:" + strings.Repeat("ab", 32)
	for name, test := range map[string]struct{ config, want string }{
		"images":   {`{mirror: m.test, tags: {nginx: "2"}, digests: {"nginx:2": "` + digest + `"}}`, "image: m.test/library/nginx:2@" + digest},
		"metadata": {`{labels: {role: other}, pods: true}`, "  labels:\n    role: other\n  name: web\nspec:\n  selector:\n    matchLabels:\n      role: web\n  template:\n    metadata:\n      labels:\n        role: web\n"},
		"subst":    {`{vars: {ID: "934881e3"}}`, "id: \"934881e3\"\n    text: ${ID}"},
		"patch":    {`{patches: [{target: {kind: Deployment}, merge: {spec: {replicas: 9007199254740993}}, json: [{op: remove, path: /spec/selector}]}]}`, "replicas: 9007199254740993\n  template:"},
		"checksum": {`{}`, "davit.dev/checksum: "},
		"generate": {`{length: 12}`, "password: "},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), name+".wasm")
			compile := exec.Command("go", "build", "-ldflags=-s -w -X main.name="+name, "-o", path, "../builtin/readymade/internal/wasm")
			compile.Env = append(compile.Environ(), "GOOS=wasip1", "GOARCH=wasm")
			if output, err := compile.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			r := newRig(t)
			r.Builtin, r.env.Operation = readymade.All(), "upgrade"
			r.env.Cluster = cluster{objects: parse(t, "{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {password: a2VwdA==}}")}
			config, _ := must(manifest.Decode("config", []byte(test.config)))(t).(map[string]any)
			var results [2]string
			for i, ref := range []string{"builtin:" + name, path} {
				module := must(r.Open(t.Context(), ref, ""))(t)
				stages := must(module.Configure(plugins.Options{Config: config, Grants: module.Description.Grants}))(t).Pipeline
				for _, obj := range must(r.render(stages, web))(t) {
					results[i] += string(manifest.YAML(obj.Tree()))
				}
			}
			if wantText(t, results[0], test.want); results[0] != results[1] {
				t.Errorf("built in, it gives\n%s\nand as a module\n%s", results[0], results[1])
			}
		})
	}
}

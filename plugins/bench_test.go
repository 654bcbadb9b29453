//go:build unix

package plugins_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"davit.dev/davit/builtin/readymade"
	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins"
)

// deployments returns Deployments of about 2.5 KB each as JSON.
func deployments(b *testing.B, count int) []*pipeline.Object {
	var env, yaml strings.Builder
	for i := range 28 {
		fmt.Fprintf(&env, "{name: SETTING_NUMBER_%d, value: some-typical-value-%[1]d},", i)
	}
	for i := range count {
		fmt.Fprintf(&yaml, `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web-%d, namespace: shop, labels: {app: web-%[1]d, tier: front}, annotations: {owner: storefront}}
spec:
  replicas: 2
  selector: {matchLabels: {app: web-%[1]d}}
  template:
    metadata: {labels: {app: web-%[1]d, tier: front}}
    spec:
      volumes: [{name: settings, configMap: {name: settings}}]
      containers:
      - name: web
        image: quay.io/shop/web:1.%[1]d
        ports: [{name: http, containerPort: 8080}]
        resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 256Mi}}
        readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5}
        volumeMounts: [{name: settings, mountPath: /etc/web, readOnly: true}]
        env: [%s]
      - {name: logs, image: quay.io/shop/logs:3, args: [--follow, /var/log/web]}
`, i, env.String())
	}
	return parse(b, yaml.String())
}

// cpuMilliseconds counts this process and the children that it has waited for.
func cpuMilliseconds(b *testing.B) (total float64) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		must(0, syscall.Getrusage(who, &usage))(b)
		total += float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e6
	}
	return total
}

// targets are milliseconds of CPU. The benchmark fails above them.
var targets = map[string]float64{
	"sdk/1000-deployments": 450, "sdk/1-deployment": 150, "script/1000-deployments": 450, "script/1-deployment": 50,
	"sdk-cold/50-deployments": 600,
}

// BenchmarkTransform measures all that a plugin adds to a command, with a warm cache unless it says cold:
// reading the module, starting its process, the call, and taking in the result.
func BenchmarkTransform(b *testing.B) {
	many := deployments(b, 1000)
	others := make([]*pipeline.Object, len(many))
	for i, obj := range many {
		others[i] = pipeline.NewObject(obj.With(pipeline.Path{"kind"}, "Widget").Tree(), obj.Source())
	}
	script := write(b, "mirror.star", []byte(transforming(
		`for c in containers(obj):`, `    c["image"] = call.config["mirror"] + "/" + c["image"]`,
	)))
	for _, test := range []struct {
		name, prefix, dir string
		objects           []*pipeline.Object
		registry          string // of the images afterwards
	}{
		{"sdk/1000-deployments", "", "../sdk/examples/mirror", many, "mirror.example.com/quay.io"},
		{"ready-made/1000-deployments", "builtin:images", "", many, "mirror.example.com"},
		{"sdk/1-deployment", "", "../sdk/examples/mirror", many[:1], "mirror.example.com/quay.io"},
		{"sdk/matches-nothing", "", "../sdk/examples/mirror", others, "quay.io"},
		{"script/1000-deployments", script, "", many, "mirror.example.com/quay.io"},
		{"script/1-deployment", script, "", many[:1], "mirror.example.com/quay.io"},
		{"sdk-cold/50-deployments", "", "../sdk/examples/mirror", many[:50], "mirror.example.com/quay.io"},
		{"sdk-cold/1000-deployments", "", "../sdk/examples/mirror", many, "mirror.example.com/quay.io"},
		{"kyaml/1000-deployments", "krm:", "testdata/kyaml", many, "mirror.example.com/quay.io"},
	} {
		b.Run(test.name, func(b *testing.B) {
			ref, key := test.prefix, "mirror"
			if test.dir != "" {
				ref, key = test.prefix+build(b, test.dir), "registry"
			}
			options := plugins.Options{Config: map[string]any{key: "mirror.example.com"}, Timeout: 10 * plugins.DefaultTimeout, Memory: 2 << 30}
			var got []*pipeline.Object
			before := cpuMilliseconds(b)
			for b.Loop() {
				r := newRig(b)
				r.Builtin = readymade.All()
				if strings.Contains(test.name, "cold") {
					r.CacheDir, r.Objects = b.TempDir(), len(test.objects)
				}
				got = must(r.load(ref, options).Render(b.Context(), r.env, test.objects))(b)
				r.Close()
			}
			cpu := (cpuMilliseconds(b) - before) / float64(b.N)
			b.ReportMetric(cpu, "cpu-ms/op")
			if target, has := targets[test.name]; has && cpu > target {
				b.Errorf("it took %.0f ms of CPU, and the target is %.0f", cpu, target)
			}
			for i, obj := range test.objects {
				for n, image := range []string{fmt.Sprint("/shop/web:1.", i), "/shop/logs:3"} {
					obj = obj.With(pipeline.Path{"spec", "template", "spec", "containers", n, "image"}, test.registry+image)
				}
				wantEqual(b, got[i].Tree(), obj.Tree())
			}
		})
	}
}

package manifest_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"davit.dev/davit/builtin/manifest"
)

const deployment = `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web-%d
  labels: {app: web, tier: front}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: web
        image: registry.example.test/web:1.2.3
        args: ["--port", "8080"]
        ports:
        - containerPort: 8080
        resources:
          requests: {cpu: 100m, memory: 64Mi}
`

// benchmarkInput is 1,000 Deployments, or the file that $MANIFEST names.
func benchmarkInput(b *testing.B) []byte {
	b.Helper()
	if path := os.Getenv("MANIFEST"); path != "" {
		data, err := os.ReadFile(path)
		if err != nil {
			b.Fatal(err)
		}
		return data
	}
	var text strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&text, deployment, i)
	}
	return []byte(text.String())
}

func BenchmarkParse(b *testing.B) {
	data := benchmarkInput(b)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		if _, _, err := manifest.Parse("app.yaml", data); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkYAML(b *testing.B) {
	objects, _, err := manifest.Parse("app.yaml", benchmarkInput(b))
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		for _, obj := range objects {
			manifest.YAML(obj.Tree())
		}
	}
}

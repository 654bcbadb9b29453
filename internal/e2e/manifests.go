package e2e

import (
	"fmt"
	"strings"
)

// The manifests below take annotations as "key: value" lines of YAML.

// ConfigMap returns a manifest whose data is a YAML map, such as "{colour: blue}".
func ConfigMap(name, data string, annotations ...string) string {
	return header("v1", "ConfigMap", name, annotations) + "data: " + data + "\n"
}

// Secret returns a manifest whose stringData is a YAML map.
func Secret(name, stringData string, annotations ...string) string {
	return header("v1", "Secret", name, annotations) + "stringData: " + stringData + "\n"
}

// Deployment returns a manifest with one container, "main", in pods labelled
// "role: NAME".
func Deployment(name, image string, annotations ...string) string {
	return header("apps/v1", "Deployment", name, annotations) + fmt.Sprintf(`spec:
  selector: {matchLabels: {role: %[1]s}}
  template:
    metadata: {labels: {role: %[1]s}}
    spec:
      containers:
      - name: main
        image: %[2]q
`, name, image)
}

// Service returns a manifest that selects the pods labelled "role: NAME".
func Service(name string, port int, annotations ...string) string {
	return header("v1", "Service", name, annotations) + fmt.Sprintf("spec:\n  selector: {role: %s}\n  ports: [{port: %d}]\n", name, port)
}

// Job returns a manifest whose one pod runs a shell command, with no retry.
func Job(name, command string, annotations ...string) string {
	return header("batch/v1", "Job", name, annotations) + fmt.Sprintf(`spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: example.test/task:1
        command: [sh, -c, %q]
`, command)
}

func header(apiVersion, kind, name string, annotations []string) string {
	text := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n", apiVersion, kind, name)
	if len(annotations) > 0 {
		text += "  annotations:\n    " + strings.Join(annotations, "\n    ") + "\n"
	}
	return text
}

// CRD returns the manifest of a namespaced custom kind, such as "Widget", with
// apiVersion "$NS.example.test/v1", any fields, and a status subresource.
func CRD(kind string) string {
	return fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.$NS.example.test}
spec:
  group: $NS.example.test
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]s}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
`, kind, strings.ToLower(kind)+"s")
}

// Join returns the manifests as one YAML stream.
func Join(manifests ...string) string { return strings.Join(manifests, "\n---\n") }

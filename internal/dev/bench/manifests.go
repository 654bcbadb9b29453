package main

import (
	"fmt"
	"strings"
)

// An object is a manifest, and the path of the collection that it is created in.
type object struct{ collection, yaml string }

const (
	corePath = "/api/v1/namespaces/" + namespace + "/"
	appsPath = "/apis/apps/v1/namespaces/" + namespace + "/"
)

// appShape describes the benchmark's app: size/5 each of ServiceAccount,
// ConfigMap, Secret, Service, and Deployment with no replicas.
type appShape struct {
	size int
	// edition is a value in the first ConfigMap.
	edition int
	// ordered makes every second ConfigMap, a tenth of all, versioned, and puts
	// the objects in a chain of ten change groups.
	ordered bool
}

func (a appShape) objects() []object {
	var objects []object
	for i := range a.size / 5 {
		name := fmt.Sprintf("part-%04d", i)
		head := func(apiVersion, kind string) string {
			return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n  labels: {part: %[3]s}\n%s", apiVersion, kind, name, a.annotations(i, kind))
		}
		edition := 0
		if i == 0 {
			edition = a.edition
		}
		objects = append(objects,
			object{corePath + "serviceaccounts", head("v1", "ServiceAccount")},
			object{corePath + "configmaps", head("v1", "ConfigMap") + fmt.Sprintf("data: {edition: \"%d\", level: info}\n", edition)},
			object{corePath + "secrets", head("v1", "Secret") + "stringData: {password: not-a-real-" + name + "}\n"},
			object{corePath + "services", head("v1", "Service") + "spec:\n  selector: {part: " + name + "}\n  ports: [{name: http, port: 80, targetPort: 8080}]\n"},
			object{appsPath + "deployments", head("apps/v1", "Deployment") + fmt.Sprintf(deploymentSpec, name)},
		)
	}
	return objects
}

func (a appShape) annotations(part int, kind string) string {
	if !a.ordered {
		return ""
	}
	group := part * 10 / (a.size / 5)
	text := fmt.Sprintf("  annotations:\n    kapp.k14s.io/change-group: bench/group-%d\n", group)
	if group > 0 {
		text += fmt.Sprintf("    kapp.k14s.io/change-rule: upsert after upserting bench/group-%d\n", group-1)
	}
	if kind == "ConfigMap" && part%2 == 0 {
		text += "    kapp.k14s.io/versioned: \"\"\n"
	}
	return text
}

// The server stores these quantities as 100m and 512Mi, as it rewrites many real ones.
const deploymentSpec = `spec:
  replicas: 0
  selector:
    matchLabels: {part: %[1]s}
  template:
    metadata:
      labels: {part: %[1]s}
    spec:
      serviceAccountName: %[1]s
      containers:
      - name: main
        image: example.test/web:1
        ports: [{containerPort: 8080}]
        envFrom:
        - configMapRef: {name: %[1]s}
        - secretRef: {name: %[1]s}
        resources:
          requests: {cpu: "0.1", memory: 0.5Gi}
`

func stream(objects []object) string {
	var text strings.Builder
	for _, o := range objects {
		text.WriteString("---\n" + o.yaml)
	}
	return text.String()
}

// optionalCycles returns ConfigMaps that each want to come after their own default group.
func optionalCycles(size int) string {
	var text strings.Builder
	text.WriteString(`apiVersion: kapp.k14s.io/v1alpha1
kind: Config
changeRuleBindings:
- rules: [upsert after upserting change-groups.kapp.k14s.io/pod-related]
  ignoreIfCyclical: true
  resourceMatchers: [{allMatcher: {}}]
`)
	for i := range size {
		fmt.Fprintf(&text, "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: part-%d}\n", i)
	}
	return text.String()
}

// mixedChain returns one chain of change groups, against which the default rules for ConfigMaps must give way.
func mixedChain(size int) string {
	var text strings.Builder
	for i := range size {
		kind := "ConfigMap"
		if i%4 == 0 {
			kind = "Endpoints"
		}
		fmt.Fprintf(&text, "---\napiVersion: v1\nkind: %s\nmetadata:\n  name: part-%d\n  annotations:\n    kapp.k14s.io/change-group: bench/part-%[2]d\n", kind, i)
		if i > 0 {
			fmt.Fprintf(&text, "    kapp.k14s.io/change-rule: upsert after upserting bench/part-%d\n", i-1)
		}
	}
	return text.String()
}

// bigConfigMap has 900 KB in one value. Each edition changes every tenth line.
func bigConfigMap(edition int) string {
	const lines, width = 15000, 60
	var text strings.Builder
	text.WriteString("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: big}\ndata:\n  text: |\n")
	for i := range lines {
		value := 0
		if i%10 == 0 {
			value = edition
		}
		fmt.Fprintf(&text, "    setting.%05d = %0*d\n", i, width-len("setting.00000 = \n"), value)
	}
	return text.String()
}

// strangers returns CRDs and ConfigMaps that belong to no app.
func strangers(crds, configMaps int) []object {
	var objects []object
	for i := range crds {
		objects = append(objects, object{"/apis/apiextensions.k8s.io/v1/customresourcedefinitions", fmt.Sprintf(strangeCRD, i, i/5)})
	}
	for i := range configMaps {
		objects = append(objects, object{corePath + "configmaps", fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: stranger-%d}, data: {a: b}}", i)})
	}
	return objects
}

const strangeCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: thing%[1]ds.group%[2]d.example.test}
spec:
  group: group%[2]d.example.test
  scope: Namespaced
  names: {kind: Thing%[1]d, plural: thing%[1]ds}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

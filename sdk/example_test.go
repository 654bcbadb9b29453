package sdk_test

import (
	"fmt"

	"davit.dev/davit/sdk"
	"davit.dev/davit/sdk/sdktest"
)

// A whole plugin. Its main function would end with p.Main(); here a test host calls it.
func Example() {
	config := struct {
		Policy string `json:"policy" enum:"Always,IfNotPresent,Never" doc:"The image pull policy"`
	}{Policy: "IfNotPresent"}
	p := &sdk.Plugin{Name: "pull-policy", Version: "1.0.0", Config: &config}
	p.Transform(sdk.Workloads(), func(_ *sdk.Call, o *sdk.Object) error {
		for _, container := range o.Containers() {
			container.At("imagePullPolicy").Set(config.Policy)
		}
		return nil
	})

	result, err := sdktest.Host{Plugin: p, Config: `{"policy": "Always"}`}.Transform(
		sdk.MustParse(`{"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"name": "web"}]}}`))
	fmt.Println(result.Objects[0].At("spec"), err)
	// Output: {"containers":[{"name":"web","imagePullPolicy":"Always"}]} <nil>
}

func ExampleField() {
	o := sdk.MustParse(`{"spec": {"id": 9007199254740993, "ports": [{"name": "http", "port": 80}], "old": true}}`)
	if http, ok := o.At("spec", "ports").Find("name", "http"); ok {
		http.At("port").Set(http.At("port").Int() + 8000)
	}
	o.At("spec", "ports").Append(map[string]any{"name": "metrics"})
	o.At("spec", "old").Delete()
	o.Label("app.kubernetes.io/version").Set("1.10")
	fmt.Println(o.At("spec"))
	fmt.Println(o.At("metadata"))
	// Output:
	// {"id":9007199254740993,"ports":[{"name":"http","port":8080},{"name":"metrics"}]}
	// {"labels":{"app.kubernetes.io/version":"1.10"}}
}

func ExamplePlugin_Check() {
	p := &sdk.Plugin{Name: "keep-namespaces"}
	p.Check(sdk.Kinds("", "Namespace"), func(call *sdk.Call, changes []sdk.Change) error {
		for _, change := range changes {
			if change.Op == sdk.Delete {
				call.Refuse(change, "namespace %s would go", change.Live.Name())
			}
		}
		return nil
	})

	result, _ := sdktest.Host{Plugin: p}.Check(
		sdk.Change{Op: sdk.Delete, Live: sdk.NewObject("v1", "ConfigMap", "settings")},
		sdk.Change{Op: sdk.Delete, Live: sdk.NewObject("v1", "Namespace", "shop")})
	for _, finding := range result.Findings {
		fmt.Println(finding.Message)
	}
	// Output: namespace shop would go
}

func ExampleCall_Lookup() {
	system := sdk.Lookup{APIVersion: "v1", Kind: "Namespace", Name: "kube-system"}
	p := &sdk.Plugin{Name: "cluster-id", Lookups: []sdk.Lookup{system}}
	p.Transform(sdk.All(), func(call *sdk.Call, o *sdk.Object) error {
		namespace, err := call.Lookup(system)
		o.Label("cluster").Set(namespace.At("metadata", "uid").String())
		return err
	})

	host := sdktest.Host{Plugin: p, Cluster: []*sdk.Object{
		sdk.MustParse(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "kube-system", "uid": "4f1c"}}`),
	}}
	result, _ := host.Transform(sdk.NewObject("v1", "ConfigMap", "a"), sdk.NewObject("v1", "ConfigMap", "b"))
	for _, o := range result.Objects {
		fmt.Println(o.Name(), o.Label("cluster"))
	}
	// Output:
	// a 4f1c
	// b 4f1c
}

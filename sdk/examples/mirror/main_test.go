package main

import (
	"testing"

	"davit.dev/davit/sdk"
	"davit.dev/davit/sdk/sdktest"
)

func TestMirrorsOnlyOnce(t *testing.T) {
	host := sdktest.Host{Plugin: plugin(), Config: `{"registry": "mirror.example.com/"}`}
	pod := sdk.MustParse(`{"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"image": "nginx:1.27"}]}}`)
	for range 2 {
		result, err := host.Transform(pod)
		if err != nil {
			t.Fatal(err)
		}
		pod = result.Objects[0]
		if got, want := pod.Containers()[0].At("image").String(), "mirror.example.com/docker.io/library/nginx:1.27"; got != want {
			t.Errorf("image = %s, want %s", got, want)
		}
	}
}

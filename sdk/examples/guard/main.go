// Command guard is a check that refuses images without a fixed tag, and any plan that would
// delete a volume claim.
package main

import (
	"strings"

	"davit.dev/davit/sdk"
)

const disposable = "guard.example.com/disposable"

func main() { plugin().Main() }

func plugin() *sdk.Plugin {
	p := &sdk.Plugin{Name: "guard", Version: "1.0.0", Summary: "Refuses :latest, and the deletion of a volume claim"}
	p.Check(append(sdk.Workloads(), sdk.Kinds("", "PersistentVolumeClaim")...), func(call *sdk.Call, changes []sdk.Change) error {
		for _, change := range changes {
			destroys := change.Op == sdk.Delete || change.Op == sdk.Replace
			if destroys && change.Live.Kind() == "PersistentVolumeClaim" && !change.Live.Annotation(disposable).Exists() {
				call.Refuse(change, "this would delete its data; if that is meant, first deploy it with the annotation %s", disposable)
			}
			for _, container := range change.Object.Containers() {
				if image := container.At("image"); floats(image.String()) {
					call.Refuse(image, "image %s can change without a deploy; name a version or a digest", image)
				}
			}
		}
		return nil
	})
	return p
}

func floats(image string) bool {
	_, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	return !strings.Contains(image, "@") && (tag == "" || tag == "latest")
}

// Command canary is a plugin that holds the update of a Deployment until someone approves its canary.
package main

import "davit.dev/davit/sdk"

const (
	canaryAnnotation   = "example.com/canary"   // on the Deployment: the name of its canary
	approvedAnnotation = "example.com/approved" // on the canary: the image that may go on
)

func main() { plugin().Main() }

func plugin() *sdk.Plugin {
	p := &sdk.Plugin{
		Name: "canary", Version: "1.0.0", Summary: "Holds an update until its canary is approved",
		Lookups: []sdk.Lookup{{APIVersion: "apps/v1", Kind: "Deployment"}},
	}
	p.Gate(sdk.Match{{Group: "apps", Kind: "Deployment", Annotations: map[string]string{canaryAnnotation: "*"}}}, func(c *sdk.Call, change sdk.Change) (sdk.Status, error) {
		if change.Op != sdk.Update || !change.Object.Annotation(canaryAnnotation).Exists() {
			return sdk.Status{}, nil
		}
		name, image := change.Object.Annotation(canaryAnnotation).String(), change.Object.Containers()[0].At("image").String()
		canary, err := c.Lookup(sdk.Lookup{APIVersion: "apps/v1", Kind: "Deployment", Namespace: change.Object.Namespace(), Name: name})
		switch canary.Annotation(approvedAnnotation).String() {
		case image:
			return sdk.Status{}, err
		case "no":
			return sdk.Failed("the canary was rejected"), err
		}
		return sdk.Waiting("to approve: kubectl annotate --overwrite deployment/" + name + " " + approvedAnnotation + "=" + image), err
	})
	return p
}

// Command kyaml makes the mirror example's edit as an ordinary KRM function. It is a module
// of its own, so that kyaml is no dependency of davit.
package main

import (
	"fmt"
	"os"

	"sigs.k8s.io/kustomize/kyaml/fn/framework"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

func main() {
	if err := framework.Execute(framework.ResourceListProcessorFunc(mirror), &kio.ByteReadWriter{Reader: os.Stdin, Writer: os.Stdout}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func mirror(list *framework.ResourceList) error {
	prefix := list.FunctionConfig.GetDataMap()["registry"] + "/"
	for _, item := range list.Items {
		containers, err := item.Pipe(yaml.Lookup("spec", "template", "spec", "containers"))
		if err != nil {
			return err
		}
		if containers == nil {
			continue
		}
		err = containers.VisitElements(func(container *yaml.RNode) error {
			image := yaml.GetValue(container.Field("image").Value)
			return container.PipeE(yaml.SetField("image", yaml.NewStringRNode(prefix+image)))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Command crd-refs finds the ConfigMaps and Secrets that custom resources name, by the field
// names that most operators borrow from Kubernetes. davit then gives those fields the
// versioned name, and applies what they name first.
package main

import (
	"strings"

	"davit.dev/davit/sdk"
)

func main() { plugin().Main() }

func plugin() *sdk.Plugin {
	p := &sdk.Plugin{Name: "crd-refs", Version: "1.0.0", Summary: "Finds secretRef, configMapRef and the like in custom resources"}
	p.Refs(sdk.All(), func(_ *sdk.Call, o *sdk.Object) ([]sdk.Ref, error) {
		if group := o.Group(); !strings.Contains(group, ".") || group == "apiextensions.k8s.io" {
			return nil, nil
		}
		return search(o.At("spec")), nil
	})
	return p
}

func search(field sdk.Field) (refs []sdk.Ref) {
	for _, item := range field.Items() {
		refs = append(refs, search(item)...)
	}
	for _, key := range field.Keys() {
		child := field.At(key)
		for prefix, kind := range map[string]string{"secret": "Secret", "configmap": "ConfigMap"} {
			switch lower := strings.ToLower(key); {
			case strings.HasSuffix(lower, prefix+"ref"), strings.HasSuffix(lower, prefix+"keyref"):
				refs = append(refs, sdk.Ref{Name: child.At("name"), Kind: kind, Namespace: child.At("namespace").String()})
			case strings.HasSuffix(lower, prefix+"name") && child.Keys() == nil && child.Items() == nil:
				refs = append(refs, sdk.Ref{Name: child, Kind: kind})
			}
		}
		refs = append(refs, search(child)...)
	}
	return refs
}

// Command rewrite is a plugin that takes every spec apart and puts it together
// again, so that each value crosses the SDK's decoder and encoder.
package main

import "davit.dev/davit/sdk"

func main() {
	p := &sdk.Plugin{Name: "rewrite", Version: "1.0.0"}
	p.Transform(sdk.All(), func(_ *sdk.Call, o *sdk.Object) error {
		o.Annotation("example.test/rewritten").Set("yes")
		return rewrite(o.At("spec"))
	})
	p.Rebase(sdk.All(), func(_ *sdk.Call, desired, _ *sdk.Object) error { return rewrite(desired.At("spec")) })
	p.Main()
}

func rewrite(spec sdk.Field) error {
	for _, key := range spec.Keys() {
		var value any
		if err := spec.At(key).Decode(&value); err != nil {
			return err
		}
		spec.At(key).Set(value)
	}
	return nil
}

// Command keep-fields is a rebase that keeps what an operator writes into your objects,
// wherever the manifest says nothing.
package main

import (
	"strings"

	"davit.dev/davit/sdk"
)

func main() { plugin().Main() }

func plugin() *sdk.Plugin {
	var config struct {
		Prefixes []string `json:"prefixes" doc:"Keep labels and annotations that start with one of these"`
		Fields   []string `json:"fields" doc:"Keep these fields, such as spec.replicas"`
	}
	p := &sdk.Plugin{Name: "keep-fields", Version: "1.0.0", Summary: "Keeps an operator's labels, annotations and fields", Config: &config}
	p.Rebase(sdk.All(), func(_ *sdk.Call, desired, live *sdk.Object) error {
		keep := func(theirs sdk.Field) {
			if ours := desired.At(theirs.Path()...); theirs.Exists() && !ours.Exists() {
				ours.Set(theirs)
			}
		}
		for _, section := range []sdk.Field{live.At("metadata", "labels"), live.At("metadata", "annotations")} {
			for _, key := range section.Keys() {
				for _, prefix := range config.Prefixes {
					if strings.HasPrefix(key, prefix) {
						keep(section.At(key))
					}
				}
			}
		}
		for _, path := range config.Fields {
			field := live.At()
			for _, key := range strings.Split(path, ".") {
				field = field.At(key)
			}
			keep(field)
		}
		return nil
	})
	return p
}

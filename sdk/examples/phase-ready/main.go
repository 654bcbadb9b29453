// Command phase-ready is a ready hook for custom resources that report a status.phase instead
// of conditions. An annotation on the resource says which phase means ready.
package main

import (
	"slices"

	"davit.dev/davit/sdk"
)

const readyPhase = "phase.example.com/ready"

func main() { plugin().Main() }

func plugin() *sdk.Plugin {
	config := struct {
		Failed []string `json:"failed" doc:"The phases from which a resource does not recover"`
	}{Failed: []string{"Failed", "Error"}}
	p := &sdk.Plugin{Name: "phase-ready", Version: "1.0.0", Summary: "Waits for the status.phase named by " + readyPhase, Config: &config}
	p.Ready(sdk.Match{{Annotations: map[string]string{readyPhase: "*"}}}, func(_ *sdk.Call, live *sdk.Object) (sdk.Status, error) {
		phase, want := live.At("status", "phase").String(), live.Annotation(readyPhase).String()
		observed := live.At("status", "observedGeneration")
		switch {
		case phase == "" || observed.Exists() && observed.Int() < live.At("metadata", "generation").Int():
			return sdk.Waiting("its operator has not seen it yet"), nil
		case phase == want:
			return sdk.Ready(""), nil
		case slices.Contains(config.Failed, phase):
			return sdk.Failed("phase " + phase + ": " + live.At("status", "message").String()), nil
		}
		return sdk.Waiting("phase " + phase + ", not yet " + want), nil
	})
	return p
}

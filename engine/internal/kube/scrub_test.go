package kube

import (
	"testing"

	"davit.dev/davit/pipeline"
)

func TestTheBase64OfAShortValueIsStruckFromWithinAWord(t *testing.T) {
	sent := map[string]any{"apiVersion": "v1", "kind": "Secret", "stringData": map[string]any{"pin": "4711"}}
	if got, want := new(scrubber).scrub("gotNDcxMQ==", sent), "got"+pipeline.Scrubbed; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

package pipeline

import "testing"

// A change that deletes has no Desired, so the differ is given a nil one.
func TestAStageIsCreditedWithWhatItMakesFromNothing(t *testing.T) {
	stage := Origin{Name: "differ"}
	made := NewObject(map[string]any{"apiVersion": "v1", "kind": "ConfigMap"}, Source{})
	if got := credit(stage, []*Object{nil}, []*Object{made})[0].Stages(); len(got) != 1 || got[0] != stage {
		t.Errorf("got %v, want %v", got, stage)
	}
}

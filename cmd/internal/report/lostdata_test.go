package report

import (
	"fmt"
	"testing"
)

func TestScalingDownLosesDataOnlyIfTheClaimsGo(t *testing.T) {
	set := func(replicas int, whenScaled string) string {
		return fmt.Sprintf(`
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: %d
  persistentVolumeClaimRetentionPolicy: {whenScaled: %s}
  volumeClaimTemplates: [{metadata: {name: data}}]`, replicas, whenScaled)
	}
	for name, c := range map[string]struct {
		live, manifest string
		want           bool
	}{
		"down":                      {set(3, "Delete"), set(2, "Delete"), true},
		"down, with the new policy": {set(3, "Retain"), set(0, "Delete"), true},
		"down, retained":            {set(3, "Retain"), set(2, "Retain"), false},
		"up":                        {set(2, "Delete"), set(3, "Delete"), false},
	} {
		view, plan := planOffline(t, c.live, c.manifest)
		if got := view.PlanDocument(plan).Changes[0].DeletesData; got != c.want {
			t.Errorf("%s: deletesData is %t, want %t", name, got, c.want)
		}
	}
}

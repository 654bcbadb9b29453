package report

import (
	"slices"

	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/pipeline"
)

// lostData says what a change deletes that no manifest can bring back, or "".
func lostData(change *pipeline.Change) string {
	deletes := change.Op == pipeline.Delete && change.Strategy != pipeline.Orphan
	replaces := change.Op == pipeline.Update && change.Replaces
	live := change.Live
	if !replaces && dropsClaims(change) {
		return "with the volume claims of the replicas that go"
	}
	if live == nil || !deletes && !replaces {
		return ""
	}
	switch id := change.ID; {
	case id.Is("", "PersistentVolumeClaim"):
		return "its volume may be erased"
	case id.Is("", "PersistentVolume"):
		if live.Text("spec", "persistentVolumeReclaimPolicy") == "Retain" {
			return "the storage behind it is retained"
		}
		return "the storage behind it may be erased"
	case id.Is("", "Namespace"):
		return "with everything in it"
	case id.Is("apiextensions.k8s.io", "CustomResourceDefinition"):
		return "with every " + ui.Safe(live.Text("spec", "names", "kind")) + " in the cluster"
	case id.Is("apps", "StatefulSet"):
		if len(live.List("spec", "volumeClaimTemplates")) == 0 {
			return ""
		}
		if live.Text("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete" {
			return "with its volume claims"
		}
		return "its volume claims do not go with it"
	case id.Is("", "Secret"):
		managers := otherManagers(live, live)
		if writer := managers.within(pipeline.Path{"data"}); len(writer) > 0 {
			return "it holds values that " + ui.Safe(slices.Min(writer)) + " wrote"
		}
	case id.Group == "snapshot.storage.k8s.io" && id.Kind != "VolumeSnapshotClass":
		return "the snapshot may be erased"
	case id.IsCustom() && asksForStorage(live.Map("spec")):
		return "it asks for storage, which its operator may erase"
	}
	return ""
}

// dropsClaims reports whether a change scales down a StatefulSet whose claims go
// with their pods.
func dropsClaims(change *pipeline.Change) bool {
	if change.Op != pipeline.Update || change.Strategy == pipeline.Skip || !change.ID.Is("apps", "StatefulSet") {
		return false
	}
	before, _ := change.Live.Int("spec", "replicas")
	after, known := change.After.Int("spec", "replicas")
	if !known {
		after = 1 // the default, which a diff made without the server lacks
	}
	return after < before && len(change.Live.List("spec", "volumeClaimTemplates")) > 0 &&
		change.After.Text("spec", "persistentVolumeClaimRetentionPolicy", "whenScaled") == "Delete"
}

// storageKeys are the names under which operators commonly take a volume.
var storageKeys = []string{"storage", "storageClass", "storageClassName", "volumeClaimTemplate", "volumeClaimTemplates", "persistentVolumeClaim"}

func asksForStorage(node any) bool {
	switch node := node.(type) {
	case map[string]any:
		for key, value := range node {
			if slices.Contains(storageKeys, key) || asksForStorage(value) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(node, asksForStorage)
	}
	return false
}

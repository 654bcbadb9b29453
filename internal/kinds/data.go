package kinds

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// Loss is what a change does to stored data. It is zero if no data is concerned.
type Loss struct {
	// Note completes "X is deleted: ...". It may quote names from the cluster.
	Note string
	// Erases tells that data may go which no manifest can bring back. Without it,
	// the note says that the data stays.
	Erases bool
}

func erases(note string) Loss { return Loss{Note: note, Erases: true} }

// LossOf tells what a change does to stored data: by a delete, a replace, scaling down a
// StatefulSet whose claims go with its pods, or overwriting what others wrote into a Secret.
func LossOf(change *pipeline.Change) Loss {
	switch {
	case change.Live == nil, change.Strategy == pipeline.Orphan, change.Strategy == pipeline.Skip:
	case change.Op == pipeline.Update && DropsClaims(change.Live, change.After):
		return erases("with the volume claims of the replicas that go")
	case change.Op == pipeline.Update && change.Replaces && hasClaims(change.Live): // The new one takes them over.
	case change.Op == pipeline.Delete, change.Op == pipeline.Update && change.Replaces:
		return LossOnDelete(change.Live)
	case change.Op == pipeline.Update && change.ID.Is("", "Secret") && change.Hook == "":
		return overwritten(change.Live, change.After)
	}
	return Loss{}
}

// overwritten names the values of a Secret that others wrote, and that an update removes or changes.
func overwritten(live, after *pipeline.Object) Loss {
	var lost []string
	for _, key := range slices.Sorted(maps.Keys(live.Map("data"))) {
		if writers := dataWriters(live, key); len(writers) > 0 && live.Text("data", key) != "" && after.Text("data", key) != live.Text("data", key) {
			lost = append(lost, fmt.Sprintf("the value of %q, which %s wrote", key, slices.Min(writers)))
		}
	}
	if len(lost) == 0 {
		return Loss{}
	}
	return erases("it loses " + strings.Join(lost, ", and "))
}

// StoresData reports whether deleting a live object deletes stored data, or the
// cluster's only record of where that is.
func StoresData(live *pipeline.Object) bool {
	return live.ID().Is("", "PersistentVolume") || LossOnDelete(live).Erases
}

// LossOnDelete tells what deleting a live object does to stored data.
func LossOnDelete(live *pipeline.Object) Loss {
	switch id := live.ID(); {
	case IsVolumeClaim(id):
		return erases("its volume may be erased")
	case id.Is("", "PersistentVolume") && live.Text("spec", "persistentVolumeReclaimPolicy") == "Retain":
		return Loss{Note: "the storage behind it is retained"}
	case id.Is("", "PersistentVolume"):
		return erases("the storage behind it may be erased")
	case IsNamespace(id):
		return erases("with everything in it")
	case IsCRD(id):
		return erases("with every " + DefinedBy(live).Kind + " in the cluster")
	case hasClaims(live) && deletesClaims(live, "whenDeleted"):
		return erases("with its volume claims")
	case hasClaims(live):
		return Loss{Note: "its volume claims do not go with it"}
	case id.Is("", "Secret"):
		if writers := dataWriters(live); len(writers) > 0 {
			return erases("it holds values that " + slices.Min(writers) + " wrote")
		}
	case id.Group == "snapshot.storage.k8s.io" && id.Kind != "VolumeSnapshotClass":
		return erases("the snapshot may be erased")
	case id.IsCustom() && asksForStorage(live.Map("spec")):
		return erases("it asks for storage, which its operator may erase")
	}
	return Loss{}
}

// DropsClaims reports whether updating a StatefulSet from live to after takes
// away replicas whose claims go with them.
func DropsClaims(live, after *pipeline.Object) bool {
	if after == nil || !hasClaims(live) || !deletesClaims(after, "whenScaled") || Replicas(live) == 0 {
		return false
	}
	first, _ := live.Int("spec", "ordinals", "start")
	newFirst, _ := after.Int("spec", "ordinals", "start")
	return newFirst > first || newFirst+Replicas(after) < first+Replicas(live)
}

// DropsClaim reports whether a claim is among those of [DropsClaims].
func DropsClaim(live, after *pipeline.Object, claim pipeline.ID) bool {
	first, _ := after.Int("spec", "ordinals", "start")
	ordinal, _ := strconv.ParseInt(claim.Name[strings.LastIndex(claim.Name, "-")+1:], 10, 64)
	return DropsClaims(live, after) && MadeClaim(live, claim) && (ordinal < first || ordinal >= first+Replicas(after))
}

func hasClaims(obj *pipeline.Object) bool {
	return obj.ID().Is("apps", "StatefulSet") && len(obj.List("spec", "volumeClaimTemplates")) > 0
}

func deletesClaims(statefulSet *pipeline.Object, when string) bool {
	return statefulSet.Text("spec", "persistentVolumeClaimRetentionPolicy", when) == "Delete"
}

// dataWriters returns the managers, other than us, of a Secret's values, or of the one under a key.
func dataWriters(secret *pipeline.Object, key ...any) []string {
	var names []string
	for _, manager := range secret.Managers() {
		if manager.Name != marks.FieldManager && manager.Owns(pipeline.Path{"data"}.Child(key...)) {
			names = append(names, manager.Name)
		}
	}
	return names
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

package engine

import (
	"davit.dev/davit/engine/internal/guard"
	"davit.dev/davit/engine/internal/revision"
	"davit.dev/davit/pipeline"
)

const neverDeletes = "an automatic rollback never deletes a claim, a volume, a Namespace or a CustomResourceDefinition"

func isVolumeClaim(id pipeline.ID) bool { return id.Is("", "PersistentVolumeClaim") }

// deletesClaims reports whether obj is a StatefulSet that takes its claims along whenDeleted, or whenScaled.
func deletesClaims(obj *pipeline.Object, when string) bool {
	return obj.ID().Is("apps", "StatefulSet") && obj.Text("spec", "persistentVolumeClaimRetentionPolicy", when) == "Delete"
}

// takesDataAlong reports whether deleting obj deletes stored data.
func takesDataAlong(obj *pipeline.Object) bool {
	id := obj.ID()
	return isVolumeClaim(id) || id.Is("", "PersistentVolume") || guard.Guards(id) || deletesClaims(obj, "whenDeleted")
}

// protectData keeps a deploy from deleting data: by a prune, a replace, or scaling down.
func protectData(d *Deploy) {
	d.restores.automatic = true
	wanted := make(map[pipeline.ID]bool, len(d.Objects))
	for _, obj := range d.Objects {
		wanted[obj.ID()] = true
	}
	selected := d.Filter
	adopted := d.restores.adopted
	d.Filter = func(obj *pipeline.Object) bool {
		return selected(obj) && (wanted[obj.ID()] || !takesDataAlong(obj) && !adopted[obj.ID()])
	}
	d.ChangeFilter = func(change *pipeline.Change) bool {
		if change.Op != pipeline.Update {
			return true
		}
		before, _ := change.Live.Int("spec", "replicas")
		after, known := change.After.Int("spec", "replicas")
		scalesDown := known && after < before && (deletesClaims(change.Live, "whenScaled") || deletesClaims(change.After, "whenScaled"))
		return !scalesDown && (!replaces(change) || !takesDataAlong(change.Live))
	}
}

// reportUnrestored names the manifests whose changes protectData has dropped.
func (p *Plan) reportUnrestored(warn func(pipeline.ID, string)) {
	planned := plannedManifests(p.Changes)
	for _, manifest := range p.rendered {
		if !planned[manifest.ID()] {
			warn(manifest.ID(), "not rolled back: "+neverDeletes)
		}
	}
}

// plannedManifests returns the manifests that have a change, by the IDs that they had before versioning.
func plannedManifests(changes []*pipeline.Change) map[pipeline.ID]bool {
	planned := make(map[pipeline.ID]bool, len(changes))
	for _, change := range changes {
		if change.Manifest != nil {
			planned[change.ID], planned[revision.ManifestID(change.Manifest)] = true, true
		}
	}
	return planned
}

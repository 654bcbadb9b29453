package engine

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"davit.dev/davit/engine/internal/guard"
	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/engine/internal/revision"
	"davit.dev/davit/pipeline"
)

const neverDeletes = "an automatic rollback never deletes a claim, a volume, a Namespace or a CustomResourceDefinition"

var (
	volumeClaims  = kube.Core("PersistentVolumeClaim", "persistentvolumeclaims")
	claimSizePath = pipeline.Path{"spec", "resources", "requests", "storage"}
)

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

// keepClaimSizes gives the claims that have grown since a revision their present
// size. A claim cannot shrink, so going back would be refused, or replace it.
func (c *Client) keepClaimSizes(ctx context.Context, d *Deploy) error {
	d.Objects = slices.Clone(d.Objects)
	for i, manifest := range d.Objects {
		id := manifest.ID()
		if !isVolumeClaim(id) || !keepsItsName(manifest) {
			continue
		}
		tree, err := c.kube.Get(ctx, volumeClaims, id.Namespace, id.Name)
		if err != nil {
			return fmt.Errorf("look for %s: %w", manifest, err)
		}
		stored, _ := manifest.Get(claimSizePath...)
		present := liveObject(tree).Text(claimSizePath...)
		was, errWas := resource.ParseQuantity(fmt.Sprint(stored))
		is, errIs := resource.ParseQuantity(present)
		if errWas == nil && errIs == nil && is.Cmp(was) > 0 {
			d.Objects[i] = manifest.With(claimSizePath, present)
			d.Findings = append(d.Findings, pipeline.Finding{
				Severity: pipeline.Warning, ID: id, Message: fmt.Sprintf("keeps its size of %s, not the revision's %v: a claim cannot shrink", present, stored),
			})
		}
	}
	return nil
}

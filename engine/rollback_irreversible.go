package engine

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/pipeline"
)

// keepIrreversible takes into a revision's manifests what has happened since and
// cannot be undone. Going back there would be refused, which would block the
// whole rollback, or would replace the object and lose its data.
func (c *Client) keepIrreversible(ctx context.Context, d *Deploy) error {
	d.Objects = slices.Clone(d.Objects)
	for i, manifest := range d.Objects {
		id := manifest.ID()
		at := kube.Resource{GroupVersionKind: gvkOf(manifest), Namespaced: id.Namespace != ""}
		var keep func(manifest, live *pipeline.Object) (kept *pipeline.Object, why string)
		switch {
		case !keepsItsName(manifest) || manifest.HasAnnotation(existsAnnotation):
			continue
		case isVolumeClaim(id):
			at.Plural, keep = "persistentvolumeclaims", keepClaimSize
		case isCRD(id):
			at.Plural, keep = "customresourcedefinitions", keepStoredVersions
		default:
			continue
		}
		live, err := c.kube.Get(ctx, at, id.Namespace, id.Name)
		if err != nil {
			return fmt.Errorf("look for %s: %w", manifest, err)
		}
		if kept, why := keep(manifest, liveObject(live)); why != "" {
			d.Objects[i] = kept
			d.Findings = append(d.Findings, pipeline.Finding{Severity: pipeline.Warning, ID: id, Message: why})
		}
	}
	return nil
}

func keepClaimSize(manifest, live *pipeline.Object) (*pipeline.Object, string) {
	path := pipeline.Path{"spec", "resources", "requests", "storage"}
	stored, _ := manifest.Get(path...)
	present := live.Text(path...)
	was, errWas := resource.ParseQuantity(fmt.Sprint(stored))
	is, errIs := resource.ParseQuantity(present)
	if errWas != nil || errIs != nil || is.Cmp(was) <= 0 {
		return manifest, ""
	}
	return manifest.With(path, present), fmt.Sprintf("keeps its size of %s, not the revision's %v: a claim cannot shrink", present, stored)
}

// keepStoredVersions keeps the whole spec, as the stored objects need their schema and conversion too.
func keepStoredVersions(manifest, live *pipeline.Object) (*pipeline.Object, string) {
	var defined []any
	for i := range manifest.List("spec", "versions") {
		defined = append(defined, manifest.Text("spec", "versions", i, "name"))
	}
	for _, version := range live.List("status", "storedVersions") {
		if slices.Contains(defined, version) {
			continue
		}
		kept := manifest.With(pipeline.Path{"spec"}, live.Map("spec"))
		// Whoever injects the bundle goes on renewing it.
		if bundle := (pipeline.Path{"spec", "conversion", "webhook", "clientConfig", "caBundle"}); manifest.Text(bundle...) == "" {
			kept = kept.Without(bundle)
		}
		return kept, fmt.Sprintf("keeps its present spec: objects may be stored as %v, which the revision does not define", version)
	}
	return manifest, ""
}

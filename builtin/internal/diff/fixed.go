package diff

import (
	"context"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/pipeline"
)

// staysHeadless reports whether the manifest asks for a cluster IP, which no update can give to a headless Service.
func (u *update) staysHeadless() bool {
	return u.env.Cluster != nil && u.ID.Is("", "Service") && u.Live.Text("spec", "clusterIP") == "None" &&
		u.Manifest.Text("spec", "clusterIP") == "" && u.Manifest.Text("spec", "type") != "ExternalName"
}

// replaceHeadless replaces such a Service if its strategy allows that.
func (u *update) replaceHeadless(ctx context.Context) error {
	after := u.predict().Without(pipeline.Path{"spec", "clusterIP"}).Without(pipeline.Path{"spec", "clusterIPs"})
	u.conclude(after, []pipeline.Difference{{Path: pipeline.Path{"spec", "clusterIP"}}})
	u.Replaces = true
	return u.checkReplacement(ctx)
}

func (u *update) warnOfHeadless() {
	if u.staysHeadless() && !u.env.Applying && u.provenance == otherManifest {
		u.env.Report(warning.FixedField.At(u.Manifest, pipeline.Path{"spec"}, "it stays headless, since an update cannot give it a cluster IP: "+
			"write clusterIP: None, or annotate it with %s: %s", marks.UpdateStrategy, pipeline.FallbackOnReplace))
	}
}

// addProtection writes onto an object that is otherwise left alone the annotations that keep it from being deleted.
func (r *run) addProtection(change *pipeline.Change) {
	live := change.Live
	if live == nil || r.env.Cluster == nil || r.env.Operation == "drift" || change.Writes() || !r.env.App.Owns(live) {
		return
	}
	protected := live
	for _, key := range append([]string{marks.Exists}, marks.Protections...) {
		if value, ok := change.Manifest.Annotation(key); ok {
			protected = protected.With(marks.Annotation(key), value)
		}
	}
	if (marks.KeptBy(protected) == "") == (marks.KeptBy(live) == "") && marks.IsProtected(protected) == marks.IsProtected(live) {
		return
	}
	change.Op, change.Strategy, change.MetadataOnly, change.Reason = pipeline.Update, "", true, "only its protection from deletion changes"
	change.Desired = protected.Without(pipeline.Path{"metadata", "managedFields"})
	change.Before, change.After = visible(live), visible(protected)
}

package diff

import (
	"slices"

	"davit.dev/davit/pipeline"
)

// warnOfFixedFields names the edits to a manifest that no update carries out.
func (u *update) warnOfFixedFields() {
	if u.env.Cluster == nil || u.env.Applying || u.Replaces || u.provenance != otherManifest {
		return
	}
	warn := func(message string, path ...any) {
		u.env.Report(u.Manifest.Finding(pipeline.Warning, path, message))
	}
	if u.ID.Is("", "Service") && u.Live.Text("spec", "clusterIP") == "None" &&
		u.Manifest.Text("spec", "clusterIP") == "" && u.Manifest.Text("spec", "type") != "ExternalName" {
		warn("it stays headless, since an update cannot give it a cluster IP: write clusterIP: None, or delete it and deploy again", "spec")
	}
	sent := u.sent.List("metadata", "finalizers")
	for _, finalizer := range u.Manifest.List("metadata", "finalizers") {
		if name, ok := finalizer.(string); ok && !slices.Contains(sent, any(name)) {
			warn("the finalizer "+name+" is not added, since a manifest's finalizers count only at creation: copy them with a rebase rule", "metadata", "finalizers")
		}
	}
}

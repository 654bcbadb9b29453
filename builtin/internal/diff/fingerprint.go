package diff

import (
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// fingerprint hashes a prepared manifest.
func fingerprint(manifest *pipeline.Object) string { return marks.Hash(manifest.Tree()) }

// provenance is what a live object's marks say about the manifest that made it.
type provenance int

const (
	unknownManifest provenance = iota
	sameManifest
	otherManifest
)

func (r *run) provenance(change *pipeline.Change, sent *pipeline.Object) provenance {
	var same bool
	if stored, ok := change.Live.Annotation(marks.Fingerprint); ok {
		current, ok := sent.Annotation(marks.Fingerprint)
		same = ok && current == stored || !ok && stored == fingerprint(r.withoutUnsent(change.Manifest))
	} else if original := marks.StoredManifest(change.Live, marks.Original); original != nil {
		same = pipeline.Equal(visible(original).Tree(), visible(r.withoutUnsent(change.Manifest)).Tree())
	} else {
		return unknownManifest
	}
	if same {
		return sameManifest
	}
	return otherManifest
}

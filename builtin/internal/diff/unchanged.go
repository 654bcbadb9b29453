package diff

import (
	"encoding/base64"
	"maps"
	"slices"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/redact"
	"davit.dev/davit/pipeline"
)

// provablyUnchanged reports whether a write would change nothing, without asking
// the server. The fingerprint shows that no field has left the manifest, the
// subset that none was edited or removed in the cluster, and field ownership that
// none was added there. A false answer only costs a dry-run.
func (u *update) provablyUnchanged() bool {
	if redact.IsSecret(u.sent.ID()) {
		return pipeline.Equal(u.unstamped(asStored(u.wanted)).Tree(), u.unstamped(u.before).Tree())
	}
	return u.provenance == sameManifest &&
		u.sent.HasAnnotation(marks.Fingerprint) && // not so if a user's rule or plugin rebased it
		len(u.Live.List("metadata", "managedFields")) > 0 &&
		isSubset(u.unstamped(u.wanted).Tree(), u.before.Tree()) &&
		len(u.foreignEdits()) == 0
}

// isSubset reports whether live has every field of wanted. Lists must match in
// length, since a PUT replaces them.
func isSubset(wanted, live any) bool {
	switch wanted := wanted.(type) {
	case map[string]any:
		fields, ok := live.(map[string]any)
		if !ok {
			return false
		}
		for key, value := range wanted {
			if !isSubset(value, fields[key]) {
				return false
			}
		}
		return true
	case []any:
		items, ok := live.([]any)
		return (ok || live == nil) && slices.EqualFunc(wanted, items, isSubset)
	}
	return pipeline.Equal(wanted, live)
}

// foreignEdits returns the fields that another manager set and a write would
// change or remove.
func (u *update) foreignEdits() []pipeline.Path {
	var edits []pipeline.Path
	before := u.unstamped(u.before)
	for _, manager := range u.Live.Managers() {
		if manager.Name == marks.FieldManager && manager.Subresource == "" {
			continue
		}
		for _, path := range manager.Paths() {
			live, shown := before.Get(path...)
			if wanted, _ := u.wanted.Get(path...); shown && !pipeline.Equal(wanted, live) {
				edits = append(edits, path)
			}
		}
	}
	return edits
}

// asStored returns a Secret as the server stores it. The server never returns
// stringData, so a key dropped from it shows only once it is folded into data.
func asStored(obj *pipeline.Object) *pipeline.Object {
	if !redact.IsSecret(obj.ID()) {
		return obj
	}
	data := map[string]any{}
	maps.Copy(data, obj.Map("data"))
	for key, value := range obj.Map("stringData") {
		text, _ := value.(string)
		data[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	obj = obj.Without(pipeline.Path{"stringData"}).With(pipeline.Path{"data"}, data)
	if len(data) == 0 {
		obj = obj.Without(pipeline.Path{"data"})
	}
	if obj.Text("type") == "" {
		obj = obj.With(pipeline.Path{"type"}, "Opaque")
	}
	return obj
}

package diff

import (
	"encoding/base64"
	"maps"
	"slices"

	"davit.dev/davit/builtin/internal/defaults"
	"davit.dev/davit/builtin/internal/owners"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// provablyUnchanged reports whether a write would change nothing, without asking the server.
// The fingerprint shows that the manifest is the one that was written, and ownership that
// nobody has changed the object since. A false answer only costs a dry-run.
func (u *update) provablyUnchanged() bool {
	wanted, before := u.unstamped(asStored(u.wanted)).Tree(), u.unstamped(u.before).Tree()
	if kinds.IsSecret(u.ID) {
		return pipeline.Equal(wanted, before)
	}
	return u.writtenFromThisManifest() && u.stays(make(pipeline.Path, 0, 12), wanted, before, owners.Of(u.Live), false)
}

func (u *update) writtenFromThisManifest() bool {
	return u.provenance == sameManifest &&
		u.sent.HasAnnotation(marks.Fingerprint) && // not so if a user's rule or plugin rebased it
		len(u.Live.List("metadata", "managedFields")) > 0
}

// stays reports whether writing wanted, which may be nil, leaves live as it is.
// ours is set inside a value that the server tracks as a whole, and that is ours alone. The whole walk shares path's array.
func (u *update) stays(path pipeline.Path, wanted, live any, set owners.Set, ours bool) bool {
	if pipeline.Equal(wanted, live) {
		return true
	}
	ours = ours || set.Whole() && set.OnlyOurs()
	typed := !u.ID.IsCustom()
	wantedFields, isMap := wanted.(map[string]any)
	wantedItems, isList := wanted.([]any)
	switch live := live.(type) {
	case nil:
		return typed && defaults.IsDropped(path, wanted)
	case map[string]any:
		if !isMap && wanted != nil || set.Whole() && !ours && len(live) > 0 {
			return false
		}
		for key, value := range wantedFields {
			if _, stored := live[key]; !stored && !u.stays(append(path, key), value, nil, nil, ours) {
				return false
			}
		}
		for key, value := range live {
			if text, ok := value.(string); ok && wantedFields[key] == text { // most fields, and not worth a path
				continue
			}
			child, below := append(path, key), set.Field(key)
			if typed && wantedFields[key] == nil && defaults.IsStale(child, value, live) {
				return false
			}
			// Nobody owns a default that the server added to an applied object, or derived.
			isDefault := typed && wantedFields[key] == nil && len(below) == 0 && (defaults.Is(child, value) || defaults.IsDerived(child, value, live))
			if !isDefault && !u.stays(child, wantedFields[key], value, below, ours) {
				return false
			}
		}
		return true
	case []any:
		if !isList || len(wantedItems) != len(live) {
			return wanted == nil && ours
		}
		owned := set.Items()
		for i, item := range live {
			below, keys := owned.Of(item)
			written, _ := wantedItems[i].(map[string]any)
			stored, _ := item.(map[string]any)
			moved := slices.ContainsFunc(keys, func(key string) bool { return written[key] != nil && !pipeline.Equal(written[key], stored[key]) })
			if moved || !u.stays(append(path, i), wantedItems[i], item, below, ours) {
				return false
			}
		}
		return true
	}
	// Replicas that we wrote may have been kept for an autoscaler that has gone since.
	if wanted == nil && len(path) == 2 && path[1] == "replicas" {
		return typed && defaults.Is(path, live)
	}
	return ours || wanted != nil && typed && sameQuantity(path, wanted, live)
}

// withoutRewrites gives after the live value wherever the manifest has not changed and the field is still ours alone.
// What differs there was rewritten as it was written, perhaps by admission that acts only on creation.
func (u *update) withoutRewrites(after *pipeline.Object) *pipeline.Object {
	if kinds.IsSecret(u.ID) || !u.provablyUnchanged() {
		return after
	}
	for _, d := range pipeline.Differences(u.before.Tree(), after.Tree()) {
		if sent, ok := u.wanted.Get(d.Path...); ok && !d.Added && !d.Removed && pipeline.Equal(sent, d.After) {
			after = after.With(d.Path, d.Before)
		}
	}
	return after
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
	if !kinds.IsSecret(obj.ID()) {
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

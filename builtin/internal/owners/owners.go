// Package owners reads a live object's managedFields, for walking them alongside the object.
package owners

import (
	"slices"
	"strings"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/redact"
	"davit.dev/davit/pipeline"
)

// Set is who owns a node of a live object, or something below it.
type Set []Owner

// Owner is one entry of managedFields, at one node.
type Owner struct {
	*Writer
	// fields is the FieldsV1 set below the node. It is empty if the node is owned as a whole.
	fields map[string]any
}

// Writer is who made an entry. It is shared, since a walk copies an Owner at every node.
type Writer struct{ Manager, Subresource, APIVersion string }

// Of returns the owners of a live object's root.
func Of(live *pipeline.Object) Set {
	var set Set
	for _, entry := range live.ManagedFields() {
		entry, _ := entry.(map[string]any)
		owner := Owner{Writer: &Writer{}}
		owner.Manager, _ = entry["manager"].(string)
		owner.Subresource, _ = entry["subresource"].(string)
		owner.APIVersion, _ = entry["apiVersion"].(string)
		owner.fields, _ = entry["fieldsV1"].(map[string]any)
		set = append(set, owner)
		// A server-side apply owns the stringData that it sent, and not the data that comes of it.
		if sent, ok := owner.fields["f:"+redact.StringData]; ok && kinds.IsSecret(live.ID()) {
			owner.fields = map[string]any{"f:" + redact.Data: sent}
			set = append(set, owner)
		}
	}
	return set
}

// IsOurs reports whether davit or kapp wrote it.
func (o Owner) IsOurs() bool { return o.Manager == marks.FieldManager && o.Subresource == "" }

// Made reports whether the owner added the node, and did not only edit something in it.
func (o Owner) Made() bool { return len(o.fields) == 0 || o.fields["."] != nil }

// Field returns the owners of a map's field.
func (s Set) Field(key string) (below Set) {
	for _, owner := range s {
		if inner, ok := owner.fields["f:"+key].(map[string]any); ok {
			owner.fields = inner
			below = append(below, owner)
		}
	}
	return below
}

// Items is who owns the items of a list that the server merges.
type Items []ownedItem

type ownedItem struct {
	Owner
	// id is the item's key fields if keyed, and else its whole value.
	id    any
	keyed bool
}

// Items reads the owners of a list's items, once for all of them.
func (s Set) Items() (items Items) {
	for _, owner := range s {
		for element, inner := range owner.fields {
			if form, text, _ := strings.Cut(element, ":"); form == "k" || form == "v" {
				item := ownedItem{Owner: owner, keyed: form == "k"}
				item.id, _ = pipeline.DecodeJSON([]byte(text))
				item.fields, _ = inner.(map[string]any)
				items = append(items, item)
			}
		}
	}
	return items
}

// Of returns the owners of one item, and the fields that tell the items apart.
func (items Items) Of(item any) (below Set, keys []string) {
	fields, _ := item.(map[string]any)
	for _, owned := range items {
		matches := owned.keyed || pipeline.Equal(owned.id, item)
		if key, _ := owned.id.(map[string]any); owned.keyed {
			keys = keys[:0]
			for name, value := range key {
				keys = append(keys, name)
				matches = matches && pipeline.Equal(value, fields[name])
			}
		}
		if matches {
			below = append(below, owned.Owner)
		}
	}
	return below, keys
}

// Whole reports whether the node has owners, and none of them names a part of it.
func (s Set) Whole() bool {
	return len(s) > 0 && !slices.ContainsFunc(s, func(o Owner) bool { return len(o.fields) > 0 })
}

// OnlyOurs reports whether davit or kapp is the one owner.
func (s Set) OnlyOurs() bool {
	return len(s) > 0 && !slices.ContainsFunc(s, func(o Owner) bool { return !o.IsOurs() })
}

// Misses reports whether the owner names a field that node lacks, as one who wrote through another API version may.
func (o Owner) Misses(node any) bool {
	fields, _ := node.(map[string]any)
	for element, inner := range o.fields {
		key, isField := strings.CutPrefix(element, "f:")
		below := Owner{}
		below.fields, _ = inner.(map[string]any)
		if value, ok := fields[key]; isField && (!ok || below.Misses(value)) {
			return true
		}
	}
	return false
}

package version

import (
	"cmp"
	"slices"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// Index finds an app's live versions by their plain name.
type Index struct {
	live   map[pipeline.ID]*pipeline.Object
	groups map[pipeline.ID][]liveVersion // oldest first
}

type liveVersion struct {
	number int
	object *pipeline.Object
}

// NewIndex indexes the snapshot.
func NewIndex(env *pipeline.Env) Index {
	index := Index{live: env.Live, groups: map[pipeline.ID][]liveVersion{}}
	for _, obj := range env.Live {
		plain, number, ok := marks.VersionOf(obj)
		if !ok {
			continue
		}
		// The association vouches for a version that has lost its identity, or that comes from another app.
		if association, _ := obj.Label(marks.Association); env.App.Owns(obj) || association == marks.AssociationOf(plain) {
			index.groups[plain] = append(index.groups[plain], liveVersion{number, obj})
		}
	}
	for _, group := range index.groups {
		slices.SortFunc(group, func(a, b liveVersion) int { return cmp.Compare(a.number, b.number) })
	}
	return index
}

// Current returns the live object of a manifest under its plain name: for a
// versioned one, the highest version. It is nil if there is none.
func (x Index) Current(manifest *pipeline.Object) *pipeline.Object {
	if highest := x.highest(manifest.ID()); highest.object != nil && isVersioned(manifest) {
		return highest.object
	}
	return x.live[manifest.ID()]
}

// Plain returns the highest version of each group, under its plain name.
func (x Index) Plain() []*pipeline.Object {
	var objects []*pipeline.Object
	for plain := range x.groups {
		objects = append(objects, x.highest(plain).object.With(namePath, plain.Name))
	}
	return objects
}

// Versions returns the versions of an object, newest first.
func (x Index) Versions(plain pipeline.ID) (objects []*pipeline.Object) {
	for _, version := range slices.Backward(x.groups[plain]) {
		objects = append(objects, version.object)
	}
	return objects
}

func (x Index) highest(plain pipeline.ID) liveVersion {
	if group := x.groups[plain]; len(group) > 0 {
		return group[len(group)-1]
	}
	return liveVersion{}
}

var namePath = pipeline.Path{"metadata", "name"}

func isVersioned(manifest *pipeline.Object) bool {
	return manifest.HasAnnotation(marks.Versioned) && !manifest.HasAnnotation(marks.Exists)
}

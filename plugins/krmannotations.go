package plugins

import (
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

const (
	krmInternalPrefix = "internal.config.kubernetes.io/"
	// krmID lets an object be followed through a function that renames it.
	krmID    = krmInternalPrefix + "id"
	krmPath  = krmInternalPrefix + "path"
	krmIndex = krmInternalPrefix + "index"

	// Older functions know only these names, and kyaml fails if the two disagree.
	krmLegacyID    = "config.k8s.io/id"
	krmLegacyPath  = "config.kubernetes.io/path"
	krmLegacyIndex = "config.kubernetes.io/index"
)

// krmLocation is an object's file, and its place among that file's objects.
type krmLocation struct {
	path  string
	index int
}

// krmLocations gives relative paths, as the specification asks. Of any other source a function
// sees only the last name, and so nothing of the machine or of a URL's credentials.
func krmLocations(objects []*pipeline.Object) []krmLocation {
	locations, counts := make([]krmLocation, len(objects)), map[string]int{}
	for i, obj := range objects {
		file := obj.Source().File
		if file == "" {
			continue
		}
		if _, address, isURL := strings.Cut(file, "://"); isURL {
			address, _, _ = strings.Cut(address, "?")
			file = path.Base(address[strings.LastIndex(address, "@")+1:])
		} else if !filepath.IsLocal(file) {
			file = filepath.Base(file)
		}
		file = path.Clean(filepath.ToSlash(file))
		locations[i] = krmLocation{file, counts[file]}
		counts[file]++
	}
	return locations
}

func withKRMAnnotations(obj *pipeline.Object, id int, at krmLocation) *pipeline.Object {
	set := func(value string, keys ...string) {
		for _, key := range keys {
			obj = obj.With(marks.Annotation(key), value)
		}
	}
	set(strconv.Itoa(id), krmID, krmLegacyID)
	if at.path != "" {
		set(at.path, krmPath, krmLegacyPath)
		set(strconv.Itoa(at.index), krmIndex, krmLegacyIndex)
	}
	return obj
}

// withoutKRMAnnotations puts back what the given object, which may be nil, had in their place.
func withoutKRMAnnotations(tree map[string]any, given *pipeline.Object) map[string]any {
	obj := pipeline.NewObject(tree, pipeline.Source{})
	annotations := pipeline.Path{"metadata", "annotations"}
	for key := range obj.Map(annotations...) {
		if !strings.HasPrefix(key, krmInternalPrefix) && !slices.Contains([]string{krmLegacyID, krmLegacyPath, krmLegacyIndex}, key) {
			continue
		}
		if own, ok := given.Get(annotations.Child(key)...); ok {
			obj = obj.With(annotations.Child(key), own)
		} else {
			obj = obj.Without(annotations.Child(key))
		}
	}
	if len(obj.Map(annotations...)) == 0 {
		obj = obj.Without(annotations)
		if own, ok := given.Get(annotations...); ok && len(given.Map(annotations...)) == 0 {
			obj = obj.With(annotations, own)
		}
	}
	return obj.Tree()
}

package fields

import (
	"slices"

	"davit.dev/davit/builtin/internal/spelling"
	"davit.dev/davit/pipeline"
)

// Suggest returns the field that the last key of path is most likely a
// misspelling of, or "". It knows the built-in kinds, and every kind's metadata.
func Suggest(apiVersion, kind string, path pipeline.Path) string {
	t, _ := Of(apiVersion, kind)
	for i, part := range path {
		key, isKey := part.(string)
		switch {
		case !isKey:
			t = t.Item()
		case i == len(path)-1:
			if names := t.Names(); !slices.Contains(names, key) {
				return spelling.Nearest(key, names)
			}
		default:
			t = t.Field(key)
		}
	}
	return ""
}

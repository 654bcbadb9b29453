package diff

import (
	"fmt"
	"slices"
	"strings"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// UpdateStrategies are the values that an update strategy may have.
var UpdateStrategies = []string{string(pipeline.FallbackOnReplace), string(pipeline.AlwaysReplace), string(pipeline.Skip)}

var strategies = map[string][]string{
	marks.CreateStrategy: {string(pipeline.FallbackOnUpdate), string(pipeline.FallbackOnUpdateOrNoop)},
	marks.UpdateStrategy: UpdateStrategies,
	marks.DeleteStrategy: {string(pipeline.Orphan)},
}

// checkStrategies refuses a misspelt strategy now, rather than on the day that
// it is needed.
func checkStrategies(manifest *pipeline.Object) error {
	for _, key := range []string{marks.CreateStrategy, marks.UpdateStrategy, marks.DeleteStrategy} {
		if value, _ := manifest.Annotation(key); value != "" && !slices.Contains(strategies[key], value) {
			return unknownStrategy(manifest, key)
		}
	}
	for _, key := range []string{marks.DryRun, marks.Protect} {
		if value, ok := manifest.Annotation(key); ok && !slices.Contains([]string{"", "true", "false"}, value) {
			return manifest.Finding(pipeline.Error, marks.Annotation(key), fmt.Sprintf(`the annotation %s must be "true" or "false", not %q`, key, value))
		}
	}
	return nil
}

func unknownStrategy(obj *pipeline.Object, key string) error {
	value, _ := obj.Annotation(key)
	return obj.Finding(pipeline.Error, marks.Annotation(key),
		fmt.Sprintf(`unknown strategy %q in the annotation %s: use %s or ""`, value, key, strings.Join(strategies[key], ", ")))
}

func (r *run) updateStrategy(desired *pipeline.Object) pipeline.Strategy {
	if value, ok := desired.Annotation(marks.UpdateStrategy); ok {
		return pipeline.Strategy(value)
	}
	return r.DefaultUpdateStrategy
}

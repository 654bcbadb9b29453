package handback

import (
	"encoding/json"
	"fmt"
	"slices"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// referenceRemedy spells out the template rule that makes kapp rewrite a reference.
func referenceRemedy(consumer *pipeline.Object, ref pipeline.Ref) string {
	rule := map[string]any{"resourceMatchers": kindMatchers(ref.To)}
	nameKey, hasKey := ref.Path[len(ref.Path)-1].(string)
	switch {
	case ref.Explicit && ref.Path[0] != "metadata":
		return "move the explicit reference to the object's own annotations"
	case ref.Explicit:
	case !hasKey:
		return "add the annotation " + marks.KeepOriginal + " to what it names, and deploy"
	default:
		rule["affectedResources"] = map[string]any{"objectReferences": []any{map[string]any{
			"path": asPattern(ref.Path[:len(ref.Path)-1]), "nameKey": nameKey, "resourceMatchers": kindMatchers(consumer.ID()),
		}}}
	}
	return addRule("templateRules", rule)
}

func addRule(list string, rule map[string]any) string {
	text, _ := json.Marshal(rule)
	return fmt.Sprintf("add to a Config's %s: %s", list, text)
}

func kindMatchers(id pipeline.ID) []any {
	return []any{map[string]any{"apiGroupKindMatcher": map[string]any{"apiGroup": id.Group, "kind": id.Kind}}}
}

func asPattern(path pipeline.Path) []any {
	pattern := slices.Clone(path)
	for i, part := range pattern {
		if !isKey(part) {
			pattern[i] = map[string]any{"allIndexes": true}
		}
	}
	return pattern
}

func isKey(part any) bool {
	_, ok := part.(string)
	return ok
}

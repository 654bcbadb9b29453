package preflight

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/pipeline"
)

// unsafeUpgrades finds the changes to CRDs that could strand or invalidate the
// objects which are stored already.
func unsafeUpgrades(_ context.Context, _ *pipeline.Env, plan *pipeline.Plan) ([]string, error) {
	var problems []string
	for _, change := range plan.Changes {
		if kinds.IsCRD(change.ID) && change.Op == pipeline.Update && change.Strategy != pipeline.Skip {
			u := upgrade{id: change.ID}
			u.compare(change.Live, change.Desired)
			problems = append(problems, u.problems...)
		}
	}
	return problems, nil
}

type upgrade struct {
	id       pipeline.ID
	problems []string
}

func (u *upgrade) refuse(validation, format string, args ...any) {
	u.problems = append(u.problems, fmt.Sprintf("%s: %q validation failed: ", u.id, validation)+fmt.Sprintf(format, args...))
}

func (u *upgrade) compare(old, next *pipeline.Object) {
	if was, is := old.Text("spec", "scope"), next.Text("spec", "scope"); was != is {
		u.refuse("NoScopeChange", "scope changed from %q to %q", was, is)
	}
	oldSchemas, nextSchemas := schemas(old), schemas(next)
	for _, version := range texts(old.Map("status"), "storedVersions") {
		if _, kept := nextSchemas[version]; !kept {
			u.refuse("NoStoredVersionRemoved", "stored version %q removed", version)
		}
	}
	for _, version := range slices.Sorted(maps.Keys(oldSchemas)) {
		if schema, kept := nextSchemas[version]; kept {
			u.compareSchemas(fmt.Sprintf("version %q, field ^", version), oldSchemas[version], schema)
		}
	}
}

func schemas(crd *pipeline.Object) map[string]map[string]any {
	byVersion := map[string]map[string]any{}
	for i := range crd.List("spec", "versions") {
		byVersion[crd.Text("spec", "versions", i, "name")] = crd.Map("spec", "versions", i, "schema", "openAPIV3Schema")
	}
	return byVersion
}

func (u *upgrade) compareSchemas(field string, old, next map[string]any) {
	keywords := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(next))
	slices.Sort(keywords)
	for _, keyword := range slices.Compact(keywords) {
		was, is := old[keyword], next[keyword]
		oldInner, wasSchema := was.(map[string]any)
		nextInner, isSchema := is.(map[string]any)
		switch {
		case pipeline.Equal(was, is):
		case keyword == "properties":
			for _, name := range slices.Sorted(maps.Keys(oldInner)) {
				oldField, _ := oldInner[name].(map[string]any)
				if nextField, kept := nextInner[name].(map[string]any); kept {
					u.compareSchemas(field+"."+name, oldField, nextField)
				} else {
					u.refuse("NoExistingFieldRemoved", "%s.%s may not be removed", field, name)
				}
			}
		case (keyword == "items" || keyword == "additionalProperties") && wasSchema && isSchema:
			u.compareSchemas(field+"[*]", oldInner, nextInner)
		default:
			if problem := unsafeChange(keyword, was, is); problem != "" {
				u.refuse("ChangeValidator", "%s: %s", field, problem)
			}
		}
	}
}

// unsafeChange says what is wrong with a change to one keyword of a schema, or "".
// A nil value is an absent one.
func unsafeChange(keyword string, was, is any) string {
	switch keyword {
	case "description", "title", "example", "externalDocs":
		return "" // No object's validity depends on them.
	case "enum":
		switch removed := missingFrom(is, was); {
		case isUnset(is):
		case isUnset(was):
			return "enums added when there were none before"
		case len(removed) > 0:
			return fmt.Sprintf("enum values removed: %v", removed)
		}
		return ""
	case "required":
		if added := missingFrom(was, is); len(added) > 0 {
			return fmt.Sprintf("new required fields added: %v", added)
		}
		return ""
	case "default":
		switch {
		case was == nil:
			return "default value added"
		case is == nil:
			return "default value removed"
		}
		return fmt.Sprintf("default value changed from %v to %v", was, is)
	case "minimum", "minLength", "minItems", "minProperties", "maximum", "maxLength", "maxItems", "maxProperties":
		switch isLower := strings.HasPrefix(keyword, "min"); {
		case is == nil:
		case was == nil:
			return fmt.Sprintf("%s constraint added when there was none before: %v", keyword, is)
		case isLower && asFloat(is) > asFloat(was), !isLower && asFloat(is) < asFloat(was):
			return fmt.Sprintf("%s constraint tightened from %v to %v", keyword, was, is)
		}
		return ""
	}
	// The server does not store "nullable: false" and the like.
	if isUnset(was) && isUnset(is) {
		return ""
	}
	return keyword + " changed, which is not known to be safe"
}

func isUnset(value any) bool {
	return value == nil || value == false || value == "" || pipeline.Equal(value, []any{})
}

// missingFrom returns the items of wanted that list lacks.
func missingFrom(list, wanted any) []any {
	have, _ := list.([]any)
	items, _ := wanted.([]any)
	return slices.DeleteFunc(slices.Clone(items), func(item any) bool {
		return slices.ContainsFunc(have, func(other any) bool { return pipeline.Equal(item, other) })
	})
}

func asFloat(number any) float64 {
	if whole, ok := number.(int64); ok {
		return float64(whole)
	}
	fraction, _ := number.(float64)
	return fraction
}

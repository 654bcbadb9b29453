package diff

import (
	"fmt"
	"slices"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/pipeline"
)

func (r *run) withoutUnsent(obj *pipeline.Object) *pipeline.Object {
	for _, rule := range r.Unsent {
		if !rule.Matchers.Matches(obj) {
			continue
		}
		// Backwards, so that removing a list item does not move the next.
		for _, path := range slices.Backward(rule.Path.Find(obj.Tree())) {
			obj = r.withoutField(obj, path)
		}
	}
	return obj
}

// withoutField removes the field at path, except for the object's name and for
// the ownership labels in it, which no rule may hide.
func (r *run) withoutField(obj *pipeline.Object, path pipeline.Path) *pipeline.Object {
	if len(path) == 0 {
		return obj
	}
	value, _ := obj.Get(path...)
	if rest, ok := r.ownership(path, value); ok {
		return obj.With(path, rest)
	}
	return obj.Without(path)
}

// ownership returns the part of value, the field at path, that must stay.
func (r *run) ownership(path pipeline.Path, value any) (any, bool) {
	if r.isOwnershipLabel(path) || isIdentity(path) {
		return value, true
	}
	fields, _ := value.(map[string]any)
	rest := map[string]any{}
	for key, field := range fields {
		if part, ok := r.ownership(path.Child(key), field); ok {
			rest[key] = part
		}
	}
	return rest, len(rest) > 0
}

func (r *run) isOwnershipLabel(path pipeline.Path) bool {
	if len(path) < 2 || !slices.Contains([]any{"labels", "matchLabels", "selector"}, path[len(path)-2]) {
		return false
	}
	key := path[len(path)-1]
	return key == r.env.App.LabelKey || key == marks.Association
}

func isIdentity(path pipeline.Path) bool {
	return slices.Contains([]string{"apiVersion", "kind", "metadata.name", "metadata.namespace"}, path.String())
}

// hiding returns one side of the diff without the fields of these rules.
func (u *update) hiding(rules []Exclusion, side *pipeline.Object) *pipeline.Object {
	for _, rule := range rules {
		for _, path := range slices.Backward(rule.Path.Find(side.Tree())) {
			side = u.withoutField(side, path)
		}
		// A map that holds nothing else must not differ from one that is absent.
		for end := len(rule.Path) - 1; end > 0; end-- {
			for _, parent := range rule.Path[:end].Find(side.Tree()) {
				if _, isKey := parent[end-1].(string); isKey && side.Map(parent...) != nil && len(side.Map(parent...)) == 0 {
					side = side.Without(parent)
				}
			}
		}
	}
	return side
}

// matching returns the rules that select the object, in the file or the cluster.
func (u *update) matching(rules []Exclusion) []Exclusion {
	return slices.DeleteFunc(slices.Clone(rules), func(rule Exclusion) bool { return !rule.Matchers.Matches(u.Desired) })
}

// ignored returns the rules, and the answers of plugins, by which a difference causes no update.
func (u *update) ignored() []Exclusion {
	rules := u.matching(u.Ignored)
	for _, same := range u.Same {
		pattern := make(pipeline.Pattern, len(same.Path))
		for i, part := range same.Path {
			if index, isIndex := part.(int); isIndex {
				pattern[i].Index = &index
			} else {
				pattern[i].Key, _ = part.(string)
			}
		}
		rules = append(rules, Exclusion{Origin: same.By, Path: pattern})
	}
	return rules
}

// causes returns the differences that call for an update.
func (u *update) causes(after *pipeline.Object) []pipeline.Difference {
	rules := slices.Concat(u.ignored(), slices.DeleteFunc(u.matching(u.Unsent), func(rule Exclusion) bool {
		return rule.Origin.Kind == pipeline.FromBuiltin // status, which a side has only if it counts
	}))
	return pipeline.Differences(u.hiding(rules, u.unstamped(u.before)).Tree(), u.hiding(rules, u.unstamped(after)).Tree())
}

// explainHidden says which rule kept an object from being updated, and warns if
// what it hides is an edit of the manifest rather than of the cluster.
func (u *update) explainHidden(after *pipeline.Object) {
	before, after := u.unstamped(u.before), u.unstamped(after)
	foreign := u.foreignEdits()
	for _, rule := range u.ignored() {
		rules := []Exclusion{rule}
		left := pipeline.Differences(u.hiding(rules, before).Tree(), u.hiding(rules, after).Tree())
		for _, difference := range pipeline.Differences(before.Tree(), after.Tree()) {
			path := difference.Path
			if slices.ContainsFunc(left, func(d pipeline.Difference) bool { return d.Path.HasPrefix(path) }) {
				continue
			}
			u.Reason = fmt.Sprintf("%s differs, but %s excludes it", path, rule.Origin)
			theirs := slices.ContainsFunc(foreign, func(edit pipeline.Path) bool { return edit.HasPrefix(path) || path.HasPrefix(edit) })
			if rule.Origin.Kind == pipeline.FromPlugin || u.provenance == sameManifest || theirs && (difference.Removed || u.provenance == unknownManifest) {
				continue
			}
			u.env.Report(warning.ExcludedChange.At(u.Desired, path,
				"%s changed in the manifest, but %s keeps that from causing an update; it is applied with the next change to this object", path, rule.Origin))
		}
	}
}

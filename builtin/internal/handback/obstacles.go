package handback

import (
	"encoding/json"
	"fmt"
	"slices"

	"davit.dev/davit/builtin/internal/config"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/pipeline"
)

const (
	useRender         = `write the result into the files, or give kapp the output of "davit render"`
	annotateAndDeploy = `add the annotation %s: "" and deploy`
)

func notDeployed(change *pipeline.Change) Obstacle {
	return Obstacle{
		Subject: change.Object().String(),
		Problem: fmt.Sprintf("the cluster differs from the files: a deploy would %s it", change.Op),
		Remedy:  "deploy first, and give hand-back the same files, flags and plugins",
	}
}

func wouldDelete(ours *pipeline.Change, live *pipeline.Object) Obstacle {
	obstacle := Obstacle{Subject: live.String()}
	switch {
	case ours == nil || ours.Manifest == nil:
		obstacle.Problem = "kapp would delete this old version, even if pods still use it"
		obstacle.Remedy = "raise the annotation " + marks.NumVersions + ", or accept that"
	case slices.ContainsFunc(ours.Manifest.Stages(), isPlugin):
		obstacle.Problem, obstacle.Remedy = "kapp would delete it, since a plugin makes or renames it", useRender
	default:
		obstacle.Problem = "kapp would delete it, since it does not read " + ours.Manifest.Source().String()
		obstacle.Remedy = `use a lower-case file extension, and put "---" between objects`
	}
	return obstacle
}

// unreadableRules finds the path parts that only davit knows.
func unreadableRules(rules *config.Config) (obstacles []Obstacle) {
	for _, document := range rules.Documents {
		if usesMatch("", document.Tree()) {
			obstacles = append(obstacles, Obstacle{
				Subject: document.Source().String(), Problem: "kapp does not know the path part {match: …}",
				Remedy: "use {index: N} or {allIndexes: true}",
			})
		}
	}
	return obstacles
}

// usesMatch searches a tree, which stands under key.
func usesMatch(key string, tree any) bool {
	if items, ok := tree.([]any); ok {
		return slices.ContainsFunc(items, func(item any) bool { return usesMatch(key, item) })
	}
	fields, _ := tree.(map[string]any)
	for name, value := range fields {
		if name == "match" && (key == "path" || key == "paths") || usesMatch(name, value) {
			return true
		}
	}
	return false
}

// manifestObstacles explains where the two tools build an object differently.
func (r *review) manifestObstacles(ours, theirs *pipeline.Object) (obstacles []Obstacle) {
	for _, difference := range pipeline.Differences(ours.Tree(), theirs.Tree()) {
		problem, remedy := r.cause(difference, ours, theirs)
		obstacles = withField(obstacles, Obstacle{Subject: ours.String(), Problem: problem, Remedy: remedy}, difference.Path)
	}
	return obstacles
}

// withField joins obstacles that differ only in their fields.
func withField(obstacles []Obstacle, obstacle Obstacle, field pipeline.Path) []Obstacle {
	i := slices.IndexFunc(obstacles, func(o Obstacle) bool { return o.Problem == obstacle.Problem && o.Remedy == obstacle.Remedy })
	if i < 0 {
		i, obstacles = len(obstacles), append(obstacles, obstacle)
	}
	obstacles[i].Fields = append(obstacles[i].Fields, field.String())
	return obstacles
}

func (r *review) cause(d pipeline.Difference, ours, theirs *pipeline.Object) (problem, remedy string) {
	if plugin, ok := editor(ours, d.Path, isPlugin); ok {
		return "kapp would undo the edit of " + plugin.String(), useRender
	}
	_, labelled := editor(theirs, d.Path, func(o pipeline.Origin) bool { return o == byKappLabels })
	_, rewritten := editor(theirs, d.Path, func(o pipeline.Origin) bool { return o == byKappVersions })
	_, prepared := editor(ours, d.Path, func(o pipeline.Origin) bool { return o.Kind == pipeline.FromBuiltin })
	ref := slices.IndexFunc(r.refs, func(ref pipeline.Ref) bool { return ref.From == ours.ID() && slices.Equal(ref.Path, d.Path) })
	switch {
	case labelled && d.Added && slices.Contains(d.Path, any("selector")):
		return "kapp would add the app's label to the selector", fmt.Sprintf(annotateAndDeploy, marks.DisableScopingRules)
	case labelled && d.Added:
		return "kapp would add the app's labels to a part that cannot be updated", fmt.Sprintf(annotateAndDeploy, marks.DisableOwnershipRules)
	case ref >= 0 && prepared && !rewritten, ref >= 0 && r.refs[ref].Explicit && !r.hasTemplateRule(r.refs[ref].To):
		return "kapp would not put the versioned name here", referenceRemedy(ours, r.refs[ref])
	case rewritten && slices.Contains(d.Path, any("annotations")):
		return "kapp would rewrite this explicit reference", "write it as block YAML with sorted keys, and with a namespace"
	case rewritten:
		return "kapp would take the version from another namespace", "give the versioned objects names of their own"
	case labelled, prepared:
		return "kapp would change labels that the object has kept from its former app",
			"add the annotations " + marks.DisableScopingRules + " and " + marks.DisableOwnershipRules + ", copy the live labels into the file, and deploy"
	}
	at := ours.Finding(pipeline.Warning, d.Path, "").At
	return "kapp would read " + at.File + " differently", "put the key and the value in quotes"
}

func isPlugin(origin pipeline.Origin) bool {
	return origin.Kind == pipeline.FromPlugin || origin.Kind == "" && origin.Name != ""
}

// editor returns the first of the stages that set a field which is wanted.
func editor(obj *pipeline.Object, path pipeline.Path, wanted func(pipeline.Origin) bool) (pipeline.Origin, bool) {
	for _, edit := range obj.History(path) {
		if wanted(edit.Origin) {
			return edit.Origin, true
		}
	}
	return pipeline.Origin{}, false
}

func (r *review) hasTemplateRule(target pipeline.ID) bool {
	change := r.ours[target]
	return change == nil || slices.ContainsFunc(r.marker.rules.TemplateRules, func(rule config.TemplateRule) bool {
		return rule.Matches(change.Manifest)
	})
}

// rebaseObstacles compares what the two tools would send in an update.
func (r *review) rebaseObstacles(ours, theirs *pipeline.Object) (obstacles []Obstacle) {
	for _, d := range pipeline.Differences(ours.Tree(), theirs.Tree()) {
		field := d.Path
		for !isKey(field[len(field)-1]) { // A rebase rule's path cannot end in an index.
			field = field[:len(field)-1]
		}
		keep := addRule("rebaseRules", map[string]any{
			"path": asPattern(field), "type": config.Copy, "sources": []string{config.FromExisting, config.FromNew},
			"resourceMatchers": kindMatchers(ours.ID()),
		})
		_, byRule := editor(ours, d.Path, func(o pipeline.Origin) bool { return o.Kind == pipeline.FromRule })
		if plugin, ok := editor(ours, d.Path, isPlugin); ok {
			obstacles = withField(obstacles, Obstacle{
				Subject: ours.String(), Problem: "kapp would undo the rebase of " + plugin.String(), Remedy: keep,
			}, d.Path)
		} else if d.Removed && (byRule || slices.Equal(d.Path, pipeline.Path{"spec", "replicas"})) {
			r.Warnings = append(r.Warnings, pipeline.Finding{
				Severity: pipeline.Warning, Code: string(warning.HandBack), ID: ours.ID(), Path: d.Path, By: byHandBack,
				Message: fmt.Sprintf("kapp's next update will not keep %s, as davit does; %s", d.Path, keep),
			})
		}
	}
	return obstacles
}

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

package handback

import (
	"context"
	"slices"
	"strconv"

	"sigs.k8s.io/yaml"

	"davit.dev/davit/builtin/internal/config"
	"davit.dev/davit/builtin/internal/version"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

const defaultVersionsKept = 5

// A target is a versioned manifest, with the name of its newest version.
type target struct {
	plain *pipeline.Object
	name  string
}

type versioner struct {
	pipeline.Origin
	rules *config.Config
}

// Version names each versioned manifest after its newest live version.
func (k versioner) Version(_ context.Context, env *pipeline.Env, request pipeline.VersionRequest) (pipeline.Versions, error) {
	var result pipeline.Versions
	index, targets := version.NewIndex(env), map[string][]target{}
	for _, obj := range request.Objects {
		if !obj.HasAnnotation(marks.Versioned) || obj.HasAnnotation(marks.KeepOriginal) {
			result.Objects = append(result.Objects, obj)
		}
		if !obj.HasAnnotation(marks.Versioned) {
			continue
		}
		t := target{plain: obj, name: marks.VersionID(obj.ID(), 1).Name}
		owned := slices.DeleteFunc(index.Versions(obj.ID()), func(live *pipeline.Object) bool { return !env.App.Owns(live) })
		for i, live := range owned {
			if i == 0 {
				t.name = live.ID().Name
			} else if i < versionsKept(obj) {
				result.Keep = append(result.Keep, live.ID())
			}
		}
		// kapp rewrites no reference, not even an explicit one, to what no rule matches.
		if slices.ContainsFunc(k.rules.TemplateRules, func(rule config.TemplateRule) bool { return rule.Matches(obj) }) {
			targets[obj.ID().Name] = append(targets[obj.ID().Name], t)
		}
		result.Objects = append(result.Objects, obj.With(pipeline.Path{"metadata", "name"}, t.name))
	}
	for i := 0; i < len(result.Objects) && len(targets) > 0; i++ {
		result.Objects[i] = rewriteExplicitRefs(k.rewriteRefs(result.Objects[i], targets), targets)
	}
	return result, nil
}

func versionsKept(obj *pipeline.Object) int {
	text, _ := obj.Annotation(marks.NumVersions)
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	return defaultVersionsKept
}

// isNamedBy tests what a reference says besides the name. Without a namespace it
// fits in any, even another than its own.
func (t target) isNamedBy(ref map[string]any) bool {
	for key, want := range map[string]string{"namespace": t.plain.ID().Namespace, "kind": t.plain.ID().Kind, "apiVersion": t.plain.APIVersion()} {
		if got, ok := ref[key].(string); ok && got != want {
			return false
		}
	}
	return true
}

func (k versioner) rewriteRefs(obj *pipeline.Object, targets map[string][]target) *pipeline.Object {
	for _, rule := range k.rules.TemplateRules {
		for _, reference := range rule.Affected.References {
			if !reference.Matches(obj) {
				continue
			}
			for _, place := range reference.Path.Find(obj.Tree()) {
				candidates := targets[obj.Text(place.Child(reference.NameKey)...)]
				if i := slices.IndexFunc(candidates, func(t target) bool {
					return rule.Matches(t.plain) && t.isNamedBy(obj.Map(place...))
				}); i >= 0 {
					obj = obj.With(place.Child(reference.NameKey), candidates[i].name)
				}
			}
		}
	}
	return obj
}

// rewriteExplicitRefs also reformats the annotations that name no target.
func rewriteExplicitRefs(obj *pipeline.Object, targets map[string][]target) *pipeline.Object {
	for key := range obj.Map("metadata", "annotations") {
		text, _ := obj.Annotation(key)
		var ref map[string]any
		if !marks.HasKey(key, marks.ExplicitRef) || yaml.Unmarshal([]byte(text), &ref) != nil {
			continue
		}
		name, _ := ref["name"].(string)
		if i := slices.IndexFunc(targets[name], func(t target) bool { return t.isNamedBy(ref) }); i >= 0 {
			ref["name"] = targets[name][i].name
		}
		if rewritten, err := yaml.Marshal(ref); err == nil {
			obj = obj.With(marks.Annotation(key), string(rewritten))
		}
	}
	return obj
}

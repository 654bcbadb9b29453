// Package misspelt warns of annotations that are meant for davit and do nothing.
package misspelt

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"davit.dev/davit/builtin/internal/spelling"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/pipeline"
)

// known has the keys that users set, by their prefix and without it. None that kapp or davit writes itself is near one of them.
var known = func() map[string][]string {
	names := map[string][]string{}
	for _, key := range slices.Concat(marks.KappSettings, []string{marks.Protect, marks.DryRun, marks.Generate, marks.Subst}) {
		domain, name, _ := strings.Cut(key, "/")
		names[domain] = append(names[domain], name)
	}
	return names
}()

func takesSuffix(name string) bool { return slices.Contains(marks.Suffixed, marks.KappPrefix+name) }

var logChoices = []string{"for-new", "for-existing", "for-new-or-existing"}

// places are where annotations count: on an object, and on the pods and claims that it makes.
var places = []pipeline.Pattern{
	kinds.Pattern("metadata.annotations"),
	kinds.Pattern("spec.template.metadata.annotations"),
	kinds.Pattern("spec.volumeClaimTemplates[].metadata.annotations"),
	kinds.Pattern("spec.jobTemplate.spec.template.metadata.annotations"),
}

// Annotations is the stage. It only warns, since a newer kapp may know more keys.
type Annotations struct{}

// Stage names the stage.
func (Annotations) Stage() pipeline.Origin {
	return pipeline.Origin{Kind: pipeline.FromBuiltin, Name: "annotation spelling"}
}

// Check looks at the manifest of each change.
func (Annotations) Check(_ context.Context, env *pipeline.Env, plan *pipeline.Plan) error {
	meant := guesses{}
	for _, change := range plan.Changes {
		obj := change.Manifest
		if obj == nil {
			continue
		}
		for _, place := range places {
			for _, path := range place.Find(obj.Tree()) {
				for key, value := range obj.Map(path...) {
					if problem := meant.problem(key, value); problem != "" {
						env.Report(warning.MisspeltAnnotation.At(obj, path.Child(key), "%s", problem))
					}
				}
			}
		}
	}
	return nil
}

// guesses remembers the nearest known key of each unknown one, which many objects may share.
type guesses map[string]string

func (g guesses) problem(key string, value any) string {
	domain, name, _ := strings.Cut(key, "/")
	if known[domain] == nil {
		return ""
	}
	if text, _ := value.(string); key == marks.DeployLogs && text != "" && !slices.Contains(logChoices, text) {
		return fmt.Sprintf(`this value of %s shows no logs: use "" or one of %s`, key, strings.Join(logChoices, ", "))
	}
	base, suffix, _ := strings.Cut(name, ".")
	if slices.Contains(known[domain], name) || takesSuffix(base) {
		return ""
	}
	nearest, guessed := g[domain+base]
	if !guessed {
		nearest = spelling.Nearest(base, known[domain])
		g[domain+base] = nearest
	}
	if nearest == "" {
		return ""
	}
	if suffix != "" && takesSuffix(nearest) {
		nearest += "." + suffix
	}
	return fmt.Sprintf("unknown annotation %q has no effect; did you mean %q?", key, domain+"/"+nearest)
}

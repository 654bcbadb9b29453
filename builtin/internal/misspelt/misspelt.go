// Package misspelt finds annotations that are meant for davit, and do nothing or not what they seem to.
package misspelt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/internal/spelling"
	"davit.dev/davit/pipeline"
)

// settings are kapp's and davit's keys that users set. None that either writes itself is near one of them.
var settings = slices.Concat(marks.KappSettings, []string{marks.Protect, marks.DryRun, marks.Generate, marks.Subst, marks.NeedsPlugin, marks.KindConfig})

// known has the names of the settings, by their prefix.
var known = func() map[string][]string {
	names := map[string][]string{}
	for _, key := range settings {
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

// onlyShown are the annotations that change what is printed, and not what is deployed.
var onlyShown = []string{marks.DeployLogs, marks.DeployLogsContainers, marks.DisableAssociatedWait}

// Annotations is the stage. It passes a key that is near no known one, since a newer kapp may have it.
type Annotations struct {
	// PlainHooks is set if hooks are deployed as ordinary objects anyway.
	PlainHooks bool
}

// Stage names the stage.
func (Annotations) Stage() pipeline.Origin {
	return pipeline.Origin{Kind: pipeline.FromBuiltin, Name: "annotation spelling"}
}

// Check looks at the manifest of each change, and at the objects that are pruned.
func (a Annotations) Check(_ context.Context, env *pipeline.Env, plan *pipeline.Plan) error {
	c := checker{env, map[string]string{}}
	for _, change := range plan.Changes {
		if change.Manifest != nil {
			c.checkManifest(change.Manifest)
			if !a.PlainHooks && !marks.IsHook(change.Manifest) {
				c.checkNoHook(change.Manifest)
			}
		} else if change.Deletes() {
			c.checkDoomed(change.Live)
		}
	}
	return nil
}

type checker struct {
	env *pipeline.Env
	// guesses has the key that each unknown one was meant to be, or "". Many objects share their keys.
	guesses map[string]string
}

func (c checker) checkManifest(obj *pipeline.Object) {
	for _, place := range places {
		for _, path := range place.Find(obj.Tree()) {
			for key := range obj.Map(path...) {
				problem, ifIgnored := c.problem(key, obj.Text(path.Child(key)...))
				c.report(obj, path.Child(key), problem, ifIgnored)
			}
		}
	}
	for _, key := range protections {
		if value, isLabel := obj.Label(key); isLabel && protects(key, value) && !obj.HasAnnotation(key) {
			c.reportLabel(obj, key, unprotected)
		}
	}
	if _, isLabel := obj.Label(marks.Generate); isLabel && !obj.HasAnnotation(marks.Generate) {
		c.reportLabel(obj, marks.Generate, unmarked)
	}
}

func (c checker) reportLabel(obj *pipeline.Object, key, ifIgnored string) {
	c.report(obj, pipeline.Path{"metadata", "labels", key}, key+" has no effect as a label: make it an annotation", ifIgnored)
}

// checkDoomed finds a protection that was deployed misspelt, on the day that it was meant for.
func (c checker) checkDoomed(live *pipeline.Object) {
	for key := range live.Map("metadata", "annotations") {
		value, _ := live.Annotation(key)
		if problem, ifIgnored := c.problem(key, value); ifIgnored == unprotected {
			finding := warning.MisspeltAnnotation.About(live.ID(),
				"it would be deleted, since %s with kubectl annotate", problem)
			c.env.Report(warning.Stop(finding, "deletes it"))
		}
	}
}

func (c checker) report(obj *pipeline.Object, path pipeline.Path, problem, ifIgnored string) {
	if problem != "" {
		c.env.Report(warning.StopInput(c.env, warning.MisspeltAnnotation.At(obj, path, "%s", problem), ifIgnored))
	}
}

// What --ignore-warning does.
const (
	unprotected = "deploys it unprotected"
	unmarked    = "deploys it without that mark"
	unhooked    = "deploys it now, as an ordinary object"
)

// problem says what is wrong with an annotation, if anything. ifIgnored is set if that must stop the plan.
func (c checker) problem(key, value string) (problem, ifIgnored string) {
	switch {
	case key == marks.DeployLogs && value != "" && !slices.Contains(logChoices, value):
		return fmt.Sprintf(`this value of %s shows no logs: use "" or one of %s`, key, strings.Join(logChoices, ", ")), ""
	case slices.Contains(marks.Flags, key) && marks.SaysNo(value):
		problem = fmt.Sprintf("%q does not turn off %s, which counts by being there: remove the annotation", value, key)
		return problem, "deploys it as it is"
	case key == marks.ArgoSyncOptions && misspeltOption(value) != "":
		return misspeltOption(value) + " Correct it", unprotected
	}
	meant, guessed := c.guesses[key]
	if !guessed {
		meant = cmp.Or(nearestKey(key), nearestMark(key))
		c.guesses[key] = meant
	}
	switch {
	case meant == "":
		return "", ""
	case protects(meant, value):
		return unknown(key, meant), unprotected
	case slices.Contains(onlyShown, meant), !isOurs(meant) && !slices.Contains(marks.Turns, meant):
		return unknown(key, meant), ""
	}
	return unknown(key, meant), unmarked
}

func unknown(key, meant string) string {
	return fmt.Sprintf("unknown annotation %q has no effect; did you mean %q? Correct it", key, meant)
}

func isOurs(key string) bool {
	return strings.HasPrefix(key, marks.KappPrefix) || strings.HasPrefix(key, marks.Prefix)
}

// nearestMark returns the setting or protection that key is a slip for, in its prefix or in its name, or "".
func nearestMark(key string) string {
	all := slices.Concat(protections, settings, marks.Turns)
	isSuffixed := slices.ContainsFunc(marks.Suffixed, func(base string) bool { return marks.HasKey(key, base) })
	if isSuffixed || slices.Contains(all, key) {
		return ""
	}
	for _, mark := range all {
		if _, name, _ := strings.Cut(mark, "/"); isNear(key, mark, len(name)/5) {
			return mark
		}
	}
	return ""
}

// isNear reports whether key has a prefix that is meant for mark's tool, and a name within so many slips of mark's;
// or mark's very name under a prefix of ours, since davit reads the marks of several tools side by side.
func isNear(key, mark string, slips int) bool {
	domain, name, _ := strings.Cut(key, "/")
	knownDomain, knownName, _ := strings.Cut(mark, "/")
	tool, _, _ := strings.Cut(knownDomain, ".")
	sameTool := strings.HasPrefix(domain+".", tool+".") || spelling.Distance(domain, knownDomain) <= 2
	base, _, _ := strings.Cut(name, ".")
	mixedUp := isOurs(key) && base == knownName && key != marks.Config
	return mixedUp || sameTool && spelling.Distance(name, knownName) <= slips
}

// nearestKey returns the key of kapp's or ours that an unknown one with the same prefix is near, or "".
func nearestKey(key string) string {
	domain, name, _ := strings.Cut(key, "/")
	base, suffix, _ := strings.Cut(name, ".")
	if slices.Contains(known[domain], name) || takesSuffix(base) {
		return ""
	}
	nearest := spelling.Nearest(base, known[domain])
	switch {
	case nearest == "":
		return ""
	case suffix != "" && takesSuffix(nearest):
		nearest += "." + suffix
	}
	return domain + "/" + nearest
}

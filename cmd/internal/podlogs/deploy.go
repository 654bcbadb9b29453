package podlogs

import (
	"slices"
	"strings"

	"davit.dev/davit/cmd/internal/filter"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// Requested reports whether a manifest asks for logs during a deploy.
func Requested(obj *pipeline.Object) bool {
	if template, ok := kinds.PodTemplate(obj.ID()); ok {
		_, annotated := obj.Get(template.Child("metadata", "annotations", marks.DeployLogs)...)
		return annotated
	}
	return obj.ID().IsCustom() && mentionsLogs(obj.Tree())
}

// mentionsLogs looks at every depth, since a custom resource can hold a pod template anywhere.
func mentionsLogs(tree any) bool {
	switch tree := tree.(type) {
	case []any:
		return slices.ContainsFunc(tree, mentionsLogs)
	case map[string]any:
		for key, value := range tree {
			if key == marks.DeployLogs || key != "managedFields" && mentionsLogs(value) {
				return true
			}
		}
	}
	return false
}

// DuringDeploy chooses the containers whose logs a deploy shows: those of the
// annotated pods or of all. Existing are the pods from before the deploy.
func DuringDeploy(existing []*pipeline.Object, all bool) func(*pipeline.Object) (filter.Globs, bool) {
	old := map[string]bool{}
	for _, pod := range existing {
		old[marks.UID(pod)] = true
	}
	return func(pod *pipeline.Object) (filter.Globs, bool) {
		list, _ := pod.Annotation(marks.DeployLogsContainers)
		names := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
		which, annotated := pod.Annotation(marks.DeployLogs)
		switch {
		case all || which == "for-new-or-existing":
			return names, true
		case which == "for-existing":
			return names, old[marks.UID(pod)]
		}
		return names, annotated && (which == "" || which == "for-new") && !old[marks.UID(pod)]
	}
}

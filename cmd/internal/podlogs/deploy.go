package podlogs

import (
	"slices"
	"strings"

	"davit.dev/davit/cmd/internal/filter"
	"davit.dev/davit/pipeline"
)

const (
	deployLogsAnnotation = "kapp.k14s.io/deploy-logs"
	containersAnnotation = "kapp.k14s.io/deploy-logs-container-names"
)

// Requested reports whether a manifest asks for logs during a deploy. It may do
// so at any depth, since a custom resource can hold a pod template anywhere.
func Requested(tree any) bool {
	switch tree := tree.(type) {
	case []any:
		return slices.ContainsFunc(tree, Requested)
	case map[string]any:
		for key, value := range tree {
			if key == deployLogsAnnotation || Requested(value) {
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
		old[pod.Text("metadata", "uid")] = true
	}
	return func(pod *pipeline.Object) (filter.Globs, bool) {
		list, _ := pod.Annotation(containersAnnotation)
		names := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
		which, annotated := pod.Annotation(deployLogsAnnotation)
		switch {
		case all || which == "for-new-or-existing":
			return names, true
		case which == "for-existing":
			return names, old[pod.Text("metadata", "uid")]
		}
		return names, annotated && (which == "" || which == "for-new") && !old[pod.Text("metadata", "uid")]
	}
}

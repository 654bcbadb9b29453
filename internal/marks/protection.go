package marks

import (
	"slices"
	"strings"

	"davit.dev/davit/pipeline"
)

// Protections lists the annotations that can keep an object from being deleted.
var Protections = []string{DeleteStrategy, helmResourcePolicy, argoSyncOptions, ChartCRD, Protect}

// KeptBy returns the annotation that asks for an object to outlive its app, or "".
func KeptBy(obj *pipeline.Object) string {
	strategy, _ := obj.Annotation(DeleteStrategy)
	policy, _ := obj.Annotation(helmResourcePolicy)
	keeps := func(option string) bool {
		return slices.Contains([]string{"prune=false", "delete=false", "prune=confirm", "delete=confirm"}, option)
	}
	switch {
	case strategy == string(pipeline.Orphan):
		return DeleteStrategy
	case strings.TrimSpace(policy) != "": // to Helm's uninstall, any value means "keep"
		return helmResourcePolicy
	case slices.ContainsFunc(items(obj, argoSyncOptions), keeps):
		return argoSyncOptions
	case obj.HasAnnotation(ChartCRD):
		return ChartCRD
	case obj.HasAnnotation(Exists):
		return Exists
	}
	return ""
}

// IsProtected reports whether a plan that deletes or replaces the object must be refused.
func IsProtected(obj *pipeline.Object) bool {
	value, ok := obj.Annotation(Protect)
	return ok && value != "false"
}

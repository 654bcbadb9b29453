package ready

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/pipeline"
)

func (j *judge) customResource(ctx context.Context, env *pipeline.Env, obj *pipeline.Object) pipeline.Readiness {
	verdict := byConvention(obj)
	if isSet(obj, "spec", "suspend") || isSet(obj, "spec", "paused") {
		if verdict.State == pipeline.Waiting {
			return ready("Paused: its controller leaves it alone until it is resumed")
		}
		return verdict
	}
	// To kstatus, an object that no controller has seen yet looks finished.
	if env.Applying && len(obj.Map("status")) == 0 && j.reportsStatus(ctx, env, obj) && j.watches.elapsed(keyOf(env, obj, "status")) < grace {
		return soon(waiting("Waiting for its controller to report a status"))
	}
	return verdict
}

// byConvention reads observedGeneration and the conditions Ready, Reconciling and
// Stalled, all of which are optional.
func byConvention(obj *pipeline.Object) pipeline.Readiness {
	// kstatus is given only what it reads, in the types that it insists on.
	fields := map[string]any{}
	if observed := number(obj, "status", "observedGeneration"); observed != 0 {
		fields["observedGeneration"] = observed
	} else if observed, ok := obj.Int("status", "observedGeneration"); ok {
		fields["observedGeneration"] = observed
	}
	var standard []any
	for _, c := range conditions(obj) {
		if c.kind != "Ready" && c.kind != "Reconciling" && c.kind != "Stalled" {
			continue
		}
		if c.isStale(obj) && c.kind == "Ready" {
			return unobserved(obj)
		}
		if c.isStale(obj) && c.isTrue() {
			c.kind = "Reconciling" // What stalled an earlier spec may not stall this one.
		}
		standard = append(standard, map[string]any{"type": c.kind, "status": c.status, "reason": c.reason, "message": c.message})
	}
	fields["conditions"] = standard
	result, err := status.Compute(&unstructured.Unstructured{Object: map[string]any{
		"apiVersion": obj.APIVersion(), "kind": obj.ID().Kind,
		"metadata": map[string]any{"generation": generation(obj)}, "status": fields,
	}})
	switch {
	case err != nil:
		return failed("Cannot read its status: %v", err)
	case result.Status == status.CurrentStatus:
		return ready("")
	case result.Status == status.FailedStatus:
		return failed("Stalled%s", conditionOf(obj, "Stalled").cause())
	case fields["observedGeneration"] != nil && fields["observedGeneration"] != generation(obj):
		return unobserved(obj)
	case conditionOf(obj, "Reconciling").isTrue():
		return waiting("Reconciling%s", conditionOf(obj, "Reconciling").cause())
	case conditionOf(obj, "Stalled").isTrue():
		return unobserved(obj)
	}
	return needs(obj, "Ready")
}

// reportsStatus tells whether the object's CRD promises a status that says when
// it is ready. A CRD that cannot be read promises nothing.
func (j *judge) reportsStatus(ctx context.Context, env *pipeline.Env, obj *pipeline.Object) bool {
	key := obj.APIVersion() + "/" + obj.ID().Kind
	if known, ok := j.reporting.Load(key); ok {
		return known == true
	}
	reports := false
	crd := definitionOf(ctx, env, obj)
	for i := range crd.List("spec", "versions") {
		version := pipeline.Path{"spec", "versions", i}
		if strings.HasSuffix(obj.APIVersion(), "/"+crd.Text(version.Child("name")...)) {
			_, separate := crd.Get(version.Child("subresources", "status")...)
			fields := crd.Map(version.Child("schema", "openAPIV3Schema", "properties", "status", "properties")...)
			reports = separate && (fields["conditions"] != nil || fields["observedGeneration"] != nil)
		}
	}
	j.reporting.Store(key, reports)
	return reports
}

func definitionOf(ctx context.Context, env *pipeline.Env, obj *pipeline.Object) *pipeline.Object {
	for _, manifest := range env.Manifests {
		if kinds.Defines(manifest, obj.ID()) {
			return manifest
		}
	}
	return kinds.FindCRD(ctx, env.Cluster, obj)
}

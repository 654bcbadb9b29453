package ready

import (
	"cmp"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

func service(obj *pipeline.Object) pipeline.Readiness {
	switch kind := obj.Text("spec", "type"); {
	case kind == "ExternalName":
		return ready("External service")
	case obj.Text("spec", "clusterIP") == "":
		return waiting("ClusterIP is empty")
	case kind == "LoadBalancer" && len(obj.List("status", "loadBalancer", "ingress")) == 0:
		return waiting("Load balancer ingress is empty")
	}
	return ready("")
}

func (j *judge) definition(env *pipeline.Env, obj *pipeline.Object) pipeline.Readiness {
	c := conditionOf(obj, "NamesAccepted")
	if !c.isFalse() {
		return needs(obj, "Established", "NamesAccepted")
	}
	// The condition names no generation, so it may still be about the old names.
	if env.Applying && j.watches.elapsed(keyOf(env, obj, "names")) < grace {
		return soon(needs(obj, "NamesAccepted"))
	}
	return failed("Its names were refused%s", c.cause())
}

func apiService(obj *pipeline.Object, ignoreFailing bool) pipeline.Readiness {
	verdict := needs(obj, "Available")
	if verdict.State != pipeline.Ready && ignoreFailing {
		return ready("Ignoring (" + verdict.Message + ")")
	}
	return verdict
}

// carvelPackage judges the kinds of kapp-controller.
func carvelPackage(obj *pipeline.Object) pipeline.Readiness {
	if !isObserved(obj) {
		return unobserved(obj)
	}
	if conditionOf(obj, "Reconciling").isTrue() {
		return waiting("Reconciling")
	}
	for _, step := range []string{"Reconcile", "Delete"} {
		if c := conditionOf(obj, step+"Failed"); c.isTrue() {
			return failed("%s failed: message: %s", step, cmp.Or(obj.Text("status", "usefulErrorMessage"), c.message))
		}
	}
	if marks.IsTerminating(obj) {
		return terminating(obj)
	}
	return ready("")
}

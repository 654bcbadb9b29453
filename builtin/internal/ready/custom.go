package ready

import (
	"context"
	"slices"
	"time"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/pipeline"
)

const (
	// firstVerdictTimeout is how long a controller that is still starting, or busy, gets to say anything.
	firstVerdictTimeout = 30 * time.Second
	// retryTimeout is how long a failure must last, if its controller may be about to try again.
	retryTimeout = 10 * time.Second
)

// customResource judges by the conventions, and then asks whether the status can be the controller's verdict
// on what was just written.
func (j *judge) customResource(ctx context.Context, env *pipeline.Env, obj *pipeline.Object) pipeline.Readiness {
	obj = asOfLastSpec(env, obj)
	verdict := byConvention(obj)
	// A known kind that is ready says why.
	isOpen := verdict.State == pipeline.Ready && verdict.Message == "" && conditionOf(obj, "Ready").status == ""
	if isOpen && (env.Applying || mayHaveOwnWords(obj)) {
		verdict = j.promiseOf(ctx, env, obj).byColumns(obj)
	}
	if isSet(obj, "spec", "suspend") || isSet(obj, "spec", "paused") {
		if verdict.State == pipeline.Waiting || verdict.Recheck {
			return ready("Paused: its controller leaves it alone until it is resumed")
		}
		return verdict
	}
	if !env.Applying {
		return verdict
	}
	mayHeal := verdict.State == pipeline.Failed && verdict.Recheck
	failing := keyOf(env, obj, "failure")
	// Without a status subresource, each new status is a new generation.
	failing.generation = 0
	if !mayHeal {
		j.watches.reset(failing)
	}
	if verdict.State == pipeline.Waiting {
		return verdict
	}
	if delay := j.awaitController(ctx, env, obj, verdict); delay != "" {
		return soon(waiting("Waiting for its controller to %s", delay))
	}
	if mayHeal && j.watches.elapsed(failing) < retryTimeout {
		return soon(waiting("%s, which is a failure if it lasts", verdict.Message))
	}
	return verdict
}

// awaitController returns what a controller still has time to do before a verdict counts, or "".
func (j *judge) awaitController(
	ctx context.Context, env *pipeline.Env, obj *pipeline.Object, verdict pipeline.Readiness,
) string {
	waited := j.watches.elapsed(watchKey{id: obj.ID(), uid: marks.UID(obj), what: "verdict"})
	promised := j.promiseOf(ctx, env, obj)
	if promised.ready && conditionOf(obj, "Ready").status == "" && verdict.State == pipeline.Ready {
		if waited < firstVerdictTimeout {
			return "report the condition Ready"
		}
		env.Report(warning.NotReady.About(obj.ID(),
			"no controller has reported the condition Ready within %s, so it is taken as ready: check that its operator runs",
			firstVerdictTimeout))
		return ""
	}
	report := reportOf(obj, promised)
	isAsBefore := len(report) > 0 && pipeline.Equal(report, reportOf(env.Live[obj.ID()], promised))
	switch {
	case waited < firstVerdictTimeout && awaitsNewParent(obj) && wasWritten(env, obj):
		return "report on the new parent"
	case waited >= patienceWith(verdict):
	case promised.status && len(obj.Map("status")) == 0:
		return "report a status"
	case isAsBefore && wasWritten(env, obj) && !namesGeneration(obj):
		return "look at the new spec"
	}
	return ""
}

// awaitsNewParent reports whether a route has a status from former parents only. That shows that a controller runs.
func awaitsNewParent(route *pipeline.Object) bool {
	return len(route.List("spec", "parentRefs")) > 0 && len(route.List("status", "parents")) > 0 && len(parentsOf(route)) == 0
}

// patienceWith returns how long a controller gets to replace a verdict that may be from before this run.
func patienceWith(verdict pipeline.Readiness) time.Duration {
	if verdict.State == pipeline.Failed { // This deploy may be the one that mends it.
		return firstVerdictTimeout
	}
	return grace
}

// reportOf returns the parts of a status that a verdict goes by.
func reportOf(obj *pipeline.Object, promised promise) (report []any) {
	if obj == nil {
		return nil
	}
	lists := []pipeline.Path{{"status", "conditions"}, {"status", "parents"}, {"status", "ancestors"}}
	for _, at := range slices.Concat(lists, phasesOf(obj), promised.fields) {
		if value, _ := obj.Get(at...); value != nil && !pipeline.Equal(value, []any{}) {
			report = append(report, value)
		}
	}
	return report
}

// wasWritten reports whether this run has given an object its spec.
func wasWritten(env *pipeline.Env, obj *pipeline.Object) bool {
	before := env.Live[obj.ID()]
	isOfSpec := func(d pipeline.Difference) bool {
		return len(d.Path) == 0 || d.Path[0] != "metadata" && d.Path[0] != "status"
	}
	return env.Applying &&
		(marks.UID(before) != marks.UID(obj) || slices.ContainsFunc(pipeline.Differences(before.Map(), obj.Map()), isOfSpec))
}

func namesGeneration(obj *pipeline.Object) bool {
	names := func(obj *pipeline.Object) bool {
		return slices.ContainsFunc(conditions(obj), func(c condition) bool { return c.generation != 0 })
	}
	return number(obj, "status", "observedGeneration") != 0 || names(obj) || slices.ContainsFunc(parentsOf(obj), names)
}

// asOfLastSpec returns an object with the generation that its controller has to have seen. Where a kind has
// no status subresource that is not its own, since writing the status raises the generation too.
func asOfLastSpec(env *pipeline.Env, obj *pipeline.Object) *pipeline.Object {
	if env.Cluster == nil {
		return obj
	}
	if kind, served := env.Cluster.Kind(obj.APIVersion(), obj.ID().Kind); !served || kind.SeparateStatus {
		return obj
	}
	least := int64(1)
	if before := env.Live[obj.ID()]; wasWritten(env, obj) && marks.UID(before) == marks.UID(obj) {
		least = generation(before) + 1
	}
	return obj.With(pipeline.Path{"metadata", "generation"}, least)
}

// Review holds back another judge's verdict on a status that is about an earlier spec, until the controller has had
// its time. After that the verdict counts, since a plugin may know that its kind's generations mean nothing.
func (j *judge) Review(env *pipeline.Env, obj *pipeline.Object, verdict pipeline.Readiness) pipeline.Readiness {
	if obj = asOfLastSpec(env, obj); verdict.State == pipeline.Waiting || !isStale(obj) {
		return verdict
	}
	// Between runs, only the server's note of the write tells how long that is.
	waited := j.options.Now().Sub(specWritten(obj))
	if env.Applying {
		waited = j.watches.elapsed(keyOf(env, obj, "review"))
	}
	if waited >= firstVerdictTimeout {
		return verdict
	}
	held := soon(unobserved(obj))
	held.By = verdict.By
	return held
}

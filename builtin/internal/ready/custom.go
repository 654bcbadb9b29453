package ready

import (
	"context"
	"regexp"
	"slices"
	"time"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/pipeline"
)

// firstVerdictTimeout is how long a controller that is still starting gets to say anything.
const firstVerdictTimeout = 30 * time.Second

// promise is what a CRD says about the status of its objects.
type promise int

const (
	noPromise promise = iota
	promisesStatus
	promisesReady
)

// customResource judges by the conventions, and then asks whether the status can be the controller's verdict on what was just written.
func (j *judge) customResource(ctx context.Context, env *pipeline.Env, obj *pipeline.Object) pipeline.Readiness {
	before := env.Live[obj.ID()]
	written := env.Applying && (marks.UID(before) != marks.UID(obj) || !sameSpec(before, obj))
	if env.Cluster != nil {
		if kind, served := env.Cluster.Kind(obj.APIVersion(), obj.ID().Kind); served && !kind.SeparateStatus {
			obj = asOfLastSpec(obj, before, written)
		}
	}
	verdict := byConvention(obj)
	if isSet(obj, "spec", "suspend") || isSet(obj, "spec", "paused") {
		if verdict.State == pipeline.Waiting {
			return ready("Paused: its controller leaves it alone until it is resumed")
		}
		return verdict
	}
	if !env.Applying || verdict.State == pipeline.Waiting {
		return verdict
	}
	waited := j.watches.elapsed(watchKey{id: obj.ID(), uid: marks.UID(obj), what: "verdict"})
	all := conditions(obj)
	switch promised := j.promiseOf(ctx, env, obj); {
	case promised == promisesReady && conditionOf(obj, "Ready").status == "" && verdict.State == pipeline.Ready:
		if waited < firstVerdictTimeout {
			return soon(waiting("Waiting for its controller to report the condition Ready"))
		}
		env.Report(warning.NotReady.About(obj.ID(), "no controller has reported the condition Ready within %s, so it is taken as ready: check that its operator runs", firstVerdictTimeout))
	case waited >= grace:
	case promised == promisesStatus && len(obj.Map("status")) == 0:
		return soon(waiting("Waiting for its controller to report a status"))
	case written && len(all) > 0 && !namesGeneration(obj) && pipeline.Equal(obj.List("status", "conditions"), before.List("status", "conditions")):
		return soon(waiting("Waiting for its controller to look at the new spec"))
	}
	return verdict
}

func sameSpec(a, b *pipeline.Object) bool {
	return !slices.ContainsFunc(pipeline.Differences(a.Map(), b.Map()), func(d pipeline.Difference) bool {
		return len(d.Path) == 0 || d.Path[0] != "metadata" && d.Path[0] != "status"
	})
}

func namesGeneration(obj *pipeline.Object) bool {
	return number(obj, "status", "observedGeneration") != 0 || slices.ContainsFunc(conditions(obj), func(c condition) bool { return c.generation != 0 })
}

// asOfLastSpec returns an object with no status subresource, where writing the status raises the generation
// too, with the generation that its controller has to have seen.
func asOfLastSpec(obj, before *pipeline.Object, written bool) *pipeline.Object {
	least := int64(1)
	if written && marks.UID(before) == marks.UID(obj) {
		least = generation(before) + 1
	}
	return obj.With(pipeline.Path{"metadata", "generation"}, least)
}

// byConvention reads observedGeneration and the common conditions, all of which are optional.
func byConvention(obj *pipeline.Object) pipeline.Readiness {
	verdict, all := conditionOf(obj, "Ready"), conditions(obj)
	_, counts := obj.Int("status", "observedGeneration")
	lags := (counts || number(obj, "status", "observedGeneration") != 0) && !isObserved(obj)
	// A condition's own generation outranks that of the status.
	confirmed := slices.ContainsFunc(all, func(c condition) bool {
		return c.generation != 0 && !c.isStale(obj) && slices.Contains(verdictWords, c.kind)
	})
	stalled, reconciling := conditionOf(obj, "Stalled"), conditionOf(obj, "Reconciling")
	switch {
	case verdict.isStale(obj), lags && !confirmed, stalled.isTrue() && stalled.isStale(obj): // What stalled an earlier spec may not stall this one.
		return unobserved(obj)
	case stalled.isTrue():
		return failed("Stalled%s", stalled.cause())
	case reconciling.isTrue():
		return waiting("Reconciling%s", reconciling.cause())
	case conditionOf(obj, "Synced").isFalse():
		return needs(obj, "Synced")
	case verdict.status != "":
		return needs(obj, "Ready")
	}
	return byOtherWords(obj)
}

// verdictWords are the conditions that must be True, if an object has them.
var verdictWords = []string{"Ready", "Available", "Synced", "Accepted", "Programmed"}

// byOtherWords judges an object that has no condition Ready.
func byOtherWords(obj *pipeline.Object) pipeline.Readiness {
	// A route has its conditions once for each gateway.
	for i := range obj.List("status", "parents") {
		parent := obj.With(pipeline.Path{"status"}, map[string]any{"conditions": obj.List("status", "parents", i, "conditions")})
		if verdict := byOtherWords(parent); verdict.State != pipeline.Ready {
			return verdict
		}
	}
	progressing, degraded := conditionOf(obj, "Progressing"), conditionOf(obj, "Degraded")
	switch {
	case progressing.isFalse() && progressing.reason == "ProgressDeadlineExceeded" && !progressing.isStale(obj):
		return failed("It is not progressing%s", progressing.cause())
	case degraded.isTrue():
		return waiting("Degraded%s", degraded.cause())
	// In a Deployment's words, Progressing stays True once the rollout is complete.
	case progressing.isTrue() && !completion.MatchString(progressing.reason):
		return waiting("Progressing%s", progressing.cause())
	}
	for _, word := range verdictWords {
		if c := conditionOf(obj, word); c.isStale(obj) {
			return unobserved(obj)
		} else if c.status != "" && !c.isTrue() {
			return needs(obj, word)
		}
	}
	return ready("")
}

var completion = regexp.MustCompile(`Available|Complete|Succe|Finished|Ready|Reconciled|^$`)

// promiseOf reads the object's CRD. One that cannot be read promises nothing.
func (j *judge) promiseOf(ctx context.Context, env *pipeline.Env, obj *pipeline.Object) promise {
	key := obj.APIVersion() + "/" + obj.ID().Kind
	if known, ok := j.promises.Load(key); ok {
		return known.(promise)
	}
	version, promised := kinds.CRDVersion(definitionOf(ctx, env, obj), obj.APIVersion()), noPromise
	fields := version.Map("schema", "openAPIV3Schema", "properties", "status", "properties")
	if _, separate := version.Get("subresources", "status"); separate && (fields["conditions"] != nil || fields["observedGeneration"] != nil) {
		promised = promisesStatus
	}
	for i := range version.List("additionalPrinterColumns") {
		if readyColumn.MatchString(version.Text("additionalPrinterColumns", i, "jsonPath")) {
			promised = promisesReady
		}
	}
	j.promises.Store(key, promised)
	return promised
}

var readyColumn = regexp.MustCompile(`^\.status\.conditions\[\?\(@\.type ?== ?["']Ready["']\)\]`)

func definitionOf(ctx context.Context, env *pipeline.Env, obj *pipeline.Object) *pipeline.Object {
	for _, manifest := range env.Manifests {
		if kinds.Defines(manifest, obj.ID()) {
			return manifest
		}
	}
	return kinds.FindCRD(ctx, env.Cluster, obj)
}

// Package ready judges whether live objects are ready, still on their way, or
// have failed.
package ready

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"davit.dev/davit/builtin/internal/config"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/redact"
	"davit.dev/davit/pipeline"
	"davit.dev/davit/pipeline/parallel"
)

// grace is how long a controller gets to react to a write before its silence, or
// what it said earlier, is taken as its answer.
const grace = 3 * time.Second

// Options are the choices that flags make.
type Options struct {
	// SkipCustomResources takes a custom resource that no rule matches as ready.
	SkipCustomResources bool
	// IgnoreFailingAPIServices takes an unavailable APIService as ready.
	IgnoreFailingAPIServices bool
	// Definitions, if set, has the wait rules of CRDs.
	Definitions *config.Definitions
	// Now is the clock. Nil selects time.Now.
	Now func() time.Time
}

// New returns the built-in judge. It remembers since when it has seen each
// condition, so one serves one run.
func New(rules *config.Config, options Options) pipeline.ReadyJudge {
	if options.Now == nil {
		options.Now = time.Now
	}
	return &judge{
		Origin:  pipeline.Origin{Kind: pipeline.FromBuiltin, Name: "readiness"},
		options: options,
		rules:   rules.WaitRules,
		masker:  redact.WithRules(rules.Documents),
		watches: stopwatches{now: options.Now},
	}
}

type judge struct {
	pipeline.Origin
	options Options
	rules   []config.WaitRule
	masker  *redact.Redactor
	watches stopwatches
	// promises has a promise for each apiVersion and kind.
	promises sync.Map
	// reloads has the ID of what makes a reloader restart each workload.
	reloads sync.Map
	// looks counts the podLooks that each wait has had.
	looks sync.Map
}

func (j *judge) Ready(ctx context.Context, env *pipeline.Env, live []*pipeline.Object) ([]pipeline.Readiness, error) {
	return parallel.Map(live, func(obj *pipeline.Object) pipeline.Readiness { return j.judge(ctx, env, obj) }), ctx.Err()
}

func (j *judge) judge(ctx context.Context, env *pipeline.Env, obj *pipeline.Object) pipeline.Readiness {
	id := obj.ID()
	if kinds.IsCarvelPackage(id) {
		return carvelPackage(obj)
	}
	if marks.IsTerminating(obj) {
		return terminating(obj)
	}
	if verdict, judged := j.byRules(ctx, env, obj); judged {
		return verdict
	}
	switch id.Group + "/" + id.Kind {
	case "apps/Deployment":
		return j.withPods(ctx, env, obj, j.deployment(ctx, env, obj))
	case "apps/StatefulSet":
		return j.withPods(ctx, env, obj, statefulSet(ctx, env, obj))
	case "apps/DaemonSet":
		return j.withPods(ctx, env, obj, daemonSet(obj))
	case "batch/Job":
		return j.withPods(ctx, env, obj, job(env, obj))
	case "/Pod":
		return pod(obj)
	case "/Service":
		return service(obj)
	case "apiextensions.k8s.io/CustomResourceDefinition":
		return j.definition(env, obj)
	case "apiregistration.k8s.io/APIService":
		return apiService(obj, j.options.IgnoreFailingAPIServices)
	}
	if id.IsCustom() && !j.options.SkipCustomResources {
		return j.customResource(ctx, env, obj)
	}
	return ready("")
}

// withPods adds to the verdict on a workload what its status does not tell about its pods.
func (j *judge) withPods(ctx context.Context, env *pipeline.Env, obj *pipeline.Object, verdict pipeline.Readiness) pipeline.Readiness {
	return j.awaitReload(env, obj, j.failOnHopelessPod(ctx, env, obj, verdict))
}

func ready(message string) pipeline.Readiness {
	return pipeline.Readiness{State: pipeline.Ready, Message: message}
}

func waiting(format string, args ...any) pipeline.Readiness {
	return pipeline.Readiness{State: pipeline.Waiting, Message: fmt.Sprintf(format, args...)}
}

func failed(format string, args ...any) pipeline.Readiness {
	return pipeline.Readiness{State: pipeline.Failed, Message: fmt.Sprintf(format, args...)}
}

// soon marks a verdict that can change although the object does not.
func soon(verdict pipeline.Readiness) pipeline.Readiness {
	verdict.Recheck = true
	return verdict
}

func terminating(obj *pipeline.Object) pipeline.Readiness {
	var names []string
	for _, finalizer := range obj.List("metadata", "finalizers") {
		names = append(names, fmt.Sprint(finalizer))
	}
	if len(names) == 0 {
		return waiting("Deleting")
	}
	return waiting("Waiting on finalizers: %s", strings.Join(names, ", "))
}

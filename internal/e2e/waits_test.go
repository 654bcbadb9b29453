package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"davit.dev/davit/internal/e2e"
)

// waitWorkload returns the workload "w", with more fields of its spec, each of
// which ends in a comma.
func waitWorkload(kind, image, spec string, annotations ...string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: w, annotations: {%s}}, spec: {%s selector: {matchLabels: {role: w}},
  template: {metadata: {labels: {role: w}}, spec: {containers: [{name: main, image: %q}]}}}}`, kind, strings.Join(annotations, ", "), spec, image)
}

// waitImages returns the images of the pods that are ready and staying.
func waitImages(env *e2e.Env) string {
	var images []string
	for _, pod := range env.List("pods") {
		// From the list itself: a pod of a rollout may be gone by the next request.
		conditions, _, _ := unstructured.NestedSlice(pod.Object, "status", "conditions")
		containers, _, _ := unstructured.NestedSlice(pod.Object, "spec", "containers")
		ready := slices.ContainsFunc(conditions, func(item any) bool {
			condition, _ := item.(map[string]any)
			return condition["type"] == "Ready" && condition["status"] == "True"
		})
		if main, _ := containers[0].(map[string]any); ready && pod.GetDeletionTimestamp() == nil {
			images = append(images, fmt.Sprint(main["image"]))
		}
	}
	return strings.Join(images, ",")
}

func TestWaitEndsWhenEachStrategyHasDoneAllItWill(t *testing.T) {
	t.Parallel()
	const next = "new sleep 1"
	for name, test := range map[string]struct{ kind, spec, images, says string }{
		"Deployment rolling":     {"Deployment", "replicas: 2, strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}},", next + "," + next, ""},
		"Deployment surging":     {"Deployment", "replicas: 2, strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},", next + "," + next, ""},
		"Deployment recreated":   {"Deployment", "replicas: 2, strategy: {type: Recreate},", next + "," + next, ""},
		"StatefulSet rolling":    {"StatefulSet", "replicas: 2,", next + "," + next, ""},
		"StatefulSet partition":  {"StatefulSet", "replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}},", "old," + next, "1 of 2 replicas are updated"},
		"StatefulSet on delete":  {"StatefulSet", "replicas: 2, updateStrategy: {type: OnDelete},", "old,old", "0 of 2 pods are updated"},
		"DaemonSet rolling":      {"DaemonSet", "", next, ""},
		"DaemonSet with a surge": {"DaemonSet", "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},", next, ""},
		"DaemonSet on delete":    {"DaemonSet", "updateStrategy: {type: OnDelete},", "old", "0 of 1 pods are updated"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			env.Deploy(waitWorkload(test.kind, "old", test.spec))
			env.Deploy(waitWorkload(test.kind, next, test.spec)).Says(test.says)
			if got := waitImages(env); got != test.images {
				t.Errorf("ready pods run %q, want %q", got, test.images)
			}
			env.Diff(waitWorkload(test.kind, next, test.spec)).Exit(2)
		})
	}
}

func TestPausedWorkloadsAreNotWaitedFor(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := e2e.Join(waitWorkload("Deployment", "web", "paused: true,"), e2e.Job("later", "true")+"  suspend: true\n")
	env.Deploy(app).Says("Paused, with 0 of 1 replicas updated", "Suspended")
	env.Diff(app).Exit(2)
}

func TestFailureIsReportedOnceItIsCertain(t *testing.T) {
	t.Parallel()
	for want, app := range map[string]string{
		"ProgressDeadlineExceeded": waitWorkload("Deployment", "never-ready", "progressDeadlineSeconds: 1,"),
		"BackoffLimitExceeded":     e2e.Job("task", "exit 1"),
		"reason DeadlineExceeded":  e2e.Job("task", "sleep 600") + "  activeDeadlineSeconds: 1\n",
		"Phase is failed":          "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {restartPolicy: Never, containers: [{name: main, image: exit 1}]}}",
		"Its names were refused":   e2e.Join(e2e.CRD("Widget"), strings.ReplaceAll(e2e.CRD("Widget"), "widgets", "gadgets")),
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			e2e.New(t).TryDeploy(app).Exit(1).Says("Finished unsuccessfully", want).Omits("Timed out")
		})
	}
}

func TestMendingAFailedRolloutIsNotTakenForAFailure(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(waitWorkload("Deployment", "good", ""))
	env.TryDeploy(waitWorkload("Deployment", "never-ready", "progressDeadlineSeconds: 1,")).Exit(1)
	env.Deploy(waitWorkload("Deployment", "good", ""))
	env.TryDeploy(waitWorkload("Deployment", "never-ready", "progressDeadlineSeconds: 1,")).Exit(1)
	// A change that leaves the same pods stuck does not wait out a new deadline.
	env.TryDeploy(waitWorkload("Deployment", "never-ready", "progressDeadlineSeconds: 600,")).Exit(1).Says("ProgressDeadlineExceeded")
	env.Deploy(waitWorkload("Deployment", "better sleep 1", "strategy: {type: Recreate},"))
}

func TestRerunOfAFailedDeployStillPrunesNothing(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(e2e.Deployment("old", "good"))
	for range 2 {
		env.TryDeploy(e2e.Deployment("new", "never-ready"), "--wait-timeout", "1s").Exit(1)
		env.WantPresent("deploy/old")
	}
}

func TestMinimumReplicasCountsOnlyNewPods(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	const spec = "replicas: 4, strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 2}},"
	minimum := annotationOf("apps-v1-deployment-wait-minimum-replicas-available", "25%")
	env.Deploy(waitWorkload("Deployment", "old", spec))
	env.TryDeploy(waitWorkload("Deployment", "never-ready", spec, minimum), "--wait-timeout", "2s").Exit(1).Says("Timed out")

	// One new pod is ready beside old ones that are not, which only its ReplicaSet can tell.
	env = env.Sibling(t)
	env.Deploy(waitWorkload("Deployment", "never-ready", "replicas: 4,"), "--wait=false")
	env.Await("deploy/w", ".status.replicas", "4")
	env.Apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: room}, spec: {hard: {pods: 4}}}")
	env.Await("quota/room", ".status.used.pods", "4")
	env.Deploy(waitWorkload("Deployment", "new", "replicas: 4,", minimum))
	if got := waitImages(env); !strings.Contains(got, "new") {
		t.Errorf("ready pods run %q, want a new one", got)
	}
}

const waitWidget = "{apiVersion: $NS.example.test/v1, kind: Widget, metadata: {name: w, annotations: {kapp.k14s.io/change-group: w}}, spec: {size: %d}}"

func TestCustomResourcesAreJudgedByStandardStatus(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Apply(e2e.CRD("Widget"))
	env.Deploy(fmt.Sprintf(waitWidget, 1))
	env.Patch("widget/w", "status: {observedGeneration: 1, conditions: [{type: Ready, status: 'True'}]}", "status")

	deploy := env.Command(env.DeployArgs(fmt.Sprintf(waitWidget, 2))...).Start()
	deploy.AwaitOutput("Waiting for generation 2 to be observed")
	env.Patch("widget/w", "status: {observedGeneration: 2, conditions: [{type: Ready, status: 'False', reason: Growing}]}", "status")
	deploy.AwaitOutput("Growing")
	env.Patch("widget/w", "status: {conditions: [{type: Ready, status: 'True'}]}", "status")
	deploy.Wait().OK()

	env.Patch("widget/w", "status: {conditions: [{type: Stalled, status: 'True', message: too big}]}", "status")
	env.Deploy(fmt.Sprintf(waitWidget, 2)).Says("Warning", "too big")
	env.Patch("widget/w", "status: {observedGeneration: 3}", "status")
	for range 2 { // The second leaves it untouched, but follows a deploy that failed on it.
		env.TryDeploy(fmt.Sprintf(waitWidget, 3)).Exit(1).Says("Finished unsuccessfully", "too big")
	}
	env.Deploy(fmt.Sprintf(waitWidget, 4), "--wait-custom-resources=false")
}

func TestNewCustomResourceIsNotReadyBeforeItsControllerCouldSpeak(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Apply(strings.Replace(e2e.CRD("Widget"), "{type: object,", "{type: object, properties: {status: {type: object, properties: {observedGeneration: {type: integer}}}},", 1))
	env.Deploy(fmt.Sprintf(waitWidget, 1)).Says("Waiting for its controller to report a status")
	env.Diff(fmt.Sprintf(waitWidget, 1)).Exit(2)
}

func TestWaitRuleConditions(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Apply(e2e.CRD("Widget"))
	start := func(size int) *e2e.Command {
		deploy := env.Command(env.DeployArgs(e2e.Join(fmt.Sprintf(waitWidget, size),
			e2e.ConfigMap("after", "{}", annotationOf("change-rule", "upsert after upserting w")), rulesConfig(`waitRules:
- resourceMatchers: [{customResourceMatcher: {}}]
  supportsObservedGeneration: true
  conditionMatchers:
  - {type: Started, status: "True", unblockChanges: true}
  - {type: Done, status: "True", success: true, supportsObservedGeneration: true}
  - {type: Broken, status: "True", failure: true}
  - {type: Slow, status: "True", failure: true, timeout: 1s}`)))...).Start()
		deploy.AwaitOutput(fmt.Sprintf("Waiting for generation %d to be observed", size))
		return deploy
	}
	report := func(generation int, condition string) {
		env.Patch("widget/w", fmt.Sprintf("status: {observedGeneration: %d, conditions: [{type: %s, status: 'True', observedGeneration: %[1]d}]}", generation, condition), "status")
	}
	deploy := start(1)
	env.WantAbsent("cm/after")
	report(1, "Started")
	deploy.AwaitOutput("ok: reconcile configmap/after")
	report(1, "Done")
	deploy.Wait().OK()

	deploy = start(2)
	report(2, "Broken")
	deploy.Wait().Exit(1).Says("Encountered failure condition Broken == True")

	deploy = start(3)
	report(3, "Slow")
	deploy.Wait().Exit(1).Says("Slow == True, continuously for 1s")
}

func TestWaitRuleScripts(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := func(state string) string {
		return e2e.Join(e2e.ConfigMap("c", state), rulesConfig(`waitRules:
- `+rulesForAll+`
  ytt:
    funcContractV1:
      resource.star: |
        def is_done(resource):
          if resource.data.state == "good":
            return {"done": True, "successful": True, "message": "all good"}
          end
          return {"done": resource.currentTime - resource.startTime >= 1, "message": "still " + resource.data["state"]}
        end`))
	}
	env.Deploy(app("{state: good}")).Says("all good")
	env.TryDeploy(app("{state: bad}")).Exit(1).Says("Finished unsuccessfully (still bad)")
	env.TryDeploy(app("{other: key}")).Exit(1).Says("Finished unsuccessfully", "has no .state field")
}

func TestControllerThatQuotesASecretDoesNotLeakItThroughAWait(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Apply(e2e.CRD("Widget"))
	app := e2e.Join(e2e.Secret("login", "{pin: canary-plum-Q4Z1}"), fmt.Sprintf(waitWidget, 1))
	env.Deploy(app)
	env.Patch("widget/w", "status: {conditions: [{type: Ready, status: 'False', message: 'cannot log in with canary-plum-Q4Z1'}]}", "status")
	env.Deploy(app).Says("cannot log in").Omits("Q4Z1")
	app = strings.Replace(app, "size: 1", "size: 2", 1)
	env.TryDeploy(app, "--wait-timeout", "1s").Exit(1).Says("cannot log in").Omits("Q4Z1")
	env.Diff(app, "-o", "json").Exit(3).Omits("Q4Z1")
	env.Run("inspect", "-a", "app").OK().Omits("Q4Z1")
}

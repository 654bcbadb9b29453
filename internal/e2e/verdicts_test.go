package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"davit.dev/davit/internal/e2e"
)

func TestTheCommonConditionsAreRead(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Apply(e2e.CRD("Widget"))
	env.Deploy(fmt.Sprintf(waitWidget, 1))
	env.Deploy(fmt.Sprintf(waitWidget, 2))
	const ready, notReady = 0, 3
	for status, want := range map[string]int{
		"conditions: [{type: Available, status: 'False'}]":                                          notReady,
		"conditions: [{type: Available, status: 'True'}]":                                           ready,
		"conditions: [{type: Available, status: 'True'}, {type: Degraded, status: 'True'}]":         notReady,
		"conditions: [{type: Progressing, status: 'True', reason: RollingOut}]":                     notReady,
		"conditions: [{type: Progressing, status: 'True', reason: NewReplicaSetAvailable}]":         ready,
		"conditions: [{type: Ready, status: 'True'}, {type: Synced, status: 'False'}]":              notReady,
		"conditions: [{type: Accepted, status: 'True'}, {type: Programmed, status: 'False'}]":       notReady,
		"conditions: [{type: Accepted, status: 'True'}, {type: Programmed, status: 'True'}]":        ready,
		"parents: [{conditions: [{type: Accepted, status: 'False'}]}]":                              notReady,
		"observedGeneration: 1, conditions: [{type: Ready, status: 'True'}]":                        notReady,
		"observedGeneration: 1, conditions: [{type: Ready, status: 'True', observedGeneration: 2}]": ready,
		"observedGeneration: 2, conditions: [{type: Ready, status: 'True', observedGeneration: 1}]": notReady,
	} {
		env.Patch("widget/w", "status: null", "status")
		env.Patch("widget/w", "status: {"+status+"}", "status")
		if result := env.Run("status", "-a", "app"); result.Code != want {
			t.Errorf("with %s, want exit status %d:\n%s", status, want, result)
		}
	}
}

func TestAStatusWithoutThePromisedReadyIsNoVerdict(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Apply(e2e.CRD("Widget") + `    additionalPrinterColumns: [{name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}]`)
	deploy := env.Command(env.DeployArgs(fmt.Sprintf(waitWidget, 1))...).Start()
	deploy.AwaitOutput("Waiting for its controller to report the condition Ready")
	env.Patch("widget/w", "status: {conditions: [{type: Issuing, status: 'True'}]}", "status")
	env.Patch("widget/w", "status: {conditions: [{type: Ready, status: 'False', reason: Growing}]}", "status")
	deploy.AwaitOutput("Growing")
	env.Patch("widget/w", "status: {conditions: [{type: Ready, status: 'True'}]}", "status")
	deploy.Wait().OK().Omits("Warning")

	env.Deploy(fmt.Sprintf(waitWidget, 2)).Says("Waiting for its controller to look at the new spec")
}

func TestAPruneWaitsForTerminatingPods(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	web := e2e.Deployment("web", "web:1")
	env.Deploy(e2e.Join(web, e2e.Service("old", 80)), "--label-pods=false")
	// No kubelet ends a pod on another node.
	env.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: web-old, labels: {role: web, pod-template-hash: old}},
  spec: {nodeName: elsewhere, terminationGracePeriodSeconds: 600, containers: [{name: main, image: web}]}}`)
	env.Remove("pod/web-old")

	deploy := env.Command(env.DeployArgs(web, "--label-pods=false")...).Start()
	deploy.AwaitOutput("Waiting for pod web-old to end")
	env.WantPresent("svc/old")
	env.Kubectl("delete", "pod/web-old", "--force", "--grace-period=0").OK()
	deploy.Wait().OK()
	env.WantAbsent("svc/old")
}

func TestAStuckStatefulSetNamesThePodToDelete(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := func(image string) string {
		return strings.Replace(e2e.Deployment("db", image), "Deployment", "StatefulSet", 1)
	}
	env.Deploy(app("db:never-ready"), "--wait=false")
	env.Eventually("the pod exists", func() bool { return env.Exists("pod/db-0") })
	env.TryDeploy(app("db:2"), "--wait-timeout", "3s").Exit(1).Says("pod db-0 is not ready and has an older template", "delete that pod")
}

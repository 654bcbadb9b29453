package e2e_test

import (
	"slices"
	"testing"

	"davit.dev/davit/internal/dev/tools"
	"davit.dev/davit/internal/e2e"
)

func TestLocalClusterRunsWorkloads(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Apply(e2e.Join(
		e2e.Deployment("web", "example.test/web:1"),
		e2e.Deployment("crash", "example.test/crash-loop:1"),
		e2e.Job("good", "echo migrated"),
		e2e.Job("bad", "exit 1"),
	))
	env.Await("deployment/web", ".status.readyReplicas", "1")
	env.Await("job/good", `.status.conditions[?(@.type=="Complete")].status`, "True")
	env.Await("job/bad", `.status.conditions[?(@.type=="Failed")].status`, "True")
	env.Kubectl("logs", "job/good").Says("migrated")

	crashed := "pod/" + env.Names("pod", "role=crash")[0]
	env.Await(crashed, "..waiting.reason", "CrashLoopBackOff")
	env.Kubectl("logs", "--previous", "--tail=1", crashed).Says("exit code 1").Omits("started")
	env.Kubectl("events", "--types=Warning", "--for", crashed).Says("BackOff")

	for _, ref := range []string{"deployment/web", "deployment/crash", "job/good", "job/bad"} {
		env.Remove(ref)
	}
	env.Eventually("the pods are gone", func() bool { return len(env.List("pod")) == 0 })
}

func TestHarnessSeesWritesUsersAndCustomKinds(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.WantEmpty()
	env.Apply(e2e.Join(e2e.CRD("Widget"), "{apiVersion: $NS.example.test/v1, kind: Widget, metadata: {name: w}}"))
	env.Patch("widget/w", "status: {size: 9007199254740993}", "status")
	env.Want("widget/w", ".status.size", "9007199254740993")
	if got := env.Contents(); !slices.Equal(got, []string{"Widget/w"}) {
		t.Errorf("Contents() = %v, want the Widget alone", got)
	}

	kubectl := e2e.Need(t, tools.Kubectl)
	env.Program(kubectl, "create", "configmap", "c", "--dry-run=server").Run().OK().NoWrites()
	if writes := env.Program(kubectl, "create", "configmap", "c").Run().OK().Requests.Writes(); len(writes.For("configmaps")) != 1 {
		t.Errorf("the proxy saw these writes, want one:\n%s", writes)
	}
	env.Program(kubectl, "delete", "configmap", "c", "--dry-run=server").Run().OK().NoWrites()

	reader := "--kubeconfig=" + env.User("reader", e2e.ReadOnly)
	env.Program(kubectl, reader, "get", "configmap", "c").Run().OK()
	env.Program(kubectl, reader, "delete", "configmap", "c").Run().Exit(1).Says("forbidden")
	env.Program(kubectl, reader, "get", "namespaces").Run().Exit(1).Says("forbidden")
}

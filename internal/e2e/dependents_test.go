package e2e_test

import (
	"strings"
	"testing"

	"davit.dev/davit/internal/e2e"
)

const dependentsNoWait = "--wait-custom-resources=false"

func TestACustomResourceOfAnotherGroupGoesWithItsOwner(t *testing.T) {
	t.Parallel()
	for _, owner := range []string{"cm/owner", "stacks.$NS.example.test/owner"} {
		t.Run(owner[:2], func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			definitions := e2e.Join(e2e.CRD("Stack"), strings.ReplaceAll(e2e.CRD("Disk"), "$NS.example", "$NS.cloud.example"))
			env.Deploy(e2e.Join(definitions, e2e.ConfigMap("owner", "{}"),
				"{apiVersion: $NS.example.test/v1, kind: Stack, metadata: {name: owner}}"), dependentsNoWait)
			env.Apply("{apiVersion: $NS.cloud.example.test/v1, kind: Disk, metadata: {name: one}, spec: {storage: 1Gi}}")
			dataOwnedBy(env, "disks.$NS.cloud.example.test/one", owner)
			env.TryDeploy(definitions).Exit(1).NoWrites().Says(dataRefusal, "- Disk/$NS/one: it goes with")
		})
	}
}

func TestADeleteNamesTheDataThatGoesWithAnOwner(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(e2e.Join(e2e.CRD("Stack"), "{apiVersion: $NS.example.test/v1, kind: Stack, metadata: {name: owner}}"), dependentsNoWait)
	env.Apply("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
	dataOwnedBy(env, "pvc/data", "stacks.$NS.example.test/owner")
	env.Run("delete", "-a", "app", "--diff-run").OK().Says("This erases data in PersistentVolumeClaim/$NS/data: it goes with")
}

func TestAClaimGoesWithTheOwnerOfItsNamespace(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	tenant := env.Sibling(t)
	env.Deploy(e2e.Join(dataSettings, "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}}"))
	tenant.Apply(safetyClaim("data"))
	dataOwnedBy(env, "namespace/"+tenant.NS, "clusterrole/$NS")
	env.TryDeploy(dataSettings).Exit(1).NoWrites().Says("- PersistentVolumeClaim/" + tenant.NS + "/data: it goes with ClusterRole/$NS")
}

func TestAClaimThatAppearsAfterThePlanIsNotLost(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(e2e.Join(dataSettings, e2e.ConfigMap("owner", "{}")))
	env.Run("plan", "-a", "app", "-f", env.File("small.yaml", dataSettings), "--out", "plan.json").OK().Omits("--allow-data-loss")
	deploy := env.Command("deploy", "-a", "app", "-f", "small.yaml")
	answer := deploy.Prompt()
	deploy.Start().AwaitOutput("Continue?")
	env.Apply(safetyClaim("late"))
	dataOwnedBy(env, "pvc/late", "cm/owner")

	const loss = "PersistentVolumeClaim/$NS/late: it goes with ConfigMap/$NS/owner"
	env.Run("apply", "plan.json").Exit(1).NoWrites().Says(loss)
	answer("y")
	deploy.Wait().Exit(1).Says(loss)
	env.WantPresent("cm/owner", "pvc/late")
}

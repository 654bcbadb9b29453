package e2e_test

import (
	"fmt"
	"sync/atomic"
	"testing"

	"davit.dev/davit/internal/dev/proxy"
	"davit.dev/davit/internal/e2e"
)

func TestFieldManagerRulesKeepANamedManagersFields(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := func(colour string) string {
		return e2e.Join(revisionSettings(colour), e2e.ConfigMap("unmatched", "{a: b}"), e2e.Deployment("web", "example.test/web:"+colour), `
apiVersion: kapp.k14s.io/v1alpha1
kind: Config
fieldManagerRules:
- {managers: ["oper*", editor], action: revert, resourceMatchers: [{allMatcher: {}}]}
- managers: [operator]
  resourceMatchers: [{notMatcher: {matcher: {kindNamespaceNameMatcher: {kind: ConfigMap, namespace: $NS, name: unmatched}}}}]`)
	}
	env.Deploy(app("blue"))
	env.PatchAs("operator", "cm/settings", "{metadata: {labels: {tier: gold}}, data: {token: issued}}")
	env.Kubectl("patch", "deploy", "web", "--field-manager", "operator", "-p",
		`{"spec": {"template": {"spec": {"containers": [{"name": "agent", "image": "example.test/agent:1"}]}}}}`)
	env.Diff(app("blue"), "--wait=false").Exit(2)
	env.Run("drift", "-a", "app").OK()

	// What the manifest says, what the rule does not match and what others wrote are all reverted.
	env.PatchAs("operator", "cm/settings", "data: {colour: green}")
	env.PatchAs("operator", "cm/unmatched", "data: {token: issued}")
	env.PatchAs("editor", "cm/settings", "data: {note: stray}")
	env.Deploy(app("red"), "-c").Says("set in the cluster by editor")
	env.Want("cm/unmatched", ".data", `{"a":"b"}`)
	for _, colour := range []string{"red", "blue"} {
		env.Want("cm/settings", ".data", `{"colour":"`+colour+`","token":"issued"}`)
		env.Want("cm/settings", ".metadata.labels.tier", "gold")
		env.Want("deploy/web", `.spec.template.spec.containers[?(@.name=="agent")].image`, "example.test/agent:1")
		env.Want("deploy/web", `.spec.template.spec.containers[?(@.name=="main")].image`, "example.test/web:"+colour)
		env.Diff(app(colour)).Exit(2)
		rollback(env).OK()
	}
}

func TestScalingAndARestartOutliveDeploysAndRollbacks(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	const stamp = `.spec.template.metadata.annotations.kubectl\.kubernetes\.io/restartedAt`
	env.Deploy(e2e.Deployment("web", "example.test/web:1"))
	env.Kubectl("scale", "deploy/web", "--replicas", "2")
	env.Kubectl("rollout", "restart", "deploy/web")
	restarted := env.Field("deploy/web", stamp)
	env.Run("drift", "-a", "app").OK()
	kept := func() {
		t.Helper()
		env.Want("deploy/web", ".spec.replicas", "2")
		env.Want("deploy/web", stamp, restarted)
	}
	env.Deploy(e2e.Deployment("web", "example.test/web:2"))
	kept()
	env.Deploy(e2e.Deployment("web", "example.test/web:3"))
	kept()
	rollback(env).OK()
	kept()

	// Once the manifest speaks, it has the last word.
	env.Deploy(e2e.Deployment("web", "example.test/web:2") + "  replicas: 1\n")
	env.Want("deploy/web", ".spec.replicas", "1")
}

func TestAWriterWhoKeepsWinningTheRaceLosesNothing(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(revisionSettings("blue"))
	var races atomic.Int32
	env.Proxy.Inject(func(r proxy.Request) proxy.Fault {
		if r.IsWrite() && r.Name == "settings" && races.Load() < 3 {
			env.Patch("cm/settings", fmt.Sprintf("data: {race%d: won}", races.Add(1)))
		}
		return proxy.None
	})
	env.Deploy(revisionSettings("red"))
	env.Want("cm/settings", ".data", `{"colour":"red","race1":"won","race2":"won","race3":"won"}`)
	// They were kept because nobody had approved their removal; the next diff shows it.
	env.Diff(revisionSettings("red")).Exit(3).Says("race1")
}

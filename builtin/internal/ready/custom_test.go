package ready_test

import (
	"context"
	"testing"
	"time"

	"davit.dev/davit/builtin/internal/config/configtest"
	"davit.dev/davit/builtin/internal/ready"
	"davit.dev/davit/pipeline"
)

func TestConventions(t *testing.T) {
	const toMain = "spec: {parentRefs: [{name: main}]}, "
	parent := func(ref, condition string) string { return "{parentRef: {" + ref + "}, " + has(condition) + "}" }
	for kind, cases := range map[string][][2]string{
		thing: {
			{"status: {phase: Failed, message: no disk}", "failed+recheck: Its phase is Failed (message: no disk)"},
			{"status: {phase: Pending}", "waiting: Its phase is Pending"},
			{"status: {state: initializing}", "waiting"},
			{"status: {status: IN_PROGRESS}", "waiting"},
			{"status: {currentState: CreateFailed}", "waiting"},
			{"status: {thingState: {state: ERROR}}", "waiting: Its thingState.state is ERROR"},
			{"status: {health: {status: Degraded}}", "waiting"},
			{"status: {ready: false}", "waiting"},
			{"status: {ready: 1/3}", "waiting"},
			{"spec: {replicas: 3}, status: {readyReplicas: 2}", "waiting: Waiting for 1 replicas"},
			{seen(has("NotReady=True reason: Creating")), "waiting: NotReady: Creating"},
			{seen(has("Failed=True")), "failed+recheck"},
			{seen(has("SpecError=True")), "waiting"},
			{seen(has("PodsHealthy=False")), "waiting"},
			{"status: {conditions: [{type: Ready, status: true}]}", "ready"},

			{"status: {phase: Running}", "ready"},
			{"status: {phase: Frobnicating}", "ready"},
			{"status: {phase: Stopped}", "ready"},
			{"status: {state: UpgradePending}", "ready"},
			{"status: {phase: 3, state: [], ready: 3/3}", "ready"},
			{"status: {backupStatus: Failed, desiredState: Pending}", "ready"},
			{"spec: {paused: true}, status: {phase: Failed}", "ready: Paused"},
			{seen("phase: Failed, " + has("Ready=True")), "ready"},
			{seen(has("Failed=False", "NoErrors=True", "Frobnicated=False", "LastBackupSucceeded=False")), "ready"},
			{seen(has("Available=True", "ExtrasReady=False")), "ready"},
			{seen(has("Failed=True observedGeneration: 1")), "ready"},
			{seen(has("Failed=True lastTransitionTime: '2024-01-01T00:00:00Z'", "Synced=True lastTransitionTime: '2024-01-02T00:00:00Z'")), "ready"},
		},
		"example.test/v1 Backup": {
			{"status: {phase: Running}", "waiting"},
			{"status: {phase: Failed}", "failed: "},
			{"status: {phase: PartiallyFailed}", "failed+recheck"},
			{"spec: {schedule: daily}, status: {phase: Running}", "ready"},
		},
		"example.test/v1 StreamJob": {{"status: {phase: Running}", "ready"}},
		"tekton.dev/v1 PipelineRun": {
			{seen(has("Succeeded=Unknown")), "waiting"},
			{seen(has("Succeeded=False")), "failed: "},
		},
		"argoproj.io/v1alpha1 Workflow": {{"status: {phase: Running}", "waiting"}, {"status: {phase: Succeeded}", "ready"}},
		"argoproj.io/v1alpha1 Rollout": {
			{"status: {phase: Degraded, " + has("Available=True") + "}", "failed: Its phase is Degraded"},
			{"status: {observedGeneration: '1', phase: Degraded}", "waiting: Waiting for generation"},
			{"status: {phase: Paused}", "waiting"},
			{"spec: {paused: true}, status: {phase: Paused}", "ready"},
			{"status: {phase: Healthy, " + has("Available=True") + "}", "ready"},
		},
		"networking.gke.io/v1 ManagedCertificate": {{"status: {certificateStatus: Provisioning}", "ready"}},
		"gateway.solo.io/v1 VirtualService":       {{"status: {statuses: {a: {state: Accepted}, b: {state: Rejected}}}", "failed"}},
		"gateway.networking.k8s.io/v1 HTTPRoute": {
			{toMain + "status: {parents: [" + parent("name: main, kind: Gateway", "Accepted=False") + "]}", "waiting"},
			{toMain + "status: {parents: [" + parent("name: main", "ResolvedRefs=False") + "]}", "waiting"},
			{toMain + "status: {parents: [" + parent("name: old", "Accepted=False") + ", " + parent("name: main", "Accepted=True") + "]}", "ready"},
			{toMain + "status: {parents: [" + parent("name: main, namespace: old", "Accepted=True observedGeneration: 1") + "]}", "ready"},
		},
	} {
		for _, c := range cases {
			newBench(t, "", ready.Options{}).want(kind, c[0], c[1])
		}
	}
}

// define gives the bench the CRD of Thing, with these fields in its one version.
func (b *bench) define(version string) {
	b.env.Manifests = []*pipeline.Object{configtest.Object(b.t, "apiextensions.k8s.io/v1 CustomResourceDefinition",
		"spec: {group: example.test, names: {kind: Thing}, versions: [{name: v1, subresources: {status: {}}, "+version+"}]}")}
}

// rewrite has the bench apply a new spec over a live Thing with this status.
func (b *bench) rewrite(status string) {
	before := configtest.Object(b.t, thing, "{spec: {size: 1}, "+status+"}")
	b.env.Live = map[pipeline.ID]*pipeline.Object{before.ID(): before}
	b.env.Applying = true
}

func TestColumnsOfACRD(t *testing.T) {
	b := newBench(t, "", ready.Options{})
	b.define(`additionalPrinterColumns: [
	  {name: Status, jsonPath: .status.printable}, {name: Backup, jsonPath: .status.backup}, {name: State, jsonPath: .status.message},
	  {name: Healthy, jsonPath: '.status.conditions[?(@.type=="Serving")].status'}, {name: Ready, jsonPath: .status.up}]`)
	b.want(thing, "status: {printable: Starting}", "waiting: Its printable is Starting")
	b.want(thing, "status: {up: false}", "waiting")
	b.want(thing, seen(has("Serving=False")), "waiting: Condition Serving")
	b.want(thing, "status: {printable: Humming, backup: Failed, message: one error was retried, up: true}", "ready")
}

func TestAPhaseGetsAMomentToAnswer(t *testing.T) {
	b := newBench(t, "", ready.Options{})
	b.define("schema: {openAPIV3Schema: {properties: {status: {properties: {phase: {}}}}}}")
	b.rewrite("status: {phase: Running}")
	b.want(thing, "", "waiting+recheck: Waiting for its controller to report a status")
	b.want(thing, "status: {phase: Running}", "waiting+recheck: Waiting for its controller to look")
	b.want(thing, "status: {phase: Resized}", "ready")
	b.now = b.now.Add(4 * time.Second)
	b.want(thing, "status: {phase: Running}", "ready")
}

func TestARouteWaitsForItsNewParent(t *testing.T) {
	b := newBench(t, "", ready.Options{})
	status := "status: {parents: [{parentRef: {name: old}, " + has("Accepted=True") + "}]}"
	b.rewrite(status)
	moved := "spec: {parentRefs: [{name: new}]}, " + status
	for _, want := range []string{"waiting+recheck: Waiting for its controller to report on the new parent", "waiting", "ready"} {
		b.want(thing, moved, want)
		b.now = b.now.Add(20 * time.Second)
	}
}

func TestAFailedPhaseMustLast(t *testing.T) {
	b := newBench(t, "", ready.Options{})
	b.rewrite("status: {phase: Running}")
	for _, step := range [][2]string{
		{"Failed", "waiting+recheck"}, {"Pending", "waiting:"}, {"Failed", "waiting+recheck"}, {"Failed", "waiting+recheck"}, {"Failed", "failed"},
	} {
		b.want(thing, "status: {phase: "+step[0]+"}", step[1])
		b.now = b.now.Add(6 * time.Second)
	}

	b = newBench(t, "", ready.Options{})
	b.rewrite("status: {phase: Failed}")
	for range 2 {
		b.want(thing, "status: {phase: Failed}", "waiting+recheck: Waiting for its controller to look")
		b.now = b.now.Add(25 * time.Second)
	}
}

// alwaysReady is a plugin that takes no notice of generations.
type alwaysReady struct{ pipeline.Origin }

func (alwaysReady) Ready(context.Context, *pipeline.Env, []*pipeline.Object) ([]pipeline.Readiness, error) {
	return []pipeline.Readiness{{State: pipeline.Ready}}, nil
}

func TestAPluginsVerdictOnAStaleStatusWaitsForTheController(t *testing.T) {
	b := newBench(t, "", ready.Options{})
	stages := pipeline.Pipeline{Ready: []pipeline.ReadyJudge{b.judge, alwaysReady{pipeline.Origin{Kind: pipeline.FromPlugin}}}}
	want := func(observed string, state pipeline.State) {
		t.Helper()
		written := b.now.UTC().Add(-time.Hour).Format(time.RFC3339)
		obj := configtest.Object(t, thing, "{metadata: {generation: 2, managedFields: [{time: '"+written+"', fieldsV1: {'f:spec': {}}}]}, "+
			"status: {observedGeneration: "+observed+"}}")
		got, err := stages.Readiness(t.Context(), &b.env, []*pipeline.Object{obj})
		if err != nil || got[0].State != state || got[0].By.Kind != pipeline.FromPlugin {
			t.Errorf("observed %s: got %+v, %v; want %s", observed, got, err, state)
		}
	}
	want("1", pipeline.Ready)
	b.env.Applying = true
	want("2", pipeline.Ready)
	want("1", pipeline.Waiting)
	b.now = b.now.Add(29 * time.Second)
	want("1", pipeline.Waiting)
	b.now = b.now.Add(time.Second)
	want("1", pipeline.Ready)
}

func TestOnlyItsManifestsPauseMakesADeploymentReady(t *testing.T) {
	const deployment = "apps/v1 Deployment"
	paused := "spec: {paused: true}, " + seen("replicas: 1, readyReplicas: 1")
	for manifest, want := range map[string]string{"spec: {}": "waiting: Paused, though not", "spec: {paused: true}": "ready: Paused"} {
		b := newBench(t, "", ready.Options{})
		b.env.Manifests = []*pipeline.Object{configtest.Object(t, deployment, manifest)}
		b.want(deployment, paused, want)
	}
	byOther := "metadata: {managedFields: [{manager: reloader, fieldsV1: {'f:spec': {'f:paused': {}}}}]}, "
	newBench(t, "", ready.Options{}).want(deployment, byOther+paused, "waiting")
}

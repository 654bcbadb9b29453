package e2e_test

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/internal/dev/localcluster"
	"davit.dev/davit/internal/e2e"
	"davit.dev/davit/pipeline"
)

const (
	takeoverOriginal = "kapp.k14s.io/original"
	takeoverHash     = "kapp.k14s.io/original-diff-md5"
)

// takeover is the app "shop" as kapp v0.60 left it. Its marks hold the name of its
// namespace, so it needs a cluster of its own.
type takeover struct {
	*e2e.Env
	t    *testing.T
	app  string
	left []*pipeline.Object
}

func newTakeover(t *testing.T) takeover {
	t.Helper()
	app, err := os.ReadFile(e2e.Path(t, "testdata/takeover/app.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	left, _, err := manifest.Read(t.Context(), nil, e2e.Path(t, "testdata/takeover/as-kapp-left-it.json"))
	if err != nil {
		t.Fatal(err)
	}
	env := e2e.NewPrivate(t, localcluster.Options{})
	env.Kubectl("create", "namespace", "takeover")
	return takeover{env, t, string(app), left}
}

// load creates the objects under a field manager, without what only the server may set.
func (k takeover) load(manager string) {
	k.t.Helper()
	var items []any
	for _, obj := range k.left {
		for _, key := range []string{"uid", "resourceVersion", "managedFields", "creationTimestamp", "generation"} {
			obj = obj.Without(pipeline.Path{"metadata", key})
		}
		if obj.ID().Kind == "Job" {
			obj = obj.Without(pipeline.Path{"spec", "selector"})
			for _, key := range []string{"controller-uid", "batch.kubernetes.io/controller-uid"} {
				obj = obj.Without(pipeline.Path{"spec", "template", "metadata", "labels", key})
			}
		}
		items = append(items, obj.Without(pipeline.Path{"status"}).Tree())
	}
	list, _ := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
	k.Kubectl("create", "-n", "takeover", "--field-manager", manager, "-f", k.File("left.json", string(list)))
	k.Await("takeover/deploy/web", ".status.availableReplicas", "1")
	k.Await("takeover/sts/db", ".status.readyReplicas", "1")
	k.Await("takeover/job/migrate", `.status.conditions[?(@.type=="Complete")].status`, "True")
}

func (k takeover) run(args ...string) e2e.Result {
	k.t.Helper()
	return k.Run(append(args, "-a", "shop", "-n", "takeover", "-y")...)
}

func (k takeover) deploy(app string, flags ...string) e2e.Result {
	k.t.Helper()
	return k.run(append([]string{"deploy", "-f", k.File("app.yaml", app)}, flags...)...)
}

func (k takeover) pods() string {
	return k.Kubectl("get", "pods", "-n", "takeover", "-o", "jsonpath={.items[*].metadata.uid}").Stdout
}

func takeoverRef(obj *pipeline.Object) string {
	return "takeover/" + strings.ToLower(obj.ID().Kind) + "/" + obj.ID().Name
}

func TestTakeoverFromKappAndBack(t *testing.T) {
	t.Parallel()
	k := newTakeover(t)
	// Restored from a backup, the objects have another manager than kapp.
	for _, manager := range []string{"kubectl-create", "kapp"} {
		k.load(manager)
		pods := k.pods()
		k.deploy(k.app, "--diff-run", "--diff-exit-status", "-c").Exit(2)
		k.deploy(k.app).OK().NoWrites()
		k.Command("deploy", "-a", "shop", "-n", "takeover", "-f", "app.yaml").Env(showHashes).Run().OK().
			Says("deployment/web (apps/v1) namespace: takeover: md5 matches (true)").Omits("not-a-real-secret")
		k.Run("list", "-n", "takeover").OK().Matches(`^shop\s+takeover\s+true`)
		k.run("app-change", "list").OK().Says("shop-change-lj86g", "10 create")

		k.handBackRestoresTheMarks()
		if now := k.pods(); now != pods {
			t.Errorf("the pods are %s, want %s still", now, pods)
		}
		k.changePruneAndHandBack()

		k.run("delete").OK()
		k.Kubectl("delete", "pvc", "--all", "-n", "takeover")
		const kinds = "all,configmaps,secrets,serviceaccounts,poddisruptionbudgets"
		if left := k.Kubectl("get", kinds, "-n", "takeover", "-o", "name").Stdout; left != "configmap/kube-root-ca.crt\nserviceaccount/default\n" {
			t.Fatalf("delete left\n%s", left)
		}
	}
}

// handBackRestoresTheMarks takes kapp's annotations off, and expects the very same back.
func (k takeover) handBackRestoresTheMarks() {
	k.t.Helper()
	marked := slices.DeleteFunc(slices.Clone(k.left), func(obj *pipeline.Object) bool { return !obj.HasAnnotation(takeoverOriginal) })
	for _, obj := range marked {
		k.PatchAs("kapp", takeoverRef(obj), "metadata: {annotations: {"+takeoverOriginal+": null, "+takeoverHash+": null}}")
	}
	k.run("hand-back", "-f", "app.yaml").OK().Says("expose Secret values").Omits("not-a-real-secret")
	var otherHashes []string
	for _, obj := range marked {
		live, keys := k.Get(takeoverRef(obj)), []string{takeoverOriginal, takeoverHash}
		// The hash covers what the server added: a Job's UID, which is new, and the defaults of a later Kubernetes.
		if added := pipeline.Differences(obj.Tree()["spec"], live.Object["spec"]); len(added) > 0 {
			keys, otherHashes = keys[:1], append(otherHashes, obj.ID().String()+": spec."+added[0].Path.String())
		}
		for _, key := range keys {
			if want, _ := obj.Annotation(key); live.GetAnnotations()[key] != want {
				k.t.Errorf("%s: %s is %s, but kapp wrote %s", obj, key, live.GetAnnotations()[key], want)
			}
		}
	}
	k.t.Logf("hashes that cannot be kapp's: %q", otherHashes)
	if len(otherHashes) > len(marked)/2 {
		k.t.Errorf("the server stores most objects otherwise than kapp found them; record the fixture again")
	}
	k.run("hand-back", "-f", "app.yaml").OK().NoWrites()
	k.deploy(k.app).OK().NoWrites()
}

func (k takeover) changePruneAndHandBack() {
	k.t.Helper()
	job := k.Field("takeover/job/migrate", ".metadata.uid")
	changed, _, _ := strings.Cut(strings.Replace(k.app, "colour: blue", "colour: red", 1), "---\napiVersion: batch/v1\nkind: CronJob")
	k.deploy(changed).OK().Says("1 create, 1 delete, 1 update")
	k.Want("takeover/deploy/web", ".spec.template.spec.containers[0].envFrom[*]..name", "settings-ver-2 login-ver-1")
	k.Want("takeover/job/migrate", ".metadata.uid", job)
	k.WantAbsent("takeover/cronjob/report")
	k.deploy(changed).OK().NoWrites()

	// Less our fingerprint, the Deployment differs from kapp's only in a name, and
	// its original does too, so the hash must be the same.
	k.PatchAs("kapp", "takeover/deploy/web", "metadata: {annotations: {davit.dev/fingerprint: null}}")
	k.run("hand-back", "-f", "app.yaml").OK().Says("2 resources")
	web := k.left[slices.IndexFunc(k.left, func(obj *pipeline.Object) bool { return obj.ID().Kind == "Deployment" })]
	want, got := map[string]string{}, k.Get("takeover/deploy/web").GetAnnotations()
	for _, key := range []string{takeoverOriginal, takeoverHash} {
		text, _ := web.Annotation(key)
		want[key] = strings.Replace(text, "settings-ver-1", "settings-ver-2", 1)
	}
	maps.DeleteFunc(got, func(key, _ string) bool { return want[key] == "" })
	if diff := cmp.Diff(want, got); diff != "" {
		k.t.Errorf("the Deployment's marks differ (-kapp +ours):\n%s", diff)
	}
}

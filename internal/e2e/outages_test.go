package e2e_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"

	"davit.dev/davit/internal/dev/localcluster"
	"davit.dev/davit/internal/e2e"
)

func TestObjectsBehindAFailingAPIStayTracked(t *testing.T) {
	t.Parallel()
	env := e2e.NewPrivate(t, localcluster.Options{})
	env.Apply(e2e.CRD("Widget"))
	settings := e2e.ConfigMap("settings", "{}")
	app := e2e.Join(settings, "{apiVersion: $NS.example.test/v1, kind: Widget, metadata: {name: w}}")
	env.Deploy(app, "--wait=false")

	// The group is handed to a Service that does not exist, so the API server has nothing to dial.
	const api = "apiservice/v1.$NS.example.test"
	env.Patch(api, "{metadata: {labels: null}, spec: {insecureSkipTLSVerify: true, service: {namespace: $NS, name: absent}}}")
	env.Await(api, ".status.conditions[0].status", "False")

	const failing = "unable to retrieve the complete list of server APIs: $NS.example.test/v1: the server is currently unable to handle the request"
	env.TryDeploy(app).Exit(1).NoWrites().Says(failing, "--dangerous-ignore-failing-api-services")
	env.TryDeploy(settings).Exit(1).NoWrites().Says(failing)
	env.Program(cliAs(t, "kapp"), "delete", "-a", "app", "-y").Run().Exit(1).NoWrites().Says("kapp: Error: " + failing)
	env.TryDeploy(app, "--dangerous-ignore-failing-api-services").Exit(1).NoWrites().Says("Expected to find kind '$NS.example.test/v1/Widget', but did not")
	env.Deploy(e2e.ConfigMap("settings", "{colour: red}"), "--dangerous-ignore-failing-api-services").Says("not pruned")

	// Nor can anyone tell what else that API holds.
	env.Deploy(guardNamespace, "-a", "space")
	env.Run("delete", "-a", "space", "-y").Exit(1).NoWrites().Says("all of $NS.example.test/v1 (its API does not answer; --dangerous-ignore-failing-api-services", guardFlag)
	env.Run("delete", "-a", "space", "--diff-run", "--dangerous-ignore-failing-api-services").OK()
	env.Run("delete", "-a", "label:team=a", "-y").OK().Says("API $NS.example.test/v1 does not answer")

	env.Remove(api) // The server registers the CRD's own again.
	env.Eventually("the API is back", func() bool { return env.Diff(settings).Code != 1 })
	env.WantPresent("widgets.$NS.example.test/w")
	env.Deploy(settings).Says("1 delete")
	env.WantAbsent("widgets.$NS.example.test/w")
}

func TestAWebhookThatIsDownIsWaitedFor(t *testing.T) {
	t.Parallel()
	env := e2e.NewPrivate(t, localcluster.Options{Webhooks: true})
	var up atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil || !up.Load() {
			http.Error(w, "starting", http.StatusServiceUnavailable)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		_ = json.NewEncoder(w).Encode(review)
	}))
	t.Cleanup(server.Close)
	app := func(port int) string {
		return e2e.Join(e2e.Service("updated", port), e2e.Service(fmt.Sprint("created-", port), port),
			e2e.Service("replaced", port, "kapp.k14s.io/update-strategy: always-replace"))
	}
	env.Deploy(app(80))
	env.Apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: gate}
webhooks:
- name: gate.example.test
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {url: %q, caBundle: %s}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [services]}]
`, server.URL, base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))))
	env.Eventually("the webhook is called", func() bool { return strings.Contains(env.Diff(app(81)).Output(), "webhook") })

	env.TryDeploy(app(81), "--apply-timeout", "1s").Exit(1).Says("timed out waiting after 1s", "gate.example.test")
	const cause = `Internal error occurred: failed calling webhook "gate.example.test": `
	env.Program(cliAs(t, "kapp"), env.DeployArgs(app(81), "--apply-timeout", "1s", "--filter-name", "updated")...).Run().Exit(1).Says(
		":  ^ Retryable error: Updating resource service/updated (v1) namespace: $NS: API server says: "+cause,
		"kapp: Error: Timed out waiting after 1s:\n  Last error: update service/updated (v1) namespace: $NS:\n"+
			"    Updating resource service/updated (v1) namespace: $NS:\n      API server says:\n        "+cause,
	).Matches(`\(reason: InternalError\)\n\z`)
	env.WantPresent("service/replaced")
	env.WantPresent("service/created-80")

	deploy := env.Command(env.DeployArgs(app(81))...).Start()
	deploy.AwaitOutput("gate.example.test")
	up.Store(true)
	deploy.Wait().OK()
	env.Want("service/replaced", ".spec.ports[0].port", "81")
	env.Diff(app(81)).Exit(2)
}

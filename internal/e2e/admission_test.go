package e2e_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"

	"davit.dev/davit/internal/dev/localcluster"
	"davit.dev/davit/internal/e2e"
)

// admissionWebhook serves a webhook that patches ConfigMaps with a "mutate"
// annotation, and returns the manifest that registers it.
func admissionWebhook(t *testing.T, patch func() string) string {
	t.Helper()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: []byte(patch()),
		}
		_ = json.NewEncoder(w).Encode(review)
	}))
	t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: stamp}
webhooks:
- name: stamp.example.test
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {url: %q, caBundle: %s}
  matchConditions: [{name: asked, expression: "has(object.metadata.annotations) && 'mutate' in object.metadata.annotations"}]
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}]
`, server.URL, base64.StdEncoding.EncodeToString(authority))
}

func TestWhatAdmissionWritesIsNoChange(t *testing.T) {
	t.Parallel()
	env := e2e.NewPrivate(t, localcluster.Options{Webhooks: true})
	env.Apply(admissionWebhook(t, func() string {
		return fmt.Sprintf(`[{"op":"add","path":"/data/image","value":"mirrored"},
			{"op":"add","path":"/data/nanos","value":"%d"},{"op":"add","path":"/data/seconds","value":"%d"}]`, time.Now().UnixNano(), time.Now().Unix())
	}))
	probe := env.File("probe.yaml", e2e.ConfigMap("probe", "{image: plain}", "mutate: please"))
	env.Eventually("the webhook is called", func() bool {
		return env.Kubectl("create", "--dry-run=server", "-f", probe, "-o", "jsonpath={.data.image}").Stdout == "mirrored"
	})

	app := func(colour string) string {
		data := "{image: plain, colour: " + colour + "}"
		return e2e.Join(e2e.ConfigMap("plain", data, "mutate: please"), e2e.ConfigMap("numbered", data, "mutate: please", `kapp.k14s.io/versioned: ""`))
	}
	env.Deploy(app("blue"))
	env.Want("cm/plain", ".data.image", "mirrored")
	env.Eventually("the clock has moved on", func() bool { return env.Field("cm/plain", ".data.seconds") != fmt.Sprint(time.Now().Unix()) })
	env.Deploy(app("blue")).NoWrites()
	env.Diff(app("red")).Exit(3).Says("colour: red", "1 create", "1 update").Omits("image: plain")
}

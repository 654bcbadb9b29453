package e2e_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/dev/proxy"
	"davit.dev/davit/internal/e2e"
)

const unservedWidget = "{apiVersion: $NS.example.test/v2, kind: Widget, metadata: {name: w, annotations: {%s}}}"

// serveV2 adds or retires version v2 of Widget, beside v1, and waits until the server has followed.
func serveV2(t *testing.T, env *e2e.Env, served bool) {
	t.Helper()
	env.Apply(e2e.CRD("Widget") + fmt.Sprintf("  - {name: v2, served: %t, storage: false, schema: {openAPIV3Schema: {type: object}}}\n", served))
	widgets := env.Client.Resource(schema.GroupVersionResource{Group: env.NS + ".example.test", Version: "v2", Resource: "widgets"})
	env.Eventually("the server has followed the CRD", func() bool {
		_, err := widgets.List(t.Context(), metav1.ListOptions{})
		return served && err == nil || !served && apierrors.IsNotFound(err)
	})
}

func retireV2At(t *testing.T, env *e2e.Env, moment func(proxy.Request) bool) {
	t.Helper()
	retire := sync.OnceFunc(func() { serveV2(t, env, false) })
	env.Proxy.Inject(func(r proxy.Request) (none proxy.Fault) {
		if r.Resource == "widgets" && moment(r) {
			retire()
		}
		return none
	})
}

func TestAVersionThatIsRetiredMidwayHidesNoObject(t *testing.T) {
	t.Parallel()
	settings := e2e.ConfigMap("settings", "{}")
	start := func(t *testing.T, annotation string) *e2e.Env {
		t.Parallel()
		env := e2e.New(t)
		serveV2(t, env, true)
		env.Deploy(e2e.Join(settings, fmt.Sprintf(unservedWidget, annotation)), "--wait=false")
		return env
	}
	inV1 := func(env *e2e.Env) string {
		return env.Kubectl("get", "--raw", "/apis/$NS.example.test/v1/namespaces/$NS/widgets").Stdout
	}
	t.Run("before its prune", func(t *testing.T) {
		env := start(t, "")
		retireV2At(t, env, proxy.Request.IsWrite)
		env.Deploy(settings).Says("1 delete")
		if left := inV1(env); !strings.Contains(left, `"items":[]`) {
			t.Errorf("the prune left %s", left)
		}
	})
	t.Run("before it is orphaned", func(t *testing.T) {
		env := start(t, "kapp.k14s.io/delete-strategy: orphan")
		retireV2At(t, env, proxy.Request.IsWrite)
		env.Deploy(settings)
		if left := inV1(env); !strings.Contains(left, "kapp.k14s.io/orphaned") {
			t.Errorf("not orphaned: %s", left)
		}
	})
	t.Run("before it is listed", func(t *testing.T) {
		env := start(t, "")
		retireV2At(t, env, func(r proxy.Request) bool { return r.Verb == "list" })
		env.Deploy(e2e.ConfigMap("settings", "{colour: red}")).Says("0 delete")
		env.Eventually("the next deploy finds it", func() bool { return env.Diff(e2e.ConfigMap("settings", "{colour: red}")).Code == 3 })
	})
}

func TestADeleteSaysThatAKindIsNotServed(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Apply(e2e.CRD("Widget"))
	env.Deploy(guardWidget("w"), "--wait=false")
	env.Patch(guardCRD, "{spec: {versions: [{name: v1, served: false, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}")
	env.Eventually("the kind is not served", func() bool { return !strings.Contains(env.Run("inspect", "-a", "app").Stdout, "Widget") })
	env.Delete().Says("Widget.$NS.example.test (the cluster does not serve it)")
	env.Apply(e2e.CRD("Widget"))
	env.WantPresent("widgets.$NS.example.test/w")
}

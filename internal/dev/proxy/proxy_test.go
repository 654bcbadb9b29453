package proxy_test

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/client-go/rest"

	"davit.dev/davit/internal/dev/proxy"
)

const (
	configMaps = "/api/v1/namespaces/shop/configmaps"
	watch      = configMaps + "?watch=true"
)

// rig is a client, a proxy, and a server that counts its writes and holds its
// watches open.
type rig struct {
	*proxy.Proxy
	client *http.Client
	writes atomic.Int32
}

func newRig(t *testing.T) *rig {
	r := &rig{}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method != http.MethodGet {
			r.writes.Add(1)
		}
		_, _ = io.WriteString(w, req.Header.Get("Authorization"))
		if req.URL.Query().Has("watch") {
			_ = http.NewResponseController(w).Flush()
			<-req.Context().Done()
		}
	}))
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	var err error
	if r.Proxy, err = proxy.Start(&rest.Config{Host: server.URL, BearerToken: "admin", TLSClientConfig: rest.TLSClientConfig{CAData: ca}}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	if r.client, err = rest.HTTPClientFor(r.Config("user")); err != nil {
		t.Fatal(err)
	}
	return r
}

// send returns the status line, the Retry-After header and the body.
func (r *rig) send(method, path, body string) (string, error) {
	request, err := http.NewRequest(method, r.URL+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	response, err := r.client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	return response.Status + " " + response.Header.Get("Retry-After") + " " + string(reply), err
}

func TestFaults(t *testing.T) {
	const broken = ""
	for _, tc := range []struct {
		fault        proxy.Fault
		method, path string
		reply        string
		writes       int32
	}{
		{proxy.None, "POST", configMaps, "200 OK  Bearer user", 1},
		{proxy.Unavailable, "POST", configMaps, "503 Service Unavailable", 0},
		{proxy.Throttle, "POST", configMaps, "429 Too Many Requests 1 ", 0},
		{proxy.Forbid, "POST", configMaps, `"reason":"Forbidden"`, 0},
		{proxy.Reset, "POST", configMaps, broken, 0},
		{proxy.Disconnect, "POST", configMaps, broken, 0},
		{proxy.LoseReply, "POST", configMaps, broken, 1},
		{proxy.CutWatch, "GET", watch, broken, 0},
		{proxy.ExpireWatch, "GET", watch, `"code":410},"type":"ERROR"`, 0},
	} {
		for _, protocol := range []string{"HTTP1", "HTTP2"} {
			t.Run(string(tc.fault)+" over "+protocol, func(t *testing.T) {
				r := newRig(t)
				if protocol == "HTTP1" {
					r.UseHTTP1()
				}
				r.Inject(func(proxy.Request) proxy.Fault { return tc.fault })
				reply, err := r.send(tc.method, tc.path, "")
				if (err != nil) != (tc.reply == broken) || !strings.Contains(reply, tc.reply) {
					t.Errorf("got %q and error %v, want %q", reply, err, tc.reply)
				}
				if got := r.writes.Load(); got != tc.writes {
					t.Errorf("the server got %d writes, want %d", got, tc.writes)
				}
			})
		}
	}
}

func TestRequestsAreDescribedInAPITerms(t *testing.T) {
	for _, tc := range []struct {
		method, path, body string
		want               proxy.Request
		write              bool
	}{
		{"GET", "/apis", "", proxy.Request{Verb: "get"}, false},
		{"GET", "/apis/apps/v1/deployments", "", proxy.Request{Verb: "list", Group: "apps", Resource: "deployments"}, false},
		{"DELETE", "/api/v1/namespaces/shop", "{}", proxy.Request{Verb: "delete", Resource: "namespaces", Name: "shop"}, true},
		{"POST", configMaps, "", proxy.Request{Verb: "create", Namespace: "shop", Resource: "configmaps"}, true},
		{"POST", configMaps + "?dryRun=All", "", proxy.Request{Verb: "create", Namespace: "shop", Resource: "configmaps", DryRun: true}, false},
		{"DELETE", configMaps + "/a", `{"dryRun":["All"]}`, proxy.Request{Verb: "delete", Namespace: "shop", Resource: "configmaps", Name: "a", DryRun: true}, false},
		{"PATCH", "/api/v1/namespaces/shop/pods/a/status", "", proxy.Request{Verb: "patch", Namespace: "shop", Resource: "pods", Name: "a", Subresource: "status"}, true},
		{"POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", "", proxy.Request{Verb: "create", Group: "authorization.k8s.io", Resource: "selfsubjectaccessreviews"}, false},
	} {
		r := newRig(t)
		if _, err := r.send(tc.method, tc.path, tc.body); err != nil {
			t.Fatal(err)
		}
		got := r.Requests()[0]
		tc.want.Status, tc.want.InFlight = http.StatusOK, 1
		if diff := cmp.Diff(tc.want, got, cmpopts.IgnoreFields(proxy.Request{}, "URL", "Time")); diff != "" || got.IsWrite() != tc.write {
			t.Errorf("%s %s: IsWrite() = %v, want %v\n%s", tc.method, tc.path, got.IsWrite(), tc.write, diff)
		}
	}
}

func TestEveryNthTakesSuitableFaultsInTurn(t *testing.T) {
	inject := proxy.EveryNth(2, proxy.Reset, proxy.CutWatch, proxy.LoseReply)
	var got []proxy.Fault
	for _, verb := range []string{"get", "get", "get", "update", "get", "watch", "get", "watch", "get", "watch"} {
		got = append(got, inject(proxy.Request{Verb: verb}))
	}
	want := []proxy.Fault{"", proxy.Reset, "", proxy.LoseReply, "", proxy.Reset, "", proxy.CutWatch, "", proxy.Reset}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCutOffLetsExactlyThatManyWritesLand(t *testing.T) {
	r := newRig(t)
	injector, cut := proxy.CutOff(2)
	r.Inject(injector)
	var answered []bool
	for _, method := range []string{"GET", "POST", "GET", "POST", "POST", "GET"} {
		_, err := r.send(method, configMaps, "")
		answered = append(answered, err == nil)
	}
	<-cut
	if want := []bool{true, true, true, false, false, false}; !slices.Equal(answered, want) || r.writes.Load() != 2 {
		t.Errorf("answered %v with %d writes, want %v with 2", answered, r.writes.Load(), want)
	}
}

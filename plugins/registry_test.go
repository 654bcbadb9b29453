package plugins_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"davit.dev/davit/plugins"
)

const (
	manifestType = "application/vnd.oci.image.manifest.v1+json"
	indexType    = "application/vnd.oci.image.index.v1+json"
)

var smallModule = describing(`"hooks":{"check":[]},"version":"1.2.3"`).bytes()

// registry is one repository that stores whatever it is given, for what a real one would
// refuse to serve or cannot be set up to ask for.
type registry struct {
	*httptest.Server
	content sync.Map // by digest or tag
}

// newRegistry starts one. A request for which guard returns false has had its answer.
func newRegistry(t *testing.T, guard func(http.ResponseWriter, *http.Request) bool) *registry {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	reg := &registry{}
	reg.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if guard == nil || guard(w, r) {
			reg.serve(w, r)
		}
	}))
	t.Cleanup(reg.Close)
	return reg
}

func (reg *registry) serve(w http.ResponseWriter, r *http.Request) {
	stored, found := reg.content.Load(path.Base(r.URL.Path))
	switch {
	case r.Method == http.MethodPost:
		w.Header().Set("Location", "/v2/tiny/blobs/uploads/1")
		w.WriteHeader(http.StatusAccepted)
	case r.Method == http.MethodPut:
		data, _ := io.ReadAll(r.Body)
		reg.put(string(data), path.Base(r.URL.Path))
		w.WriteHeader(http.StatusCreated)
	case found:
		w.Header().Set("Content-Type", manifestType)
		_, _ = io.WriteString(w, stored.(string))
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

func (reg *registry) put(data string, tags ...string) {
	for _, key := range append(tags, digestOf(data)) {
		reg.content.Store(key, data)
	}
}

func (reg *registry) get(key string) string {
	data, _ := reg.content.Load(key)
	return fmt.Sprint(data)
}

// add stores data and returns its descriptor, with further keys.
func (reg *registry) add(mediaType, data, keys string) string {
	reg.put(data)
	return fmt.Sprintf(`{"mediaType":%q,"digest":%q,"size":%d%s}`, mediaType, digestOf(data), len(data), keys)
}

func (reg *registry) artifact(module []byte) string {
	return `{"layers":[` + reg.add("application/wasm", string(module), "") + `]}`
}

func (reg *registry) host() string          { return reg.Listener.Addr().String() }
func (reg *registry) ref(tag string) string { return "oci://" + reg.host() + "/tiny:" + tag }

func digestOf(data string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(data))) }

func fetch(t *testing.T, ref, pin string) ([]byte, error) {
	module, _, err := rigWithCache(t, t.TempDir()).Fetch(t.Context(), ref, pin)
	return module, err
}

func TestPushWritesTheCNCFLayout(t *testing.T) {
	reg := newRegistry(t, nil)
	pushed, digest, err := newRig(t).Push(t.Context(), write(t, "any.wasm", smallModule), reg.ref("1"))
	must(0, err)(t)
	config := `{"architecture":"wasm","created":"1970-01-01T00:00:00Z","layerDigests":["` + digest + `"],"os":"wasip1"}`
	wantEqual(t, reg.get(digestOf(config)), config)
	wantEqual(t, reg.get("1"), `{"schemaVersion":2,"mediaType":"`+manifestType+`",`+
		`"config":`+reg.add("application/vnd.wasm.config.v0+json", config, "")+`,`+
		`"layers":[`+reg.add("application/wasm", string(smallModule), `,"annotations":{"org.opencontainers.image.title":"tiny.wasm"}`)+`],`+
		`"annotations":{"org.opencontainers.image.title":"tiny","org.opencontainers.image.version":"1.2.3"}}`)
	wantEqual(t, pushed, "oci://"+reg.host()+"/tiny@"+digestOf(reg.get("1")))
}

func TestPullFollowsAnIndexToItsWASIEntry(t *testing.T) {
	reg := newRegistry(t, nil)
	index := func(entries ...string) string { return `{"manifests":[` + strings.Join(entries, ",") + `]}` }
	other, wanted := reg.artifact([]byte("other")), reg.artifact(smallModule)
	platforms := index(
		reg.add("application/x-unknown", other, ""),
		reg.add(manifestType, other, `,"platform":{"architecture":"amd64","os":"linux"}`),
		reg.add(manifestType, other, `,"platform":{"architecture":"wasm","os":"wasip2"}`),
		reg.add(manifestType, wanted, `,"platform":{"architecture":"wasm","os":"wasip1"}`),
	)
	reg.put(platforms, "platforms")
	reg.put(index(reg.add(indexType, platforms, "")), "nested")
	reg.put(index(reg.add(manifestType, wanted, "")), "plain")
	for _, tag := range []string{"platforms", "nested", "plain"} {
		if got, err := fetch(t, reg.ref(tag), ""); !bytes.Equal(got, smallModule) {
			t.Errorf("%s: got %q, %v", tag, got, err)
		}
	}
}

func TestPullRefusesWhatIsNotAsDescribed(t *testing.T) {
	reg := newRegistry(t, nil)
	layer := reg.add("application/wasm", string(smallModule), "")
	damaged := reg.artifact([]byte("as pushed"))
	reg.content.Store(digestOf("as pushed"), "as served")
	for _, test := range []struct{ manifest, want string }{
		{`{"layers":[` + layer + `,` + layer + `]}`, "not a WASM artifact"},
		{`{"manifests":[]}`, "not a WASM artifact"},
		{`<html>`, "not a WASM artifact"},
		{strings.Replace(reg.artifact(smallModule), `"size":`, `"size":9999999`, 1), "larger than 256 MiB"},
		{`{"layers":[{"mediaType":"application/wasm","digest":"md5:00"}]}`, "digest"},
		{damaged, "mismatched digest"},
	} {
		reg.put(test.manifest, "1")
		_, err := fetch(t, reg.ref("1"), "")
		wantError(t, err, test.want)
	}
	reg.put(reg.artifact(smallModule), digestOf("the signed manifest"))
	_, err := fetch(t, reg.ref("1")+"@"+digestOf("the signed manifest"), "")
	wantError(t, err, "digest mismatch")
	_, err = fetch(t, "oci://"+reg.host()+"/Tiny:1", "")
	wantError(t, err, `invalid repository "Tiny"`, "oci://HOST/NAME:TAG")
}

func TestRefusedModuleDoesNotBecomeWhatItsTagLastMeant(t *testing.T) {
	reg, r := newRegistry(t, nil), rigWithCache(t, t.TempDir())
	reg.put(reg.artifact(smallModule), "1")
	first := must(r.Open(t.Context(), reg.ref("1"), ""))(t).Digest
	reg.put(reg.artifact(describing(`"hooks":{"order":[]}`).bytes()), "1")
	if _, err := r.Open(t.Context(), reg.ref("1"), digestOf("pinned")); !errors.As(err, new(*plugins.PinError)) {
		t.Errorf("got %v, want a PinError", err)
	}
	reg.Close()
	wantEqual(t, must(r.Open(t.Context(), reg.ref("1"), ""))(t).Digest, first)
}

// tokenService asks for a bearer token, and gives one for a password or an identity token.
func tokenService(w http.ResponseWriter, r *http.Request) bool {
	_, password, _ := r.BasicAuth()
	switch {
	case r.Header.Get("Authorization") == "Bearer granted":
		return true
	case r.URL.Path != "/token":
		w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token",service="test",scope="repository:tiny:pull"`)
		w.WriteHeader(http.StatusUnauthorized)
	case r.FormValue("service") != "test" || !strings.HasPrefix(r.FormValue("scope"), "repository:tiny:pull"):
		w.WriteHeader(http.StatusBadRequest)
	case password == "s3cret" || r.PostFormValue("refresh_token") == "identity":
		_ = json.NewEncoder(w).Encode(map[string]string{"access_token": "granted"})
	default:
		w.WriteHeader(http.StatusUnauthorized)
	}
	return false
}

func TestRegistryTokensComeFromDockersCredentials(t *testing.T) {
	reg, module := newRegistry(t, tokenService), write(t, "tiny.wasm", smallModule)
	entry := func(login string) string {
		return `{"auths":{"HOST":{"auth":"` + base64.StdEncoding.EncodeToString([]byte(login)) + `"}}}`
	}
	outcomes := map[string]string{
		entry("vendor:s3cret"):                            "",
		`{"auths":{"HOST":{"identitytoken":"identity"}}}`: "",
		`{}`:                         "refused access",
		entry("vendor:s3cret-wrong"): "refused access",
		entry("s3cret"):              "is malformed; log in again",
		`{"credsStore":"absent"}`:    "docker-credential-absent",
	}
	if runtime.GOOS != "windows" {
		helpers := t.TempDir()
		t.Setenv("PATH", helpers)
		for name, answer := range map[string]string{"password": `"vendor","Secret":"s3cret"`, "token": `"<token>","Secret":"identity"`} {
			must(0, os.WriteFile(filepath.Join(helpers, "docker-credential-"+name), []byte("#!/bin/sh\necho '{\"Username\":"+answer+"}'\n"), 0o700))(t)
		}
		outcomes[`{"credsStore":"password"}`], outcomes[`{"credHelpers":{"HOST":"token"}}`] = "", ""
	}
	for config, want := range outcomes {
		t.Setenv("DOCKER_CONFIG", filepath.Dir(write(t, "config.json", []byte(strings.ReplaceAll(config, "HOST", reg.host())))))
		_, _, pushErr := newRig(t).Push(t.Context(), module, reg.ref("1"))
		_, pullErr := fetch(t, reg.ref("1"), "")
		for _, err := range []error{pushErr, pullErr} {
			if text := fmt.Sprint(err); (err == nil) != (want == "") || !strings.Contains(text, want) || strings.Contains(text, "s3cret") {
				t.Errorf("with %s got %v, want %q and no password", config, err, want)
			}
		}
	}
}

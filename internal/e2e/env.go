package e2e

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"davit.dev/davit/internal/dev/localcluster"
	"davit.dev/davit/internal/dev/proxy"
)

// patience bounds every wait and every run. It is far above what anything
// needs, because it only has to tell a hang from a slow machine.
const patience = 3 * time.Minute

// An Env is one test's part of a cluster. Wherever its methods take text, "$NS"
// stands for its namespace.
type Env struct {
	// NS is the test's namespace. Cluster-scoped objects must have it in their
	// name, which keeps tests apart and has the objects removed afterwards.
	NS string
	// Dir is the folder in which programs run.
	Dir string
	// Kubeconfig is davit's. It goes through Proxy and selects NS.
	Kubeconfig string
	Proxy      *proxy.Proxy
	// Config and Client connect as an administrator, around the proxy.
	Config *rest.Config
	Client dynamic.Interface

	t    testing.TB
	home string
	// direct is a kubeconfig for Config.
	direct string

	mu sync.Mutex
	// applied holds the collections in which Apply made an object.
	applied []collection
}

// New returns a fresh namespace in the cluster that the tests share.
func New(t testing.TB) *Env {
	t.Helper()
	config, err := sharedCluster()
	must(t, err)
	env := connect(t, config)
	t.Cleanup(env.cleanUp)
	return env
}

// NewPrivate is New on an empty cluster of its own, for a test that would
// disturb others or that they would disturb. That costs several seconds of CPU.
func NewPrivate(t testing.TB, opts localcluster.Options) *Env {
	t.Helper()
	cluster, err := localcluster.Start(t.Context(), opts)
	must(t, err)
	t.Cleanup(cluster.Stop)
	return connect(t, cluster.Config)
}

// Offline returns an Env with no cluster and no kubeconfig. Only its methods for
// files and for running davit work.
func Offline(t testing.TB) *Env {
	return &Env{NS: "e2e-" + strings.ToLower(rand.Text()[:8]), Dir: t.TempDir(), home: t.TempDir(), t: t}
}

// Sibling returns a fresh namespace, folder and proxy in the same cluster, for
// use in t.
func (e *Env) Sibling(t testing.TB) *Env {
	t.Helper()
	env := connect(t, e.Config)
	t.Cleanup(env.cleanUp)
	return env
}

func connect(t testing.TB, config *rest.Config) *Env {
	t.Helper()
	e := Offline(t)
	e.Config = rest.CopyConfig(config)
	e.Config.WarningHandler = rest.NoWarnings{}
	var err error
	e.Client, err = dynamic.NewForConfig(e.Config)
	must(t, err)
	e.Proxy, err = proxy.Start(config)
	must(t, err)
	t.Cleanup(e.Proxy.Close)

	e.Kubeconfig = e.writeKubeconfig("admin", e.Proxy.Config(config.BearerToken))
	e.direct = e.writeKubeconfig("direct", config)
	e.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: $NS}}")
	// A pod is refused until the controller has made its service account.
	e.Eventually("the default service account exists", func() bool { return e.Exists("serviceaccount/default") })
	return e
}

func (e *Env) writeKubeconfig(name string, config *rest.Config) string {
	e.t.Helper()
	path := filepath.Join(e.home, name+".kubeconfig")
	must(e.t, localcluster.WriteKubeconfig(path, config, e.NS))
	return path
}

// Expand replaces "$NS" in text.
func (e *Env) Expand(text string) string { return strings.ReplaceAll(text, "$NS", e.NS) }

// File writes a file under Dir, making its folders, and returns name.
func (e *Env) File(name, text string) string {
	e.t.Helper()
	path := filepath.Join(e.Dir, name)
	must(e.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(e.t, os.WriteFile(path, []byte(e.Expand(text)), 0o644))
	return name
}

// ReadFile returns the text of a file. A relative name is under Dir.
func (e *Env) ReadFile(name string) string {
	e.t.Helper()
	if !filepath.IsAbs(name) {
		name = filepath.Join(e.Dir, name)
	}
	text, err := os.ReadFile(name)
	must(e.t, err)
	return string(text)
}

// Eventually waits until holds is true, and fails the test if it never is.
func (e *Env) Eventually(what string, holds func() bool) {
	e.t.Helper()
	deadline := time.Now().Add(patience)
	for pause := 10 * time.Millisecond; !holds(); pause = min(2*pause, 250*time.Millisecond) {
		if time.Now().After(deadline) {
			e.t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}

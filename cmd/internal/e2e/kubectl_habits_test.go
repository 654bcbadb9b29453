package e2e_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"davit.dev/davit/cmd/internal/e2e"
	"davit.dev/davit/cmd/internal/tools"
)

func editKubeconfig(t *testing.T, env *e2e.Env, edit func(*clientcmdapi.Config)) {
	t.Helper()
	config, err := clientcmd.LoadFromFile(env.Kubeconfig)
	if err == nil {
		edit(config)
		err = clientcmd.WriteToFile(*config, env.Kubeconfig)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestInstalledAsAKubectlPlugin(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	if err := os.Symlink(e2e.Binary(t), filepath.Join(env.Dir, "kubectl-davit")); err != nil {
		t.Fatal(err)
	}
	kubectl := func(args ...string) e2e.Result {
		return env.Program(e2e.Need(t, tools.Kubectl), append([]string{"davit"}, args...)...).Env("PATH=" + env.Dir).Run()
	}
	kubectl(env.DeployArgs(e2e.ConfigMap("settings", "{}"))...).OK()
	env.WantPresent("configmap/settings")
	kubectl("--help").OK().Says("kubectl davit")
}

func TestContextChoosesTheNamespace(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	elsewhere := env.Sibling(t)
	editKubeconfig(t, env, func(c *clientcmdapi.Config) {
		c.Contexts["elsewhere"] = &clientcmdapi.Context{Cluster: "local", AuthInfo: "local", Namespace: elsewhere.NS}
	})
	env.Deploy(e2e.ConfigMap("settings", "{}"), "--context", "elsewhere")
	elsewhere.WantPresent("configmap/settings", "configmap/app")
	env.WantEmpty()

	if typo := env.Run("list", "--context", "elswhere").Exit(1).Says("elswhere"); len(typo.Requests) > 0 {
		t.Errorf("an unknown context fell back to the current one:\n%s", typo.Requests)
	}
}

func TestImpersonation(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.User("reader", e2e.ReadOnly)
	const as = "--as=system:serviceaccount:$NS:reader"
	env.Diff(e2e.ConfigMap("settings", "{}"), as).Exit(3)
	env.TryDeploy(e2e.ConfigMap("settings", "{}"), as).Exit(1).Says("forbidden", "$NS:reader")
	env.WantAbsent("configmap/settings")
}

func TestExecCredentialPlugin(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	const version = "client.authentication.k8s.io/v1"
	credential := env.File("credential.json", fmt.Sprintf(`{"apiVersion": %q, "kind": "ExecCredential", "status": {"token": %q}}`, version, env.Config.BearerToken))
	editKubeconfig(t, env, func(c *clientcmdapi.Config) {
		c.AuthInfos["local"] = &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
			APIVersion: version, Command: "cat", Args: []string{credential}, InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		}}
	})
	env.Deploy(e2e.ConfigMap("settings", "{}"), "--debug").Omits(env.Config.BearerToken)
	env.WantPresent("configmap/settings")
}

func TestProxyURLOfTheKubeconfig(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	var tunnels atomic.Int32
	// It tunnels to the test's own server, whatever it is asked for.
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		tunnels.Add(1)
		server, err := net.Dial("tcp", strings.TrimPrefix(env.Proxy.URL, "https://"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer server.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	}))
	t.Cleanup(gateway.Close)
	editKubeconfig(t, env, func(c *clientcmdapi.Config) { c.Clusters["local"].ProxyURL = gateway.URL })

	env.Deploy(e2e.ConfigMap("settings", "{}"))
	if tunnels.Load() == 0 {
		t.Error("davit went around the proxy")
	}
}

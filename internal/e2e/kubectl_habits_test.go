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
	"sync"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"davit.dev/davit/internal/dev/proxy"
	"davit.dev/davit/internal/dev/tools"
	"davit.dev/davit/internal/e2e"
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
	env.Deploy(e2e.ConfigMap("settings", "{}"), as, "--as-group=system:masters")
}

func TestExecCredentialPlugin(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	const version = "client.authentication.k8s.io/v1"
	for name, token := range map[string]string{"expired.json": "expired", "fresh.json": env.Config.BearerToken} {
		env.File(name, fmt.Sprintf(`{"apiVersion": %q, "kind": "ExecCredential", "status": {"token": %q}}`, version, token))
	}
	editKubeconfig(t, env, func(c *clientcmdapi.Config) {
		c.AuthInfos["local"] = &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
			APIVersion: version, InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
			Command: "sh", Args: []string{"-c", "if [ -e expired.json ]; then cat expired.json; rm expired.json; else cat fresh.json; fi"},
		}}
	})
	deploy := env.Deploy(e2e.ConfigMap("settings", "{}"), "--debug").Omits(env.Config.BearerToken)
	env.WantPresent("configmap/settings")
	if len(deploy.Requests.Where(func(r proxy.Request) bool { return r.Status == http.StatusUnauthorized })) == 0 {
		t.Errorf("the first token was not tried:\n%s", deploy.Requests)
	}
}

// gateway is a CONNECT proxy that tunnels to the test's own server, whatever it is asked for.
type gateway struct {
	url   string
	asked sync.Map // the targets, as host:port
}

func startGateway(t *testing.T, env *e2e.Env) *gateway {
	t.Helper()
	g := &gateway{}
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.asked.Store(r.Host, true)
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
	t.Cleanup(listener.Close)
	g.url = listener.URL
	return g
}

func TestProxies(t *testing.T) {
	t.Parallel()
	// Go uses the environment's proxy for no loopback address. The first host is
	// reached only through the gateway; the second is no loopback address, yet means this machine.
	const reserved, local = "cluster.test", "0.0.0.0"
	for name, c := range map[string]struct {
		host, noProxy         string
		inKubeconfig, proxied bool
	}{
		"proxy-url":                  {host: "127.0.0.1", inKubeconfig: true, proxied: true},
		"proxy-url ignores NO_PROXY": {host: local, noProxy: local, inKubeconfig: true, proxied: true},
		"HTTPS_PROXY":                {host: reserved, proxied: true},
		"NO_PROXY for another host":  {host: local, noProxy: "other.test", proxied: true},
		"NO_PROXY for the host":      {host: local, noProxy: "other.test," + local},
		"NO_PROXY for its network":   {host: local, noProxy: local + "/8"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			gateway := startGateway(t, env)
			target := strings.Replace(env.Proxy.URL, "https://127.0.0.1", c.host, 1)
			variables := []string{"NO_PROXY=" + c.noProxy}
			editKubeconfig(t, env, func(config *clientcmdapi.Config) {
				cluster := config.Clusters["local"]
				cluster.Server, cluster.TLSServerName = "https://"+target, "127.0.0.1"
				if c.inKubeconfig {
					cluster.ProxyURL = gateway.url
				} else {
					variables = append(variables, "HTTPS_PROXY="+gateway.url)
				}
			})

			env.Command(env.DeployArgs(e2e.ConfigMap("settings", "{}"))...).Env(variables...).Run().OK()
			env.WantPresent("configmap/settings")
			if _, proxied := gateway.asked.Load(target); proxied != c.proxied {
				t.Errorf("the proxy was asked for %s: %t, want %t", target, proxied, c.proxied)
			}
		})
	}
}

package e2e_test

import (
	"bytes"
	"errors"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"davit.dev/davit/internal/dev/proxy"
	"davit.dev/davit/internal/e2e"
)

// asPod makes the test's folder the root of a container, with what a kubelet puts
// there for a service account, and returns a function that runs davit in it.
func asPod(t *testing.T, env *e2e.Env, kubeconfig string) func(args ...string) (output string, ok bool) {
	t.Helper()
	account, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"token": account.BearerToken, "ca.crt": string(account.CAData), "namespace": env.NS} {
		env.File("var/run/secrets/kubernetes.io/serviceaccount/"+name, text)
	}
	server, err := url.Parse(account.Host)
	if err := errors.Join(err, os.Link(e2e.Binary(t), filepath.Join(env.Dir, "davit"))); err != nil {
		t.Fatal(err)
	}
	return func(args ...string) (string, bool) {
		var output bytes.Buffer
		cmd := exec.CommandContext(t.Context(), "/davit", args...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = "/", &output, &output
		cmd.Env = []string{"KUBERNETES_SERVICE_HOST=" + server.Hostname(), "KUBERNETES_SERVICE_PORT=" + server.Port()}
		cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: env.Dir}
		if os.Getuid() != 0 {
			cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		}
		if err := cmd.Start(); err != nil {
			e2e.Skip(t, "needs chroot, as root or in a user namespace: %v", err)
		}
		ok := cmd.Wait() == nil
		return output.String(), ok
	}
}

func TestInClusterConfig(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	run := asPod(t, env, env.User("deployer", `[{apiGroups: [""], resources: [configmaps, secrets], verbs: ["*"]}]`))
	deploy := env.DeployArgs(e2e.ConfigMap("settings", "{}"))

	// The pod may act as nobody else, and must not quietly act as itself.
	for _, flag := range []string{"--as=someone", "--as-group=readers", "--context=other"} {
		if output, ok := run(append(deploy, flag)...); ok {
			t.Errorf("%s was ignored:\n%s", flag, output)
		}
	}
	env.WantAbsent("configmap/app")

	if output, ok := run(deploy...); !ok {
		t.Fatal(output)
	}
	env.WantPresent("configmap/settings", "configmap/app")

	env.Proxy.Inject(func(proxy.Request) (none proxy.Fault) {
		time.Sleep(200 * time.Millisecond)
		return none
	})
	if output, ok := run("list", "--request-timeout=50ms"); ok || !strings.Contains(output, "no reply within 50ms") {
		t.Errorf("--request-timeout was ignored:\n%s", output)
	}
}

// Package localcluster runs a real Kubernetes control plane on loopback, with no
// containers: etcd, kube-apiserver, kube-controller-manager and a stand-in
// kubelet. It dials nothing off the machine and never reads or writes the
// user's kubeconfig.
package localcluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"davit.dev/davit/internal/dev/localcluster/kubelet"
	"davit.dev/davit/internal/dev/tools"
)

// startTimeout is generous because a loaded machine is slow, not broken.
const startTimeout = 5 * time.Minute

// Options adjusts a control plane. The zero value is ready to use.
type Options struct {
	// Webhooks turns admission webhooks on. They are off by default because
	// the server would dial whatever a manifest names.
	Webhooks bool
}

// A Cluster is a running control plane.
type Cluster struct {
	// Config connects as an administrator, with no client-side rate limit.
	Config *rest.Config
	// Kubeconfig is the path of a file that connects as Config does.
	Kubeconfig string
	// Dir holds the data, the keys and one log per program, until Stop.
	Dir string

	bin    string
	stops  []func() // one for each program, in the order of their start
	exited chan error
}

// Start returns an empty control plane that is ready for work. ctx bounds the
// start only; the caller must call Stop.
func Start(ctx context.Context, opts Options) (*Cluster, error) {
	bin, err := tools.ControlPlane.Find(ctx, os.Stderr)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for attempt := 1; ; attempt++ {
		dir, err := os.MkdirTemp("", "davit-cluster-")
		if err != nil {
			return nil, err
		}
		c := &Cluster{Dir: dir, bin: bin, exited: make(chan error, 3)}
		if err = c.start(ctx, opts); err == nil {
			return c, nil
		}
		c.Stop()
		// Another process can take a port between our choosing and its use.
		if !errors.Is(err, errPortTaken) || attempt == 3 {
			return nil, fmt.Errorf("start the local cluster: %w", err)
		}
	}
}

// Exited delivers an error, with the end of its log, if one of the programs ends.
func (c *Cluster) Exited() <-chan error { return c.exited }

// Stop ends the programs and removes Dir.
func (c *Cluster) Stop() {
	for _, stop := range slices.Backward(c.stops) {
		stop()
	}
	_ = os.RemoveAll(c.Dir)
}

func (c *Cluster) start(ctx context.Context, opts Options) error {
	ports, err := freePorts(3)
	if err != nil {
		return err
	}
	etcdURL, peerURL, apiPort := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1], ports[2]

	keys, err := writeCredentials(c.Dir)
	if err != nil {
		return err
	}
	c.Config = &rest.Config{
		Host:            "https://127.0.0.1:" + apiPort,
		BearerToken:     keys.adminToken,
		TLSClientConfig: rest.TLSClientConfig{CAData: keys.certPEM},
		QPS:             -1,
	}
	c.Kubeconfig = filepath.Join(c.Dir, "kubeconfig")
	if err := WriteKubeconfig(c.Kubeconfig, c.Config, metav1.NamespaceDefault); err != nil {
		return err
	}
	core, err := coreclient.NewForConfig(c.Config)
	if err != nil {
		return err
	}

	if err := c.run("etcd", etcdFlags(c.Dir, etcdURL, peerURL)); err != nil {
		return err
	}
	if err := c.run("kube-apiserver", apiServerFlags(keys, etcdURL, apiPort, opts)); err != nil {
		return err
	}
	err = c.await(ctx, "kube-apiserver", func() error {
		return core.RESTClient().Get().AbsPath("/readyz").Timeout(10 * time.Second).Do(ctx).Error()
	})
	if err != nil {
		return err
	}
	if err := c.run("kube-controller-manager", controllerManagerFlags(keys, c.Dir, c.Kubeconfig)); err != nil {
		return err
	}
	stopKubelet, err := kubelet.Start(ctx, c.Config, keys.serving)
	if err != nil {
		return err
	}
	c.stops = append(c.stops, stopKubelet)
	return c.await(ctx, "kube-controller-manager", func() error {
		_, err := core.ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

// await polls until ready succeeds, and gives up at once if a program ends.
func (c *Cluster) await(ctx context.Context, name string, ready func() error) error {
	for {
		err := ready()
		if err == nil {
			return nil
		}
		select {
		case exit := <-c.exited:
			return exit
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w (last answer: %w)\n%s", name, ctx.Err(), err, c.logTail(name))
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func freePorts(n int) ([]string, error) {
	var ports []string
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		// Held until all are chosen, so that they differ.
		defer listener.Close()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}

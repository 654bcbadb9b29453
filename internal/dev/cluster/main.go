// Command cluster runs a local Kubernetes control plane until it is interrupted.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"davit.dev/davit/internal/dev/localcluster"
)

func main() {
	webhooks := flag.Bool("webhooks", false, "turn admission webhooks on; the server then dials the URLs that they name")
	flag.Parse()
	if err := run(localcluster.Options{Webhooks: *webhooks}); err != nil {
		fmt.Fprintln(os.Stderr, "cluster:", err)
		os.Exit(1)
	}
}

func run(opts localcluster.Options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	cluster, err := localcluster.Start(ctx, opts)
	if err != nil {
		return err
	}
	defer cluster.Stop()
	fmt.Printf(`A control plane is running at %s. Its pods only pretend to run.
In another terminal:

  export KUBECONFIG=%s

Ctrl-C stops it and removes its data.
`, cluster.Config.Host, cluster.Kubeconfig)

	select {
	case <-ctx.Done():
		return nil
	case err := <-cluster.Exited():
		return err
	}
}

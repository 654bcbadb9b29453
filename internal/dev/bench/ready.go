package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A load balancer is ready once it has an address, and nothing in the local
// cluster gives it one, so the benchmark chooses the moment.
const gatedApp = `apiVersion: v1
kind: Service
metadata:
  name: %[1]s
  annotations: {kapp.k14s.io/change-group: gate}
spec: {type: LoadBalancer, ports: [{port: 80}]}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: %[1]s
  annotations: {kapp.k14s.io/change-rule: upsert after upserting gate}
`

func (b *bench) readyLatency(ctx context.Context) error {
	return b.withRig(ctx, 0, func(r *rig) error {
		run := 0
		s, err := repeat(b.runs, func() (sample, error) {
			run++
			latency, err := r.openGate(ctx, fmt.Sprint("gate-", run))
			return sample{Wall: latency}, err
		})
		if err == nil {
			b.judge("An object becomes ready", "What waited for it starts within 100 ms", seconds(s.Wall), s.Wall <= 100*time.Millisecond)
		}
		return err
	})
}

// openGate returns the time from sending the status that makes the gate ready
// to the arrival of the write that waited for it.
func (r *rig) openGate(ctx context.Context, name string) (time.Duration, error) {
	var opened time.Time
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		_, err := r.deploy(ctx, name, fmt.Sprintf(gatedApp, name), "--wait=true")
		return err
	})
	group.Go(func() error {
		services := r.core.Services(namespace)
		for {
			_, err := services.Get(ctx, name, metav1.GetOptions{})
			// Sleeping after the Service is seen lets davit reach its wait.
			time.Sleep(700 * time.Millisecond)
			if !apierrors.IsNotFound(err) {
				break
			}
		}
		opened = time.Now()
		const address = `{"status": {"loadBalancer": {"ingress": [{"hostname": "gate.example.test"}]}}}`
		_, err := services.Patch(ctx, name, types.MergePatchType, []byte(address), metav1.PatchOptions{}, "status")
		return err
	})
	if err := group.Wait(); err != nil {
		return 0, err
	}
	for _, write := range r.proxy.Requests().Writes().For("serviceaccounts") {
		if write.Time.After(opened) {
			return write.Time.Sub(opened), nil
		}
	}
	return 0, errors.New("davit did not wait for the gate")
}

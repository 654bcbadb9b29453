package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"
)

const floorConcurrency = 64

// A call is one request of the bare client.
type call struct {
	method, path string
	body         []byte
}

func creates(objects []object) ([]call, error) {
	calls := make([]call, len(objects))
	for i, o := range objects {
		body, err := yaml.YAMLToJSON([]byte(o.yaml))
		if err != nil {
			return nil, err
		}
		calls[i] = call{http.MethodPost, o.collection, body}
	}
	return calls, nil
}

func lists(objects []object) []call {
	var calls []call
	for _, o := range objects {
		if !slices.ContainsFunc(calls, func(c call) bool { return c.path == o.collection }) {
			calls = append(calls, call{method: http.MethodGet, path: o.collection})
		}
	}
	return calls
}

// floor is the least that any tool must do: one create per object, or else one
// list per kind. It runs inside the benchmark, so it has no CPU or memory figure.
func floor(ctx context.Context, r *rig, w work, objects []object) (sample, error) {
	calls := lists(objects)
	if w == create {
		var err error
		if calls, err = creates(objects); err != nil {
			return sample{}, err
		}
	}
	return r.count(ctx, func() (sample, error) {
		start := time.Now()
		err := send(ctx, r.proxy.Config(r.cluster.Config.BearerToken), calls)
		return sample{Wall: time.Since(start)}, err
	})
}

func send(ctx context.Context, config *rest.Config, calls []call) error {
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(floorConcurrency)
	for _, c := range calls {
		group.Go(func() error {
			request, err := http.NewRequestWithContext(ctx, c.method, config.Host+c.path, bytes.NewReader(c.body))
			if err != nil {
				return err
			}
			request.Header.Set("Content-Type", "application/json")
			response, err := client.Do(request)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			reply, err := io.ReadAll(response.Body)
			if err == nil && response.StatusCode >= http.StatusMultipleChoices {
				err = fmt.Errorf("%s %s: %s", c.method, c.path, reply)
			}
			return err
		})
	}
	return group.Wait()
}

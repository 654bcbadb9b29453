package e2e

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A collection is a resource, as "deployments.apps", in a namespace. The
// namespace is empty for NS and for a cluster-scoped resource.
type collection struct{ resource, namespace string }

// cleanUp deletes what the test created, so that it does not slow the lists of
// later tests. Leftovers do no other harm, so errors are ignored.
//
// Namespaces stay: the controller needs about a hundred requests to remove one,
// and the tests that wait for a namespace to go would queue behind ours.
func (e *Env) cleanUp() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	created := map[collection]bool{}
	for _, c := range e.applied {
		created[c] = true
	}
	for _, r := range e.Proxy.Requests().Writes() {
		if r.Verb == "create" {
			created[collection{r.Resource + "." + r.Group, r.Namespace}] = true
		}
	}

	options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	for c := range created {
		k, served := e.lookUp(c.resource)
		if !served || k.name == "Namespace" {
			continue
		}
		client := e.clientFor(k, c.namespace)
		if k.namespaced && (c.namespace == "" || strings.Contains(c.namespace, e.NS)) {
			_ = client.DeleteCollection(ctx, options, metav1.ListOptions{})
			continue
		}
		list, err := client.List(ctx, metav1.ListOptions{})
		if err != nil {
			continue
		}
		for _, item := range list.Items {
			if strings.Contains(item.GetName(), e.NS) {
				_ = client.Delete(ctx, item.GetName(), options)
			}
		}
	}
}

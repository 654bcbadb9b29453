package e2e

import (
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
)

// A kind is one served resource, in its preferred version.
type kind struct {
	schema.GroupVersionResource
	name       string
	aliases    []string
	namespaced bool
	listable   bool
}

// builtinKinds maps a lookUp name to its kind. Custom kinds come and go, so they
// are never kept.
var builtinKinds sync.Map

// lookUp finds a kind by the names kubectl takes: "Deployment", "deploy",
// "deployments.apps". Of two custom kinds with one name it takes the test's own.
func (e *Env) lookUp(name string) (kind, bool) {
	name = strings.ToLower(e.Expand(name))
	if known, ok := builtinKinds.Load(name); ok {
		return known.(kind), true
	}
	alias, group, qualified := strings.Cut(name, ".")
	matches := slices.DeleteFunc(e.kinds(), func(k kind) bool {
		return !slices.Contains(k.aliases, alias) || qualified && k.Group != group
	})
	if len(matches) == 0 {
		return kind{}, false
	}
	if own := slices.IndexFunc(matches, func(k kind) bool { return strings.Contains(k.Group, e.NS) }); own >= 0 {
		return matches[own], true
	}
	first := matches[0]
	if !strings.Contains(first.Group, ".") || strings.HasSuffix(first.Group, ".k8s.io") {
		builtinKinds.Store(name, first)
	}
	return first, true
}

func (e *Env) kinds() []kind {
	client, err := discovery.NewDiscoveryClientForConfig(e.Config)
	must(e.t, err)
	lists, err := client.ServerPreferredResources()
	if !discovery.IsGroupDiscoveryFailedError(err) {
		must(e.t, err)
	}
	var kinds []kind
	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		must(e.t, err)
		for _, r := range list.APIResources {
			kinds = append(kinds, kind{
				GroupVersionResource: version.WithResource(r.Name),
				name:                 r.Kind,
				aliases:              append([]string{strings.ToLower(r.Kind), r.Name}, r.ShortNames...),
				namespaced:           r.Namespaced,
				listable:             slices.Contains(r.Verbs, "list"),
			})
		}
	}
	return kinds
}

func (e *Env) mustLookUp(name string) kind {
	e.t.Helper()
	k, found := e.lookUp(name)
	if !found {
		e.t.Fatalf("the cluster serves no kind %q", name)
	}
	return k
}

func (e *Env) clientFor(k kind, namespace string) dynamic.ResourceInterface {
	if !k.namespaced {
		return e.Client.Resource(k.GroupVersionResource)
	}
	if namespace == "" {
		namespace = e.NS
	}
	return e.Client.Resource(k.GroupVersionResource).Namespace(namespace)
}

// splitRef takes "KIND/NAME" or "NAMESPACE/KIND/NAME" apart.
func (e *Env) splitRef(ref string) (namespace, kind, name string) {
	e.t.Helper()
	switch parts := strings.Split(e.Expand(ref), "/"); len(parts) {
	case 2:
		return "", parts[0], parts[1]
	case 3:
		return parts[0], parts[1], parts[2]
	}
	e.t.Fatalf("%q is neither KIND/NAME nor NAMESPACE/KIND/NAME", ref)
	return "", "", ""
}

func (e *Env) resolve(ref string) (dynamic.ResourceInterface, string) {
	e.t.Helper()
	namespace, kind, name := e.splitRef(ref)
	return e.clientFor(e.mustLookUp(kind), namespace), name
}

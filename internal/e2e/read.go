package e2e

import (
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/jsonpath"
)

// Find returns the object that ref names, or nil. A ref is "KIND/NAME" or
// "NAMESPACE/KIND/NAME", where KIND is any name that kubectl takes.
func (e *Env) Find(ref string) *unstructured.Unstructured {
	e.t.Helper()
	namespace, kindName, name := e.splitRef(ref)
	k, served := e.lookUp(kindName)
	if !served {
		e.t.Logf("the cluster serves no kind %q", kindName)
		return nil
	}
	object, err := e.clientFor(k, namespace).Get(e.t.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	must(e.t, err)
	return object
}

// Get returns an object that must exist.
func (e *Env) Get(ref string) *unstructured.Unstructured {
	e.t.Helper()
	object := e.Find(ref)
	if object == nil {
		e.t.Fatalf("%s does not exist", ref)
	}
	return object
}

// Exists reports whether the object exists.
func (e *Env) Exists(ref string) bool {
	e.t.Helper()
	return e.Find(ref) != nil
}

// Field returns what "kubectl get -o jsonpath" would print for a path such as
// ".spec.replicas", which is "" for a missing field.
func (e *Env) Field(ref, path string) string {
	e.t.Helper()
	if !strings.Contains(path, "{") {
		path = "{" + path + "}"
	}
	query := jsonpath.New(ref).AllowMissingKeys(true)
	must(e.t, query.Parse(path))
	var text strings.Builder
	must(e.t, query.Execute(&text, e.Get(ref).Object))
	return text.String()
}

// List returns the objects of a kind in NS, or in the cluster if the kind has no
// namespace, that match all the label selectors.
func (e *Env) List(kind string, selectors ...string) []unstructured.Unstructured {
	e.t.Helper()
	list, err := e.clientFor(e.mustLookUp(kind), "").List(e.t.Context(), metav1.ListOptions{LabelSelector: strings.Join(selectors, ",")})
	must(e.t, err)
	return list.Items
}

// Names returns the sorted names of what List returns.
func (e *Env) Names(kind string, selectors ...string) []string {
	e.t.Helper()
	var names []string
	for _, object := range e.List(kind, selectors...) {
		names = append(names, object.GetName())
	}
	slices.Sort(names)
	return names
}

// Contents returns "Kind/name", sorted, for every object in NS that matches the
// label selectors. It leaves out events and what Kubernetes puts in every namespace.
func (e *Env) Contents(selectors ...string) []string {
	e.t.Helper()
	var refs []string
	for _, k := range e.kinds() {
		if !k.namespaced || !k.listable || k.name == "Event" {
			continue
		}
		list, err := e.clientFor(k, "").List(e.t.Context(), metav1.ListOptions{LabelSelector: strings.Join(selectors, ",")})
		// Another test's CRD may have gone since discovery.
		if apierrors.IsNotFound(err) {
			continue
		}
		must(e.t, err)
		for _, object := range list.Items {
			if ref := k.name + "/" + object.GetName(); ref != "ServiceAccount/default" && ref != "ConfigMap/kube-root-ca.crt" {
				refs = append(refs, ref)
			}
		}
	}
	slices.Sort(refs)
	return refs
}

// Want fails the test unless Field returns want.
func (e *Env) Want(ref, path, want string) {
	e.t.Helper()
	if got := e.Field(ref, path); got != e.Expand(want) {
		e.t.Errorf("%s %s = %q, want %q", ref, path, got, e.Expand(want))
	}
}

// Await waits until the object exists and Field returns want.
func (e *Env) Await(ref, path, want string) {
	e.t.Helper()
	e.Eventually(ref+" "+path+" is "+want, func() bool { return e.Exists(ref) && e.Field(ref, path) == e.Expand(want) })
}

// WantPresent fails the test unless every object exists and is not being deleted.
func (e *Env) WantPresent(refs ...string) {
	e.t.Helper()
	for _, ref := range refs {
		if object := e.Find(ref); object == nil || object.GetDeletionTimestamp() != nil {
			e.t.Errorf("%s does not exist, or is being deleted", ref)
		}
	}
}

// WantAbsent fails the test if one of the objects exists.
func (e *Env) WantAbsent(refs ...string) {
	e.t.Helper()
	for _, ref := range refs {
		if e.Exists(ref) {
			e.t.Errorf("%s exists", ref)
		}
	}
}

// WantEmpty fails the test if NS holds anything, an app record included.
func (e *Env) WantEmpty() {
	e.t.Helper()
	if left := e.Contents(); len(left) > 0 {
		e.t.Errorf("the namespace holds %v, want nothing", left)
	}
}

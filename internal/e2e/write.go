package e2e

import (
	"errors"
	"io"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// Manager is the field manager of the writes that an Env makes, which so count as hand edits.
const Manager = "kubectl-patch"

// Apply creates the objects of a YAML or JSON stream, or merges them into those
// that exist. It waits until a CRD among them is served.
func (e *Env) Apply(manifests string) {
	e.t.Helper()
	decoder := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(e.Expand(manifests)))
	for {
		var document runtime.RawExtension
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return
		}
		must(e.t, err)
		if document.Raw == nil {
			continue
		}
		object := &unstructured.Unstructured{}
		must(e.t, object.UnmarshalJSON(document.Raw))
		e.apply(object, document.Raw)
	}
}

func (e *Env) apply(object *unstructured.Unstructured, asJSON []byte) {
	e.t.Helper()
	gvk := object.GroupVersionKind()
	k := e.mustLookUp(gvk.Kind + "." + gvk.Group)
	k.Version = gvk.Version
	e.mu.Lock()
	e.applied = append(e.applied, collection{k.Resource + "." + k.Group, object.GetNamespace()})
	e.mu.Unlock()
	client := e.clientFor(k, object.GetNamespace())
	_, err := client.Create(e.t.Context(), object, metav1.CreateOptions{FieldManager: Manager})
	if apierrors.IsAlreadyExists(err) {
		_, err = client.Patch(e.t.Context(), object.GetName(), types.MergePatchType, asJSON, metav1.PatchOptions{FieldManager: Manager})
	}
	must(e.t, err)
	if gvk.Kind == "CustomResourceDefinition" {
		e.Eventually(object.GetName()+" is served", func() bool {
			_, served := e.lookUp(object.GetName())
			return served
		})
	}
}

// Patch sends a merge patch, written in YAML or JSON, to the object or to a
// subresource such as "status" or "scale".
func (e *Env) Patch(ref, patch string, subresource ...string) {
	e.t.Helper()
	e.PatchAs(Manager, ref, patch, subresource...)
}

// PatchAs is Patch under the name of a field manager.
func (e *Env) PatchAs(manager, ref, patch string, subresource ...string) {
	e.t.Helper()
	asJSON, err := yaml.YAMLToJSON([]byte(e.Expand(patch)))
	must(e.t, err)
	client, name := e.resolve(ref)
	_, err = client.Patch(e.t.Context(), name, types.MergePatchType, asJSON, metav1.PatchOptions{FieldManager: manager}, subresource...)
	must(e.t, err)
}

// Remove asks for an object's deletion, and does not wait for it.
func (e *Env) Remove(ref string) {
	e.t.Helper()
	client, name := e.resolve(ref)
	must(e.t, client.Delete(e.t.Context(), name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

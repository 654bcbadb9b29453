package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/pipeline"
)

// The annotations and labels of kapp's that the engine itself acts on.
const (
	existsAnnotation           = "kapp.k14s.io/exists"
	noopAnnotation             = "kapp.k14s.io/noop"
	versionedAnnotation        = "kapp.k14s.io/versioned"
	keepOriginalAnnotation     = "kapp.k14s.io/versioned-keep-original"
	deleteStrategyAnnotation   = "kapp.k14s.io/delete-strategy"
	ownedForDeletionAnnotation = "kapp.k14s.io/owned-for-deletion"
	orphanedLabel              = "kapp.k14s.io/orphaned"
)

var namespacePath = pipeline.Path{"metadata", "namespace"}

// keepsItsName reports whether a manifest is deployed under the name it has.
func keepsItsName(manifest *pipeline.Object) bool {
	return !manifest.HasAnnotation(versionedAnnotation) || manifest.HasAnnotation(keepOriginalAnnotation)
}

func sourcePrefix(manifest *pipeline.Object) string {
	if manifest.Source().File == "" {
		return ""
	}
	return manifest.Source().String() + ": "
}

// resolve checks each manifest's kind, gives it its final namespace, and drops exact duplicates.
func (v *view) resolve(ctx context.Context, manifests []*pipeline.Object, d *Deploy) ([]*pipeline.Object, error) {
	scopes, err := v.scopes(ctx, manifests, d.IgnoreFailingAPIs)
	if err != nil {
		return nil, err
	}
	var problems []error
	resolved := make([]*pipeline.Object, 0, len(manifests))
	for _, manifest := range manifests {
		namespaced, known := scopes[gvkOf(manifest)]
		placed, err := manifest.Without(namespacePath), error(nil)
		switch {
		case !known:
			err = v.unknownKind(gvkOf(manifest))
		case !isPathSegment(manifest.ID().Name):
			err = errors.New("metadata.name may not be empty, '.' or '..', or hold '/' or '%'")
		case namespaced:
			placed, err = d.place(manifest)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s%s: %w", sourcePrefix(manifest), manifest.ID(), err))
			continue
		}
		resolved = append(resolved, placed)
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	return deduplicate(resolved)
}

// scopes tells for each kind that can be deployed whether it is namespaced. A CRD among the manifests has the last word.
func (v *view) scopes(ctx context.Context, manifests []*pipeline.Object, ignoreFailing bool) (map[schema.GroupVersionKind]bool, error) {
	scopes := definedKinds(manifests)
	undefined := map[schema.GroupVersionKind]bool{}
	var versions []schema.GroupVersion
	for _, manifest := range manifests {
		gvk := gvkOf(manifest)
		if _, defined := scopes[gvk]; !defined && !undefined[gvk] {
			undefined[gvk] = true
			versions = append(versions, gvk.GroupVersion())
		}
	}
	if !ignoreFailing {
		if err := v.kinds.require(ctx, versions); err != nil {
			return nil, err
		}
	}
	seen := v.kinds.catalog()
	for gvk := range undefined {
		if _, served := seen.Exact(gvk); !served {
			// Discovery trails a new CRD by a moment.
			if err := v.kinds.refresh(ctx, seen); err != nil {
				return nil, err
			}
		}
		if resource, served := v.kinds.catalog().Exact(gvk); served {
			scopes[gvk] = resource.Namespaced
		}
	}
	return scopes, nil
}

// definedKinds returns the kinds that the CRDs among the manifests define, and whether each is namespaced.
func definedKinds(manifests []*pipeline.Object) map[schema.GroupVersionKind]bool {
	scopes := map[schema.GroupVersionKind]bool{}
	for _, crd := range manifests {
		if !isCRD(crd.ID()) {
			continue
		}
		kind := kindDefinedBy(crd)
		namespaced := crd.Text("spec", "scope") != "Cluster"
		for i := range crd.List("spec", "versions") {
			if served, _ := crd.Get("spec", "versions", i, "served"); served != false {
				scopes[kind.WithVersion(crd.Text("spec", "versions", i, "name"))] = namespaced
			}
		}
		if version := crd.Text("spec", "version"); version != "" { // v1beta1
			scopes[kind.WithVersion(version)] = namespaced
		}
	}
	return scopes
}

func kindDefinedBy(crd *pipeline.Object) schema.GroupKind {
	return schema.GroupKind{Group: crd.Text("spec", "group"), Kind: crd.Text("spec", "names", "kind")}
}

func (v *view) unknownKind(gvk schema.GroupVersionKind) error {
	_, err := v.kinds.known(gvk)
	catalog := v.kinds.catalog()
	if catalog.Failed[gvk.GroupVersion()] != nil {
		return err
	}
	var near []string
	for _, preferred := range catalog.Preferred() {
		if strings.EqualFold(preferred.Kind, gvk.Kind) || strings.EqualFold(preferred.Plural, gvk.Kind) {
			near = append(near, preferred.Kind+" in "+preferred.APIVersion())
		}
	}
	if len(near) > 0 {
		return fmt.Errorf("%w; it has %s", err, strings.Join(near, " and "))
	}
	return fmt.Errorf("%w; check kind and apiVersion, or add its CustomResourceDefinition to the files", err)
}

// place puts a namespaced manifest into its final namespace.
func (d *Deploy) place(manifest *pipeline.Object) (*pipeline.Object, error) {
	namespace := manifest.ID().Namespace
	if namespace == "" {
		namespace = d.Namespace
	}
	if d.IntoNamespace != "" {
		namespace = d.IntoNamespace
	}
	if len(d.MapNamespaces) > 0 {
		mapped, ok := d.MapNamespaces[namespace]
		if !ok {
			return nil, fmt.Errorf("Expected to find mapped namespace for '%s': add --map-ns %s=NAMESPACE", namespace, namespace)
		}
		namespace = mapped
	}
	if namespace != d.Namespace {
		if err := checkNamespace(namespace); err != nil {
			return nil, err
		}
	}
	return manifest.With(namespacePath, namespace), nil
}

func deduplicate(manifests []*pipeline.Object) ([]*pipeline.Object, error) {
	var clashes []string
	first := make(map[pipeline.ID]*pipeline.Object, len(manifests))
	manifests = slices.DeleteFunc(manifests, func(manifest *pipeline.Object) bool {
		earlier := first[manifest.ID()]
		if earlier == nil {
			first[manifest.ID()] = manifest
		} else if !pipeline.Equal(earlier.Tree(), manifest.Tree()) {
			clash := fmt.Sprintf("- Found resource '%s' multiple times with different content", manifest)
			if earlier.Source().File != "" && manifest.Source().File != "" {
				clash += fmt.Sprintf(" (%s and %s)", earlier.Source(), manifest.Source())
			}
			clashes = append(clashes, clash)
		}
		return earlier != nil
	})
	if len(clashes) > 0 {
		return nil, errors.New("Uniqueness errors:\n" + strings.Join(clashes, "\n"))
	}
	return manifests, nil
}

package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const acceptAggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList," +
	"application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json"

// Resource is one kind at one served version.
type Resource struct {
	schema.GroupVersionKind
	Plural     string
	Namespaced bool
	Listable   bool
	Deletable  bool
	// SeparateStatus is set if the kind has a status subresource.
	SeparateStatus bool
}

// Core returns a namespaced resource of the core group, which needs no discovery.
func Core(kind, plural string) Resource {
	return Resource{GroupVersionKind: schema.GroupVersionKind{Version: "v1", Kind: kind}, Plural: plural, Namespaced: true, Listable: true, Deletable: true}
}

// APIVersion returns the resource's group and version as manifests write them.
func (r Resource) APIVersion() string { return r.GroupVersion().String() }

func (r Resource) path(namespace, name string) string {
	path := versionPath(r.GroupVersion())
	if r.Namespaced && namespace != "" {
		path += "/namespaces/" + url.PathEscape(namespace)
	}
	path += "/" + url.PathEscape(r.Plural)
	if name != "" {
		path += "/" + url.PathEscape(name)
	}
	return path
}

func versionPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "/api/" + url.PathEscape(gv.Version)
	}
	return "/apis/" + url.PathEscape(gv.Group) + "/" + url.PathEscape(gv.Version)
}

// Catalog is what a server serves. It does not change once made.
type Catalog struct {
	// Failed holds the group versions that are registered but did not answer.
	Failed map[schema.GroupVersion]error

	kinds    []schema.GroupKind
	versions map[schema.GroupKind][]Resource // most preferred first
}

// Exact finds a kind at one version.
func (c *Catalog) Exact(gvk schema.GroupVersionKind) (Resource, bool) {
	for _, r := range c.versions[gvk.GroupKind()] {
		if r.Version == gvk.Version {
			return r, true
		}
	}
	return Resource{}, false
}

// Versions lists the versions at which a kind is served, most preferred first.
func (c *Catalog) Versions(gk schema.GroupKind) []Resource { return c.versions[gk] }

// Preferred lists every kind once, in the server's order.
func (c *Catalog) Preferred() []Resource {
	all := make([]Resource, len(c.kinds))
	for i, gk := range c.kinds {
		all[i] = c.versions[gk][0]
	}
	return all
}

// servedVersion is the answer for one group version.
type servedVersion struct {
	schema.GroupVersion
	resources []Resource
	err       error
}

// Discover asks what the server serves: two requests, or one more per group
// version where aggregated discovery is missing. A group that fails is recorded, not fatal.
func (c *Client) Discover(ctx context.Context) (*Catalog, error) {
	roots := []string{"/api", "/apis"}
	answers := make([][]servedVersion, len(roots))
	group, ctx := errgroup.WithContext(ctx)
	for i, root := range roots {
		group.Go(func() (err error) {
			answers[i], err = c.discoverRoot(ctx, root)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	catalog := &Catalog{Failed: map[schema.GroupVersion]error{}, versions: map[schema.GroupKind][]Resource{}}
	for _, served := range slices.Concat(answers...) {
		if served.err != nil {
			catalog.Failed[served.GroupVersion] = served.err
			continue
		}
		for _, r := range served.resources {
			gk := r.GroupKind()
			if catalog.versions[gk] == nil {
				catalog.kinds = append(catalog.kinds, gk)
			}
			catalog.versions[gk] = append(catalog.versions[gk], r)
		}
	}
	return catalog, nil
}

// discoveryDocument holds whichever of the three documents a root answers with.
type discoveryDocument struct {
	Kind     string
	Versions []string          // APIVersions
	Groups   []metav1.APIGroup // APIGroupList
	Items    []struct {        // APIGroupDiscoveryList
		Metadata struct{ Name string }
		Versions []struct {
			Version, Freshness string
			Resources          []struct {
				Resource, Scope string
				ResponseKind    struct{ Kind string }
				Verbs           []string
				Subresources    []struct{ Subresource string }
			}
		}
	}
}

func (c *Client) discoverRoot(ctx context.Context, root string) ([]servedVersion, error) {
	rep, err := c.do(ctx, &request{method: http.MethodGet, path: root, accept: acceptAggregated})
	if err != nil {
		return nil, err
	}
	var doc discoveryDocument
	if err := json.Unmarshal(rep.body, &doc); err != nil {
		return nil, fmt.Errorf("%s does not answer like a Kubernetes API server: %w", c.Server(), err)
	}
	if doc.Kind == "APIVersions" || doc.Kind == "APIGroupList" {
		return c.discoverEachVersion(ctx, &doc)
	}
	if doc.Kind != "APIGroupDiscoveryList" {
		// Taking this for a server without kinds would make every object look absent.
		return nil, fmt.Errorf("%s does not answer like a Kubernetes API server: %s is no discovery document", c.Server(), root)
	}
	var all []servedVersion
	for _, group := range doc.Items {
		for _, version := range group.Versions {
			served := servedVersion{GroupVersion: schema.GroupVersion{Group: group.Metadata.Name, Version: version.Version}}
			if version.Freshness == "Stale" {
				served.err = errors.New("the server is currently unable to handle the request") // as the group itself would answer
			}
			for _, r := range version.Resources {
				served.add(r.ResponseKind.Kind, r.Resource, r.Scope == "Namespaced", r.Verbs)
				for _, sub := range r.Subresources {
					served.add("", r.Resource+"/"+sub.Subresource, false, nil)
				}
			}
			all = append(all, served)
		}
	}
	return all, nil
}

// add takes a resource or, after it, one of its subresources.
func (s *servedVersion) add(kind, plural string, namespaced bool, verbs []string) {
	if parent, isStatus := strings.CutSuffix(plural, "/status"); isStatus {
		if i := slices.IndexFunc(s.resources, func(r Resource) bool { return r.Plural == parent }); i >= 0 {
			s.resources[i].SeparateStatus = true
		}
	} else if kind != "" && !strings.Contains(plural, "/") {
		s.resources = append(s.resources, Resource{
			GroupVersionKind: s.WithKind(kind), Plural: plural, Namespaced: namespaced,
			Listable: slices.Contains(verbs, "list"), Deletable: slices.Contains(verbs, "delete"),
		})
	}
}

func (c *Client) discoverEachVersion(ctx context.Context, doc *discoveryDocument) ([]servedVersion, error) {
	var all []servedVersion
	for _, version := range doc.Versions {
		all = append(all, servedVersion{GroupVersion: schema.GroupVersion{Version: version}})
	}
	for _, group := range doc.Groups {
		first := len(all)
		for _, version := range group.Versions {
			all = append(all, servedVersion{GroupVersion: schema.GroupVersion{Group: group.Name, Version: version.Version}})
			if last := len(all) - 1; version.Version == group.PreferredVersion.Version {
				all[first], all[last] = all[last], all[first]
			}
		}
	}
	var group errgroup.Group
	group.SetLimit(32)
	for i := range all {
		group.Go(func() error {
			served := &all[i]
			// A dead aggregated API answers 503 for ever, so give up sooner than usual.
			rep, err := c.do(ctx, &request{method: http.MethodGet, path: versionPath(served.GroupVersion), attempts: 6})
			var list metav1.APIResourceList
			if err == nil {
				err = json.Unmarshal(rep.body, &list)
			}
			served.err = err
			for _, r := range list.APIResources {
				served.add(r.Kind, r.Name, r.Namespaced, r.Verbs)
			}
			return context.Cause(ctx)
		})
	}
	return all, group.Wait()
}

// Version returns the server's Kubernetes version.
func (c *Client) Version(ctx context.Context) (string, error) {
	rep, err := c.do(ctx, &request{method: http.MethodGet, path: "/version"})
	var info struct{ GitVersion string }
	if err == nil {
		err = json.Unmarshal(rep.body, &info)
	}
	if err != nil {
		return "", fmt.Errorf("read the server's version: %w", err)
	}
	return info.GitVersion, nil
}

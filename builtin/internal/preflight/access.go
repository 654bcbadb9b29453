package preflight

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"davit.dev/davit/pipeline"
)

// access is one thing that a user may be allowed: a verb on a resource, or on a
// URL. An empty namespace or name means all of them.
type access struct {
	verb, group, resource, namespace, name, url string
}

func (a access) String() string {
	if a.url != "" {
		return fmt.Sprintf("%q %s", a.verb, a.url)
	}
	text := fmt.Sprintf("%q %s", a.verb, strings.TrimSuffix(a.resource+"."+a.group, "."))
	if a.name != "" {
		text += " named " + a.name
	}
	if a.namespace != "" {
		text += " in namespace " + a.namespace
	}
	return text
}

// authorizer asks the server what the user may do, each question once.
type authorizer struct {
	cluster pipeline.Cluster
	byRules bool
	answers sync.Map // access -> func() (bool, error)
	rules   sync.Map // namespace -> func() (*pipeline.Object, error)
}

func once[T any](cache *sync.Map, key any, ask func() (T, error)) (T, error) {
	stored, _ := cache.LoadOrStore(key, sync.OnceValues(ask))
	return stored.(func() (T, error))()
}

func (z *authorizer) allows(ctx context.Context, a access) (bool, error) {
	// A rules review cannot tell rights in a namespace from rights in the cluster.
	if z.byRules && a.namespace != "" {
		reply, err := once(&z.rules, a.namespace, func() (*pipeline.Object, error) {
			return z.review(ctx, "SelfSubjectRulesReview", map[string]any{"namespace": a.namespace})
		})
		if err != nil {
			return false, err
		}
		covered := slices.ContainsFunc(reply.List("status", "resourceRules"), a.coveredBy)
		if incomplete, _ := reply.Get("status", "incomplete"); covered || incomplete != true {
			return covered, nil
		}
	}
	// One answer for the whole kind usually spares a question for each name.
	if a.name != "" {
		every := a
		every.name = ""
		if allowed, err := z.ask(ctx, every); allowed || err != nil {
			return allowed, err
		}
	}
	return z.ask(ctx, a)
}

func (z *authorizer) ask(ctx context.Context, a access) (bool, error) {
	return once(&z.answers, a, func() (bool, error) {
		resource, subresource, _ := strings.Cut(a.resource, "/")
		spec := map[string]any{"resourceAttributes": map[string]any{
			"verb": a.verb, "group": a.group, "resource": resource, "subresource": subresource, "namespace": a.namespace, "name": a.name,
		}}
		if a.url != "" {
			spec = map[string]any{"nonResourceAttributes": map[string]any{"verb": a.verb, "path": a.url}}
		}
		reply, err := z.review(ctx, "SelfSubjectAccessReview", spec)
		allowed, _ := reply.Get("status", "allowed")
		return allowed == true, err
	})
}

func (z *authorizer) review(ctx context.Context, kind string, spec map[string]any) (*pipeline.Object, error) {
	request := pipeline.NewObject(map[string]any{"apiVersion": "authorization.k8s.io/v1", "kind": kind, "spec": spec}, pipeline.Source{})
	reply, _, err := z.cluster.DryRun(ctx, pipeline.Create, request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", kind, err)
	}
	return reply, nil
}

// coveredBy reports whether an RBAC rule grants the access.
func (a access) coveredBy(rule any) bool {
	has := func(key string, wanted ...string) bool {
		return slices.ContainsFunc(texts(rule, key), func(text string) bool { return slices.Contains(wanted, text) })
	}
	_, subresource, _ := strings.Cut(a.resource, "/")
	return has("verbs", "*", a.verb) && has("apiGroups", "*", a.group) && has("resources", "*", a.resource, "*/"+subresource) &&
		(len(texts(rule, "resourceNames")) == 0 || has("resourceNames", a.name))
}

// granted lists all that some RBAC rules allow in a namespace.
func granted(rules []any, namespace string) []access {
	var all []access
	for _, rule := range rules {
		names := texts(rule, "resourceNames")
		if len(names) == 0 {
			names = []string{""}
		}
		for _, verb := range texts(rule, "verbs") {
			for _, url := range texts(rule, "nonResourceURLs") {
				all = append(all, access{verb: verb, url: url})
			}
			for _, group := range texts(rule, "apiGroups") {
				for _, resource := range texts(rule, "resources") {
					for _, name := range names {
						all = append(all, access{verb: verb, group: group, resource: resource, namespace: namespace, name: name})
					}
				}
			}
		}
	}
	return all
}

// texts returns the strings in the list that a map has under a key.
func texts(tree any, key string) []string {
	fields, _ := tree.(map[string]any)
	items, _ := fields[key].([]any)
	var all []string
	for _, item := range items {
		if text, ok := item.(string); ok {
			all = append(all, text)
		}
	}
	return all
}

package e2e

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// Rules for User.
const (
	FullAccess = `[{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]`
	ReadOnly   = `[{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}]`
)

// User returns the path of a kubeconfig, through Proxy, for a new service
// account whose only rights are rules, a YAML list on one line, in NS. It adds a
// ServiceAccount, a Role and a RoleBinding of that name to NS.
func (e *Env) User(name, rules string) string {
	e.t.Helper()
	e.Apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: " + name + "}}")
	e.Grant(e, name, rules)

	accounts, _ := e.resolve("serviceaccount/" + name)
	reply, err := accounts.Create(e.t.Context(), &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "authentication.k8s.io/v1",
		"kind":       "TokenRequest",
		"metadata":   map[string]any{"name": name},
	}}, metav1.CreateOptions{}, "token")
	must(e.t, err)
	token, _, err := unstructured.NestedString(reply.Object, "status", "token")
	must(e.t, err)
	e.awaitRights(token)
	return e.writeKubeconfig("user-"+name, e.Proxy.Config(token))
}

// Grant gives a user of e rights in the namespace of where.
func (e *Env) Grant(where *Env, user, rules string) {
	e.t.Helper()
	where.Apply(fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: %[1]s}
rules: %[2]s
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]s}
subjects: [{kind: ServiceAccount, name: %[1]s, namespace: %[3]s}]`, user, rules, e.NS))
}

// awaitRights waits until the server's caches have the account and its Role:
// only then does it have more rights in NS than in another namespace.
func (e *Env) awaitRights(token string) {
	e.t.Helper()
	config := rest.CopyConfig(e.Config)
	config.BearerToken = token
	client, err := dynamic.NewForConfig(config)
	must(e.t, err)
	reviews := client.Resource(schema.GroupVersionResource{Group: "authorization.k8s.io", Version: "v1", Resource: "selfsubjectrulesreviews"})
	countRules := func(namespace string) int {
		reply, err := reviews.Create(e.t.Context(), &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "authorization.k8s.io/v1",
			"kind":       "SelfSubjectRulesReview",
			"spec":       map[string]any{"namespace": namespace},
		}}, metav1.CreateOptions{})
		if err != nil {
			return -1
		}
		rules, _, _ := unstructured.NestedSlice(reply.Object, "status", "resourceRules")
		return len(rules)
	}
	e.Eventually("the user's Role is in force", func() bool {
		elsewhere := countRules("no-such-namespace")
		return elsewhere >= 0 && countRules(e.NS) > elsewhere
	})
}

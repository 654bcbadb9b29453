package kinds

import (
	"slices"
	"strings"

	"davit.dev/davit/pipeline"
)

// Owner is an item of metadata.ownerReferences.
type Owner struct {
	APIVersion, UID string
	// ID has the dependent's namespace, which a cluster-scoped owner ignores.
	ID         pipeline.ID
	Controller bool
}

// Owners returns an object's owner references.
func Owners(obj *pipeline.Object) []Owner {
	owners := make([]Owner, len(obj.List("metadata", "ownerReferences")))
	for i := range owners {
		field := func(name string) string { return obj.Text("metadata", "ownerReferences", i, name) }
		controller, _ := obj.Get("metadata", "ownerReferences", i, "controller")
		owners[i] = Owner{
			APIVersion: field("apiVersion"), UID: field("uid"), Controller: controller == true,
			ID: pipeline.ID{Group: pipeline.GroupOf(field("apiVersion")), Kind: field("kind"), Namespace: obj.ID().Namespace, Name: field("name")},
		}
	}
	return owners
}

// MadeByPlatform recognises what Kubernetes, or a distribution of it, puts into every namespace unasked.
func MadeByPlatform(live *pipeline.Object) bool {
	id := live.ID()
	managers := live.Managers()
	byPlatform := len(managers) > 0 && !slices.ContainsFunc(managers, func(m pipeline.Manager) bool {
		return m.Name != "kube-controller-manager" && m.Name != "k3s" && m.Name != "cluster-policy-controller" && !strings.HasPrefix(m.Name, "openshift")
	})
	switch {
	case id.Is("", "Event"), id.Is("events.k8s.io", "Event"):
		return true
	case id.Is("", "ServiceAccount"):
		// The server tracks no manager for an account that was created empty.
		return id.Name == "default" || (byPlatform || len(managers) == 0) && slices.Contains([]string{"builder", "deployer"}, id.Name)
	case id.Kind == "RoleBinding" && (id.Group == RBACGroup || id.Group == "authorization.openshift.io"):
		return slices.Contains([]string{"system:image-pullers", "system:image-builders", "system:deployers"}, id.Name)
	case id.Is("", "ConfigMap"):
		return slices.Contains([]string{"kube-root-ca.crt", "openshift-service-ca.crt", "istio-ca-root-cert", "istio-ca-crl"}, id.Name)
	case id.Is("", "Endpoints"):
		return byPlatform
	case id.Is("", "Secret"): // an account's token or pull secret
		return byPlatform && (live.HasAnnotation("kubernetes.io/service-account.name") || live.HasAnnotation("openshift.io/internal-registry-auth-token.service-account"))
	}
	return false
}

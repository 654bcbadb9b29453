package abi

// Lookup names an object in the cluster.
type Lookup struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
}

// Allows reports whether l, as declared in a [Description], covers a request.
func (l Lookup) Allows(request Lookup) bool {
	return l.APIVersion == request.APIVersion && l.Kind == request.Kind &&
		(l.Namespace == "" || l.Namespace == request.Namespace) &&
		(l.Name == "" || l.Name == request.Name)
}

// AllNamespaces is the namespace of a [List] that covers the whole cluster.
const AllNamespaces = "*"

// List selects objects in the cluster.
type List struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Namespace defaults to that of the [Request]. It may be [AllNamespaces].
	Namespace string `json:"namespace,omitempty"`
	// LabelSelector is written as for kubectl: "tier=web,env in (a,b)".
	LabelSelector string `json:"labelSelector,omitempty"`
}

// AllowsList reports whether l, as declared in a [Description], covers a list.
func (l Lookup) AllowsList(request List) bool {
	return l.Allows(Lookup{APIVersion: request.APIVersion, Kind: request.Kind, Namespace: request.Namespace})
}

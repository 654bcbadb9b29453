package diff

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/builtin/internal/allocated"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

const (
	admissionGroup = "admissionregistration.k8s.io"
	rbacGroup      = "rbac.authorization.k8s.io"
)

// pending is what a plan changes that the server's answers depend on. Dry-runs
// see the cluster as it is, not as it will be when their write is sent.
type pending struct {
	env         *pipeline.Env
	definitions map[schema.GroupKind]*pipeline.Object
	upserts     map[pipeline.ID]*pipeline.Change
	// grounds are the changes that may lift a refusal, by namespace.
	grounds  map[string][]pipeline.ID
	mutating []*pipeline.Change
	// released has the Service that gives up each node port or cluster IP.
	released map[allocated.Value]pipeline.ID
	prunes   []pipeline.ID
}

func newPending(env *pipeline.Env, changes []*pipeline.Change) *pending {
	p := &pending{
		env:         env,
		definitions: map[schema.GroupKind]*pipeline.Object{},
		upserts:     map[pipeline.ID]*pipeline.Change{},
		grounds:     map[string][]pipeline.ID{},
		released:    map[allocated.Value]pipeline.ID{},
	}
	if env.Applying {
		return p
	}
	for _, change := range changes {
		for _, held := range allocated.In(change.Live) {
			strategy, _ := change.Live.Annotation(marks.DeleteStrategy)
			if !allocated.Holds(change.Desired, held.Value) && (change.Manifest != nil || strategy != string(pipeline.Orphan)) {
				p.released[held.Value] = change.ID
			}
		}
	}
	// Versions are tried before the CRDs have been compared.
	if slices.ContainsFunc(changes, func(c *pipeline.Change) bool { return c.ID.IsCustom() }) &&
		!slices.ContainsFunc(changes, func(c *pipeline.Change) bool { return kinds.IsCRD(c.ID) }) {
		for _, manifest := range env.Manifests {
			if kinds.IsCRD(manifest.ID()) && !isSubset(manifest.Map("spec"), env.Live[manifest.ID()].Map("spec")) {
				p.define(manifest)
			}
		}
	}
	return p
}

// layers sorts changes so that each depends only on those of earlier layers.
func layers(changes []*pipeline.Change) [][]*pipeline.Change {
	sorted := make([][]*pipeline.Change, 5)
	for _, change := range changes {
		layer := 4
		switch id := change.ID; {
		case change.Manifest == nil, kinds.IsCRD(id), id.Is("", "Namespace"), id.Group == admissionGroup:
			layer = 0
		case id.Is(rbacGroup, "ClusterRole"), id.Is(rbacGroup, "Role"), id.Is("", "ResourceQuota"), id.Is("", "LimitRange"):
			layer = 1
		case isGround(id):
			layer = 2
		case id.IsCustom():
			layer = 3 // Policy engines read custom resources.
		}
		sorted[layer] = append(sorted[layer], change)
	}
	return sorted
}

// isGround reports whether admission or authorization looks at objects like this.
func isGround(id pipeline.ID) bool {
	return id.Group == admissionGroup || id.Group == rbacGroup || id.Group == "apiregistration.k8s.io" ||
		!id.IsCustom() && slices.Contains([]string{"ResourceQuota", "LimitRange", "ServiceAccount", "PriorityClass", "RuntimeClass", "StorageClass"}, id.Kind)
}

func (p *pending) add(decided []*pipeline.Change) {
	for _, change := range decided {
		id := change.ID
		switch {
		case p.env.Applying, change.Op == "", change.Op == pipeline.Noop, change.MetadataOnly, change.Strategy == pipeline.Skip, change.Strategy == pipeline.Orphan:
			continue
		case change.Op == pipeline.Delete:
			p.prunes = append(p.prunes, id)
			continue
		case kinds.IsCRD(id) && (change.Op != pipeline.Update || !pipeline.Equal(change.Before.Map("spec"), change.After.Map("spec"))):
			p.define(change.Manifest)
		case id.Is("", "Namespace"):
			p.grounds[id.Name] = append(p.grounds[id.Name], id)
		case isGround(id):
			p.grounds[id.Namespace] = append(p.grounds[id.Namespace], id)
		}
		p.upserts[id] = change
		if id.Is(admissionGroup, "MutatingWebhookConfiguration") {
			p.mutating = append(p.mutating, change)
		}
	}
}

func (p *pending) define(crd *pipeline.Object) {
	p.definitions[kinds.DefinedBy(crd)] = crd
}

// definition returns the object's CRD, if this plan creates or changes it.
func (p *pending) definition(id pipeline.ID) (*pipeline.Object, bool) {
	crd, ok := p.definitions[schema.GroupKind{Group: id.Group, Kind: id.Kind}]
	return crd, ok
}

// newNamespace returns the object's namespace, if it does not exist yet.
func (p *pending) newNamespace(id pipeline.ID) (pipeline.ID, bool) {
	namespace := pipeline.ID{Kind: "Namespace", Name: id.Namespace}
	change := p.upserts[namespace]
	return namespace, change != nil && (change.Live == nil || change.Replaces)
}

// mutators returns the changing webhook configurations that may edit obj.
func (p *pending) mutators(obj *pipeline.Object) []pipeline.ID {
	var ids []pipeline.ID
	for _, change := range p.mutating {
		kind, _ := p.env.Cluster.Kind(obj.APIVersion(), obj.ID().Kind)
		if intercepts(change.Manifest, obj.ID().Group, kind.Resource) || intercepts(change.Live, obj.ID().Group, kind.Resource) {
			ids = append(ids, change.ID)
		}
	}
	return ids
}

func intercepts(configuration *pipeline.Object, group, resource string) bool {
	for hook := range configuration.List("webhooks") {
		for rule := range configuration.List("webhooks", hook, "rules") {
			groups := configuration.List("webhooks", hook, "rules", rule, "apiGroups")
			resources := configuration.List("webhooks", hook, "rules", rule, "resources")
			if (slices.Contains(groups, any(group)) || slices.Contains(groups, "*")) &&
				(slices.Contains(resources, any(resource)) || slices.Contains(resources, "*") || slices.Contains(resources, "*/*")) {
				return true
			}
		}
	}
	return false
}

package diff

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/builtin/internal/marks"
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
	services []pipeline.ID
	prunes   []pipeline.ID
}

func newPending(env *pipeline.Env, changes []*pipeline.Change) *pending {
	p := &pending{
		env:         env,
		definitions: map[schema.GroupKind]*pipeline.Object{},
		upserts:     map[pipeline.ID]*pipeline.Change{},
		grounds:     map[string][]pipeline.ID{},
	}
	if env.Applying {
		return p
	}
	for _, change := range changes {
		if change.ID.Is("", "Service") && change.Live != nil && change.Live.Text("spec", "type") != "ExternalName" {
			p.services = append(p.services, change.ID)
		}
	}
	// Versions are tried before the CRDs have been compared.
	if slices.ContainsFunc(changes, func(c *pipeline.Change) bool { return c.ID.IsCustom() }) &&
		!slices.ContainsFunc(changes, func(c *pipeline.Change) bool { return isDefinition(c.ID) }) {
		for _, manifest := range env.Manifests {
			if isDefinition(manifest.ID()) && !isSubset(manifest.Map("spec"), env.Live[manifest.ID()].Map("spec")) {
				p.define(manifest)
			}
		}
	}
	return p
}

func isDefinition(id pipeline.ID) bool {
	return id.Is("apiextensions.k8s.io", "CustomResourceDefinition")
}

// layers sorts changes so that each depends only on those of earlier layers.
func layers(changes []*pipeline.Change) [][]*pipeline.Change {
	sorted := make([][]*pipeline.Change, 5)
	for _, change := range changes {
		layer := 4
		switch id := change.ID; {
		case change.Manifest == nil, isDefinition(id), id.Is("", "Namespace"), id.Group == admissionGroup:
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
		case isDefinition(id) && (change.Op != pipeline.Update || !pipeline.Equal(change.Before.Map("spec"), change.After.Map("spec"))):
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
	p.definitions[schema.GroupKind{Group: crd.Text("spec", "group"), Kind: crd.Text("spec", "names", "kind")}] = crd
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

// excuses returns the changes of this plan that may lift a refusal of sent. If
// there are any, the refusal does not block: it is asked again after them.
func (r *run) excuses(sent *pipeline.Object, refusal error) []pipeline.ID {
	p, id := r.pending, sent.ID()
	if isMalformed(refusal) {
		if says(refusal, "Required value") {
			return p.mutators(sent)
		}
		return nil
	}
	var needs []pipeline.ID
	if isAllocation(refusal) {
		needs = slices.DeleteFunc(slices.Clone(p.services), func(other pipeline.ID) bool {
			return other == id || !sharesAllocation(sent, r.env.Live[other])
		})
	} else {
		needs = slices.Concat(p.grounds[""], p.grounds[id.Namespace])
		needs = slices.DeleteFunc(needs, func(ground pipeline.ID) bool { return ground == id || !mayLift(ground, refusal) })
	}
	if len(needs) == 0 && r.PruneFirst && (isQuota(refusal) || isPolicy(refusal)) {
		return p.prunes
	}
	if len(needs) == 0 && isPolicy(refusal) {
		return r.orderedAfter(sent)
	}
	return needs
}

// mayLift reports whether a change to ground bears on this kind of refusal.
func mayLift(ground pipeline.ID, refusal error) bool {
	switch {
	case isPolicy(refusal):
		return ground.Group == admissionGroup || ground.Kind == "Namespace"
	case says(refusal, "quota"):
		return ground.Kind == "ResourceQuota" || ground.Kind == "LimitRange"
	}
	return true
}

// orderedAfter stands in for what a webhook may be waiting to see: an object with
// change rules of its own is asked about again when its turn has come.
func (r *run) orderedAfter(sent *pipeline.Object) []pipeline.ID {
	for key := range sent.Map("metadata", "annotations") {
		if marks.HasKey(key, marks.ChangeRule) && !r.env.Applying {
			return []pipeline.ID{sent.ID()}
		}
	}
	return nil
}

func sharesAllocation(a, b *pipeline.Object) bool {
	held := allocations(b)
	return slices.ContainsFunc(allocations(a), func(value any) bool { return slices.Contains(held, value) })
}

func allocations(service *pipeline.Object) []any {
	var held []any
	paths := []pipeline.Path{{"spec", "healthCheckNodePort"}, {"spec", "clusterIP"}}
	for i := range service.List("spec", "ports") {
		paths = append(paths, pipeline.Path{"spec", "ports", i, "nodePort"})
	}
	for _, path := range paths {
		if number, ok := service.Int(path...); ok {
			held = append(held, number)
		} else if ip := service.Text(path...); ip != "" && ip != "None" {
			held = append(held, ip)
		}
	}
	return held
}

// excusedBy words the answer of excuses.
func excusedBy(self pipeline.ID, needs []pipeline.ID) string {
	if needs[0] == self {
		return "admission refuses it now, and is asked again once what it waits for is done"
	}
	return changedByPlan(needs[0])
}

func changedByPlan(id pipeline.ID) string {
	return "the server's answer depends on " + id.String() + ", which this plan changes"
}

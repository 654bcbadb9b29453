package keep

import (
	"maps"
	"slices"

	"davit.dev/davit/pipeline"
)

// allocated keeps what the server hands out. managedFields gives it to nobody, so
// it takes a table.
func allocated(pair pipeline.Pair) *pipeline.Object {
	desired, live := pair.Desired, pair.Live
	switch id := desired.ID(); {
	case id.Is("batch", "Job"):
		return jobSelector(desired, live)
	case id.Is("", "Service"):
		return nodePorts(clusterIPs(desired, live), live)
	case id.Is("", "PersistentVolume"):
		return claimRef(desired, live)
	case id.Is("", "Secret") && desired.Text("type") == "kubernetes.io/service-account-token":
		for _, key := range []string{"token", "ca.crt", "namespace"} {
			desired = fill(desired, live, "data", key)
		}
		return fill(desired, live, "metadata", "annotations", "kubernetes.io/service-account.uid")
	case id.Is("", "Pod") && desired.Map("spec") != nil:
		return barePod(desired, live)
	}
	return desired
}

func jobSelector(desired, live *pipeline.Object) *pipeline.Object {
	if manual, _ := live.Get("spec", "manualSelector"); manual == true {
		return desired
	}
	desired = fill(desired, live, "spec", "selector")
	for _, key := range []string{"controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name"} {
		desired = fill(desired, live, "spec", "template", "metadata", "labels", key)
		desired = fill(desired, live, "metadata", "labels", key)
	}
	return desired
}

func clusterIPs(desired, live *pipeline.Object) *pipeline.Object {
	if desired.Text("spec", "type") == "ExternalName" {
		return desired
	}
	if ip, ok := desired.Get("spec", "clusterIP"); ok && ip == "" {
		desired = desired.Without(pipeline.Path{"spec", "clusterIP"}) // Helm charts write "" for "any".
	}
	desired = fill(desired, live, "spec", "clusterIP")
	// A change of family policy makes the server add or drop the second address.
	policy := desired.Text("spec", "ipFamilyPolicy")
	if desired.Text("spec", "clusterIP") == live.Text("spec", "clusterIP") && (policy == "" || policy == live.Text("spec", "ipFamilyPolicy")) {
		desired = fill(desired, live, "spec", "clusterIPs")
	}
	return desired
}

func nodePorts(desired, live *pipeline.Object) *pipeline.Object {
	if kind := desired.Text("spec", "type"); kind != "NodePort" && kind != "LoadBalancer" {
		return desired
	}
	if allocate, _ := desired.Get("spec", "allocateLoadBalancerNodePorts"); allocate == false {
		return desired
	}
	ports := desired.List("spec", "ports")
	claimed := map[int64]bool{}
	for i := range ports {
		number, _ := desired.Int("spec", "ports", i, "nodePort")
		claimed[number] = true
	}
	for j, livePort := range live.List("spec", "ports") {
		i := findItem(ports, livePort)
		written, _ := desired.Int("spec", "ports", i, "nodePort")
		if number, ok := live.Int("spec", "ports", j, "nodePort"); ok && i >= 0 && written == 0 && !claimed[number] {
			desired = desired.With(pipeline.Path{"spec", "ports", i, "nodePort"}, number)
		}
	}
	return desired
}

// claimRef keeps a volume bound, also if the manifest names the claim without its UID.
func claimRef(desired, live *pipeline.Object) *pipeline.Object {
	for _, key := range []string{"name", "namespace"} {
		if written := desired.Text("spec", "claimRef", key); written != "" && written != live.Text("spec", "claimRef", key) {
			return desired
		}
	}
	for key := range live.Map("spec", "claimRef") {
		desired = fill(desired, live, "spec", "claimRef", key)
	}
	return desired
}

// barePod keeps all that admission and the scheduler added to a Pod: most of its
// spec cannot change, so an update must repeat that. Such fields have no manager,
// unlike one that has left the manifest.
func barePod(desired, live *pipeline.Object) *pipeline.Object {
	var owned []pipeline.Path
	for _, manager := range live.Managers() {
		// Whoever creates a Pod owns these structs even if empty, but not what is put into them.
		owned = append(owned, slices.DeleteFunc(manager.Paths(), func(path pipeline.Path) bool {
			return path[len(path)-1] == "resources" || path[len(path)-1] == "securityContext"
		})...)
	}
	for _, path := range []pipeline.Path{{"spec"}, {"metadata", "labels"}, {"metadata", "annotations"}} {
		if live.Map(path...) != nil && (len(owned) > 0 || path[0] == "spec") {
			desired = desired.With(path, admitted(path, desired.Map(path...), live.Map(path...), owned))
		}
	}
	return desired
}

// admitted returns desired with the parts of live that nobody owns.
func admitted(path pipeline.Path, desired, live any, owned []pipeline.Path) any {
	unmanaged := func(part any) bool {
		at := path.Child(part)
		return !slices.ContainsFunc(owned, func(field pipeline.Path) bool { return field.HasPrefix(at) || at.HasPrefix(field) })
	}
	switch desired := desired.(type) {
	case map[string]any:
		liveFields, _ := live.(map[string]any)
		merged := map[string]any{}
		maps.Copy(merged, desired)
		for key, value := range liveFields {
			_, isList := value.([]any)
			switch {
			case desired[key] != nil:
				merged[key] = admitted(path.Child(key), desired[key], value, owned)
			case unmanaged(key):
				merged[key] = value
			case isList:
				merged[key] = admitted(path.Child(key), []any{}, value, owned)
			}
		}
		return merged
	case []any:
		liveItems, _ := live.([]any)
		merged := slices.Clone(desired)
		for j, item := range liveItems {
			if i := findItem(merged, item); i >= 0 {
				merged[i] = admitted(path.Child(j), merged[i], item, owned)
			} else if unmanaged(j) || path[len(path)-1] == "tolerations" && isDefaultToleration(item) {
				merged = insertAt(merged, item, liveItems, j)
			}
		}
		return merged
	}
	return desired
}

// The list of tolerations is owned as a whole, with those that admission appends.
func isDefaultToleration(item any) bool {
	key, _ := pipeline.Path{"key"}.Get(item)
	return key == "node.kubernetes.io/not-ready" || key == "node.kubernetes.io/unreachable"
}

package kinds

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"davit.dev/davit/pipeline"
)

// field is a place where a built-in kind names a ConfigMap or Secret.
type field struct {
	holder  pipeline.Pattern // leads to the map that has the name
	nameKey string
	kind    string // empty if the map says
}

// Pattern reads a path such as "spec.containers[].image", where [] stands for every item.
func Pattern(text string) pipeline.Pattern {
	var pattern pipeline.Pattern
	for part := range strings.SplitSeq(text, ".") {
		key, isList := strings.CutSuffix(part, "[]")
		if pattern = append(pattern, pipeline.PatternPart{Key: key}); isList {
			pattern = append(pattern, pipeline.PatternPart{AllIndexes: true})
		}
	}
	return pattern
}

// fields reads paths such as "volumes[].secret.secretName".
func fields(kind, prefix string, paths ...string) []field {
	all := make([]field, len(paths))
	for i, path := range paths {
		pattern := Pattern(prefix + path)
		last := len(pattern) - 1
		all[i] = field{holder: pattern[:last], nameKey: pattern[last].Key, kind: kind}
	}
	return all
}

func volumeSources(prefix string) []field {
	return fields("Secret", prefix, "azureFile.secretName", "cephfs.secretRef.name", "cinder.secretRef.name",
		"csi.nodePublishSecretRef.name", "flexVolume.secretRef.name", "iscsi.secretRef.name", "rbd.secretRef.name",
		"scaleIO.secretRef.name", "storageos.secretRef.name")
}

// podSpecFields are the fields of a pod spec, from its root.
var podSpecFields = sync.OnceValue(func() []field {
	all := slices.Concat(
		volumeSources("volumes[]."),
		fields("ConfigMap", "", "volumes[].configMap.name", "volumes[].projected.sources[].configMap.name"),
		fields("Secret", "", "volumes[].secret.secretName", "volumes[].projected.sources[].secret.name", "imagePullSecrets[].name"))
	for _, containers := range []string{"containers[].", "initContainers[].", "ephemeralContainers[]."} {
		all = slices.Concat(all,
			fields("ConfigMap", containers, "env[].valueFrom.configMapKeyRef.name", "envFrom[].configMapRef.name"),
			fields("Secret", containers, "env[].valueFrom.secretKeyRef.name", "envFrom[].secretRef.name"))
	}
	return all
})

// fieldsByKind are the fields of the kinds that have no pod spec.
var fieldsByKind = sync.OnceValue(func() map[string][]field {
	return map[string][]field{
		"Ingress": slices.Concat(
			fields("Secret", "spec.", "tls[].secretName"),
			fields("", "spec.", "defaultBackend.resource.name", "rules[].http.paths[].backend.resource.name")),
		"IngressClass": fields("", "spec.", "parameters.name"),
		"PersistentVolume": slices.Concat(volumeSources("spec."), fields("Secret", "spec.csi.",
			"controllerPublishSecretRef.name", "controllerExpandSecretRef.name", "nodeStageSecretRef.name", "nodeExpandSecretRef.name")),
	}
})

// ConfigRefs returns the references to ConfigMaps and Secrets that obj's kind has.
// Where kapp left one alone, its users rely on the unversioned copy, so these
// prefer the plain name; the default template rules cover those that it rewrote.
func ConfigRefs(obj *pipeline.Object) []pipeline.Ref {
	if obj.ID().IsCustom() {
		return nil
	}
	places := fieldsByKind()[obj.ID().Kind]
	root, hasPods := PodSpec(obj.ID())
	if hasPods {
		places = podSpecFields()
	}
	var refs []pipeline.Ref
	tree := obj.Map(root...)
	for _, f := range places {
		for _, found := range f.holder.Find(tree) {
			holder := root.Child(found...)
			fields := obj.Map(holder...)
			text := func(key string) string {
				value, _ := fields[key].(string)
				return value
			}
			to := pipeline.ID{
				Group: text("apiGroup"), Kind: cmp.Or(f.kind, text("kind")), Name: text(f.nameKey),
				Namespace: cmp.Or(text("namespace"), text("secretNamespace"), obj.ID().Namespace),
			}
			if to.Name != "" && IsConfig(to) {
				refs = append(refs, pipeline.Ref{From: obj.ID(), Path: holder.Child(f.nameKey), To: to, PrefersPlain: true})
			}
		}
	}
	return refs
}

package kinds

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"davit.dev/davit/pipeline"
)

// madeSecrets says where the kinds that make a Secret name it. Without a name there, it has their own.
var madeSecrets = map[string]string{
	"bitnami.com/SealedSecret":                 "metadata.name",
	"external-secrets.io/ExternalSecret":       "spec.target.name",
	"cert-manager.io/Certificate":              "spec.secretName",
	"isindir.github.com/SopsSecret":            "spec.secretTemplates[].name",
	"onepassword.com/OnePasswordItem":          "metadata.name",
	"secrets.hashicorp.com/VaultStaticSecret":  "spec.destination.name",
	"secrets.hashicorp.com/VaultDynamicSecret": "spec.destination.name",
	"secrets.hashicorp.com/VaultPKISecret":     "spec.destination.name",
}

// MadeSecrets returns the Secrets that the controller of a custom resource makes from it.
func MadeSecrets(obj *pipeline.Object) (secrets []pipeline.ID) {
	id := obj.ID()
	path, makes := madeSecrets[id.Group+"/"+id.Kind]
	if !makes {
		return nil
	}
	named := func(name string) pipeline.ID {
		return pipeline.ID{Kind: "Secret", Namespace: id.Namespace, Name: cmp.Or(name, id.Name)}
	}
	for _, at := range Pattern(path).Find(obj.Tree()) {
		secrets = append(secrets, named(obj.Text(at...)))
	}
	if secrets == nil {
		return []pipeline.ID{named("")}
	}
	return secrets
}

// A Reload is a rollout that a controller such as Reloader starts, once a change has given a workload other config.
type Reload struct {
	Workload, Cause pipeline.ID
}

// Reloads returns the rollouts that changes will bring about.
func Reloads(changes []*pipeline.Change) (reloads []Reload) {
	causes := map[pipeline.ID]*pipeline.Change{} // by ConfigMap or Secret
	for _, change := range changes {
		for _, config := range changedConfig(change) {
			causes[config] = change
		}
	}
	if len(causes) == 0 {
		return nil
	}
	for _, change := range changes {
		if !RollsPods(change.ID) || change.Live == nil || change.Op == pipeline.Delete {
			continue
		}
		// The live object has what the manifest had, and what admission or the reloader added.
		marks := reloadMarks(change.Live)
		if len(marks) == 0 {
			continue
		}
		for config, cause := range causes {
			if config.Namespace == change.ID.Namespace && reloadsFor(change.Live, marks, config, cause.Desired) {
				reloads = append(reloads, Reload{change.ID, cause.ID})
			}
		}
	}
	slices.SortFunc(reloads, func(a, b Reload) int {
		return cmp.Or(a.Workload.Compare(b.Workload), a.Cause.Compare(b.Cause))
	})
	return slices.Compact(reloads)
}

// changedConfig returns the ConfigMaps and Secrets whose values a change alters, itself or through a controller.
func changedConfig(change *pipeline.Change) []pipeline.ID {
	if change.Op != pipeline.Update {
		return nil
	}
	differs := func(key string) bool { return !pipeline.Equal(change.Before.Map(key), change.After.Map(key)) }
	switch {
	case IsConfig(change.ID) && slices.ContainsFunc([]string{"data", "binaryData", "stringData"}, differs):
		return []pipeline.ID{change.ID}
	case change.ID.IsCustom() && differs("spec"):
		return MadeSecrets(change.Desired)
	}
	return nil
}

// reloadMarks returns the annotations by which a workload asks to be restarted, or shows that it has been.
func reloadMarks(workload *pipeline.Object) map[string]string {
	marks := map[string]string{}
	for _, at := range []pipeline.Path{{"metadata", "annotations"}, {"spec", "template", "metadata", "annotations"}} {
		for key := range workload.Map(at...) {
			if strings.Contains(key, "reloader.stakater.com/") || strings.HasSuffix(key, "/update-on-config-change") {
				marks[key] = workload.Text(at.Child(key)...)
			}
		}
	}
	for _, at := range envNames.Find(workload.Tree()) {
		if len(marks) == 0 && strings.HasPrefix(workload.Text(at...), "STAKATER_") {
			marks["reloader.stakater.com/auto"] = "true"
		}
	}
	return marks
}

var envNames = Pattern("spec.template.spec.containers[].env[].name")

// reloadsFor reads a workload's marks. source is the manifest behind the config.
func reloadsFor(workload *pipeline.Object, marks map[string]string, config pipeline.ID, source *pipeline.Object) bool {
	says := func(key string) bool {
		value, _ := source.Annotation("reloader.stakater.com/" + key)
		return value == "true"
	}
	uses := slices.ContainsFunc(ConfigRefs(workload), func(ref pipeline.Ref) bool { return ref.To == config })
	otherKind := map[string]string{"ConfigMap": "secret", "Secret": "configmap"}[config.Kind]
	reloads := false
	for key, value := range marks {
		switch {
		case strings.HasPrefix(key, otherKind):
		case value == "false", strings.Contains(key, ".exclude.") && listsName(value, config.Name):
			return false
		case strings.HasSuffix(key, "/reload"):
			reloads = reloads || listsName(value, config.Name)
		case strings.HasSuffix(key, "/search"):
			reloads = reloads || uses && says("match")
		default:
			reloads = reloads || uses
		}
	}
	return reloads && !says("ignore")
}

// listsName reports whether a comma list of regular expressions has one for name.
func listsName(list, name string) bool {
	return slices.ContainsFunc(strings.Split(list, ","), func(item string) bool {
		matches, _ := regexp.MatchString("^(?:"+strings.TrimSpace(item)+")$", name) // a faulty one matches nothing
		return matches
	})
}

package labels

import (
	"slices"
	"strings"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/pipeline"
)

// podLabels returns the labels that an object gives to its pods. An operator
// may take them from any map of labels in a custom resource, so all of those count.
func podLabels(obj *pipeline.Object) (found []map[string]any) {
	if template, ok := kinds.PodTemplate(obj.ID()); ok {
		return append(found, obj.Map(template.Child("metadata", "labels")...))
	}
	var search func(node any)
	search = func(node any) {
		items, _ := node.([]any)
		for _, item := range items {
			search(item)
		}
		fields, _ := node.(map[string]any)
		for key, value := range fields {
			labels, isMap := value.(map[string]any)
			if isMap && key != "matchLabels" && (key == "labels" || strings.HasSuffix(key, "Labels")) {
				found = append(found, labels)
			} else {
				search(value)
			}
		}
	}
	if obj.ID().IsCustom() && !kinds.IsCRD(obj.ID()) {
		search(obj.Map("spec"))
	}
	return found
}

// rememberPods notes the labels of all pods that the app will have, and of those that it has had until now.
// ruled has, for each object, the pod templates that a rule has labelled.
func (r *run) rememberPods(objects []*pipeline.Object, ruled [][]pipeline.Path) {
	wanted := map[pipeline.ID]bool{}
	for i, obj := range objects {
		id, live := obj.ID(), r.live.Current(obj)
		for _, path := range ruled[i] {
			r.templates.add(id.Namespace, obj.Map(path...))
		}
		r.templates.add(id.Namespace, podLabels(obj)...)
		if live != nil {
			wanted[live.ID()] = true
		} else if id.IsCustom() {
			r.newResources[id.Namespace] = true
		}
	}
	for id, live := range r.env.Live {
		switch labels := podLabels(live); {
		case len(labels) == 0 || !r.env.App.Owns(live):
		case wanted[id]:
			r.former.add(id.Namespace, labels...)
		case r.env.Partial:
			r.templates.add(id.Namespace, labels...)
		default:
			r.leaving.add(id.Namespace, labels...)
		}
	}
}

// podIndex has sets of pod labels, under each of their labels.
type podIndex map[podLabel][]map[string]any

type podLabel struct {
	namespace, key, value string
}

func (index podIndex) add(namespace string, sets ...map[string]any) {
	for _, labels := range sets {
		for key, value := range labels {
			if text, ok := value.(string); ok {
				label := podLabel{namespace, key, text}
				index[label] = append(index[label], labels)
			}
		}
	}
}

// selected returns the sets that a selector matches. An empty one matches none, as a Service's does.
func (index podIndex) selected(namespace string, selector map[string]any) []map[string]any {
	var fewest []map[string]any
	first := true
	for key, value := range selector {
		text, _ := value.(string)
		if candidates := index[podLabel{namespace, key, text}]; first || len(candidates) < len(fewest) {
			fewest, first = candidates, false
		}
	}
	return slices.DeleteFunc(slices.Clone(fewest), func(labels map[string]any) bool { return !selects(selector, labels) })
}

package labels

import (
	"context"
	"slices"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/pipeline"
)

// foreignService is a live Service of this app whose selector has another app's id.
type foreignService struct {
	selector map[string]any // as the manifest has it
	key      string
	id       any
}

type podLabel struct {
	namespace, key, value string
}

func (r *run) findForeignServices(objects []*pipeline.Object) {
	r.foreign = map[string][]foreignService{}
	for _, obj := range objects {
		if !isService(obj) || len(obj.Map(serviceSelector...)) == 0 {
			continue
		}
		if byDefault, byUser := r.scopesService(obj); !byDefault || byUser {
			continue
		}
		for _, key := range r.idKeys {
			id, scoped := r.live.Current(obj).Map(serviceSelector...)[key]
			if scoped && (key != r.env.App.LabelKey || id != r.env.App.LabelValue) {
				namespace := obj.ID().Namespace
				r.foreign[namespace] = append(r.foreign[namespace], foreignService{obj.Map(serviceSelector...), key, id})
			}
		}
	}
}

// joinForeignServices gives pod templates the id by which a Service selects them.
func (r *run) joinForeignServices(manifest, obj *pipeline.Object, templates []pipeline.Path) *pipeline.Object {
	for _, service := range r.foreign[obj.ID().Namespace] {
		for _, path := range templates {
			// A bare Pod's labels also say which app owns it.
			if slices.Equal(path, metadataLabels) || !selects(service.selector, manifest.Map(path...)) {
				continue
			}
			obj = obj.With(path.Child(service.key), service.id)
			if _, scoped := obj.Get(workloadSelector.Child(service.key)...); scoped {
				obj = obj.With(workloadSelector.Child(service.key), service.id)
			}
		}
	}
	return obj
}

func (r *run) rememberTemplate(namespace string, labels map[string]any) {
	for key, value := range labels {
		if text, ok := value.(string); ok {
			label := podLabel{namespace, key, text}
			r.templates[label] = append(r.templates[label], labels)
		}
	}
}

// selected returns the labels of the app's pod templates that a selector matches.
func (r *run) selected(namespace string, selector map[string]any) []map[string]any {
	// Without a selector, it returns them all.
	fewest := r.templates[podLabel{namespace, r.env.App.LabelKey, r.env.App.LabelValue}]
	first := true
	for key, value := range selector {
		text, _ := value.(string)
		if candidates := r.templates[podLabel{namespace, key, text}]; first || len(candidates) < len(fewest) {
			fewest, first = candidates, false
		}
	}
	return slices.DeleteFunc(slices.Clone(fewest), func(labels map[string]any) bool { return !selects(selector, labels) })
}

func selects(selector, labels map[string]any) bool {
	for key, value := range selector {
		if !pipeline.Equal(labels[key], value) {
			return false
		}
	}
	return true
}

// scopesService tells which kinds of rule ask for the Service to be scoped.
func (r *run) scopesService(service *pipeline.Object) (byDefault, byUser bool) {
	for _, rule := range r.scoping {
		if rule.Matches(service) && slices.ContainsFunc(rule.Path.Find(service.Tree()), func(path pipeline.Path) bool { return slices.Equal(path, serviceSelector) }) {
			byDefault, byUser = byDefault || rule.IsDefault(), byUser || !rule.IsDefault()
		}
	}
	return byDefault, byUser
}

func (r *run) scopeService(service *pipeline.Object) *pipeline.Object {
	selector, key := service.Map(serviceSelector...), r.env.App.LabelKey
	byDefault, byUser := r.scopesService(service)
	switch live := r.live.Current(service); {
	case selector == nil, !byDefault && !byUser:
		return service
	case byUser:
		return service.With(serviceSelector.Child(key), r.env.App.LabelValue)
	case live != nil:
		return r.scopeAsLive(service, live)
	case r.skipPods, len(selector) == 0: // That selects nothing. With a label, the cluster would overwrite its endpoints.
		return service
	}
	// Scoping must not cost the Service a pod: all that it selects must agree.
	templates := r.selected(service.ID().Namespace, selector)
	if len(templates) == 0 || slices.ContainsFunc(templates, func(labels map[string]any) bool {
		return labels[key] == nil || !pipeline.Equal(labels[key], templates[0][key])
	}) {
		return service
	}
	return service.With(serviceSelector.Child(key), templates[0][key])
}

func (r *run) scopeAsLive(service, live *pipeline.Object) *pipeline.Object {
	scoped := service
	for _, key := range r.idKeys {
		if id, ok := live.Map(serviceSelector...)[key]; ok {
			scoped = scoped.With(serviceSelector.Child(key), id)
		}
	}
	return scoped
}

// unscopeIfLossy returns the Service as its manifest has it if the scope would cost it a pod, unless the user's own rule asks for that.
func (r *run) unscopeIfLossy(ctx context.Context, service, scoped *pipeline.Object) *pipeline.Object {
	selector, live := scoped.Map(serviceSelector...), r.live.Current(service)
	if _, byUser := r.scopesService(service); byUser {
		return scoped
	}
	for _, key := range r.idKeys {
		if id, ok := selector[key]; ok && len(service.Map(serviceSelector...)) > 0 && r.losesPods(ctx, service, key, id) {
			return service
		}
	}
	if live != nil && !pipeline.Equal(selector, live.Map(serviceSelector...)) && r.deploysPods(live) && len(r.selected(service.ID().Namespace, selector)) == 0 {
		r.env.Report(warning.IneffectiveRule.At(service, serviceSelector,
			"the new selector stays scoped to this app, but matches none of its pod templates; to select other pods, "+
				"annotate the Service with %s", marks.DisableScopingRules))
	}
	return scoped
}

// deploysPods guards against a partial deploy, which may lack the workloads.
func (r *run) deploysPods(service *pipeline.Object) bool {
	return len(r.selected(service.ID().Namespace, nil)) > 0
}

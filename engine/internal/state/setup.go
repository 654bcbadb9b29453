package state

import (
	"fmt"
	"slices"

	"davit.dev/davit/engine/internal/state/record"
	"davit.dev/davit/engine/internal/state/revision"
	"davit.dev/davit/pipeline"
)

// PackRules compresses Config documents for a record.
func PackRules(rules []*pipeline.Object) (record.Rules, error) {
	documents := make([]map[string]any, len(rules))
	for i, rule := range rules {
		documents[i] = rule.Tree()
	}
	return record.PackRules(documents)
}

// HooksOf returns each plugin's hooks by its name, as the record has them.
func HooksOf(plugins []revision.Plugin) map[string][]string {
	if len(plugins) == 0 {
		return nil
	}
	hooks := map[string][]string{}
	for _, plugin := range plugins {
		all := slices.Concat(hooks[plugin.Name], plugin.Hooks)
		slices.Sort(all)
		hooks[plugin.Name] = slices.Compact(all)
	}
	return hooks
}

// Rules returns the Config documents of davit's last deploy.
func (a *App) Rules() ([]*pipeline.Object, error) {
	if a.Record == nil {
		return nil, nil
	}
	documents, err := a.Record.Rules().Documents()
	if err != nil {
		return nil, fmt.Errorf("the rules stored with app '%s' are damaged: %w; deploy again, or remove it from ConfigMap %s", a.App, err, a.Record.ObjectName)
	}
	rules := make([]*pipeline.Object, len(documents))
	for i, document := range documents {
		rules[i] = pipeline.NewObject(document, pipeline.Source{})
	}
	return rules, nil
}

// VersionLabel is the label from which an app's version is inferred.
const VersionLabel = "app.kubernetes.io/version"

// AgreedVersion returns the version label of the objects that have one, if it is the same on all.
func AgreedVersion(objects []*pipeline.Object) string {
	agreed := ""
	for _, obj := range objects {
		version, _ := obj.Label(VersionLabel)
		if version != "" && agreed != "" && version != agreed {
			return ""
		}
		if version != "" {
			agreed = version
		}
	}
	return agreed
}

package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

const configKey = "config.yml"

// Load takes the Config documents out of the input, and returns their rules after
// the defaults, with the objects that are left to deploy. A ConfigMap that holds a
// Config is among those. The findings are warnings; all errors come at once.
func Load(objects []*pipeline.Object) (*Config, []*pipeline.Object, []pipeline.Finding, error) {
	config := Default()
	rest := make([]*pipeline.Object, 0, len(objects))
	var findings []pipeline.Finding
	var errs []error
	for _, obj := range objects {
		document := obj
		if obj.APIVersion() != APIVersion {
			rest = append(rest, obj)
			if _, labelled := obj.Label(marks.Config); !labelled {
				continue
			}
			var err error
			if document, err = embedded(obj); err != nil {
				errs = append(errs, err)
				continue
			}
		}
		findings = append(findings, config.add(document)...)
	}
	var warnings []pipeline.Finding
	for _, finding := range findings {
		if finding.Severity == pipeline.Error {
			errs = append(errs, finding)
		} else {
			warnings = append(warnings, finding)
		}
	}
	if len(errs) > 0 {
		// A misspelt key is often the cause of an error, so the two come together.
		for _, warning := range warnings {
			errs = append(errs, warning)
		}
		return nil, nil, nil, errors.Join(errs...)
	}
	return config, rest, warnings, nil
}

// embedded returns the Config inside a labelled ConfigMap.
func embedded(holder *pipeline.Object) (*pipeline.Object, error) {
	if !holder.ID().Is("", "ConfigMap") {
		return nil, holder.Finding(pipeline.Error, pipeline.Path{"metadata", "labels", marks.Config},
			"only a ConfigMap may have the label "+marks.Config)
	}
	at := pipeline.Path{"data", configKey}
	text := holder.Text(at...)
	if text == "" {
		return nil, holder.Finding(pipeline.Error, at, fmt.Sprintf("a ConfigMap with the label %s needs a Config in %s", marks.Config, at))
	}
	name := cmp.Or(holder.Finding(pipeline.Error, at, "").At.String(), holder.ID().String()) + " > " + configKey
	documents, _, err := manifest.Parse(name, []byte(text))
	if err != nil {
		return nil, err
	}
	if len(documents) != 1 || documents[0].APIVersion() != APIVersion {
		return nil, holder.Finding(pipeline.Error, at, fmt.Sprintf("%s must hold exactly one document, with apiVersion %s and kind %s", at, APIVersion, Kind))
	}
	return documents[0], nil
}

// add appends one document's rules.
func (c *Config) add(document *pipeline.Object) []pipeline.Finding {
	d := decoder{document: document}
	if kind := document.ID().Kind; kind != Kind {
		d.errorf(pipeline.Path{"kind"}, "%s has only the kind %s, not %q", APIVersion, Kind, kind)
		return d.findings
	}
	var next Config
	d.decode(document.Tree(), nil, reflect.ValueOf(&next).Elem())
	d.validateTop(&next)

	c.Documents = append(c.Documents, document)
	c.AppVersion.Value = cmp.Or(next.AppVersion.Value, c.AppVersion.Value)
	c.AppVersion.Annotation = cmp.Or(next.AppVersion.Annotation, c.AppVersion.Annotation)
	maps.Copy(c.AdditionalLabels, next.AdditionalLabels)
	c.RebaseRules = append(c.RebaseRules, next.RebaseRules...)
	c.FieldManagerRules = append(c.FieldManagerRules, next.FieldManagerRules...)
	c.OwnershipLabelRules = append(c.OwnershipLabelRules, next.OwnershipLabelRules...)
	c.LabelScopingRules = append(c.LabelScopingRules, next.LabelScopingRules...)
	c.TemplateRules = append(c.TemplateRules, next.TemplateRules...)
	c.DiffMaskRules = append(c.DiffMaskRules, next.DiffMaskRules...)
	c.LastAppliedExclusions = append(c.LastAppliedExclusions, next.LastAppliedExclusions...)
	c.ExistingExclusions = append(c.ExistingExclusions, next.ExistingExclusions...)
	c.ChangeGroupBindings = append(c.ChangeGroupBindings, next.ChangeGroupBindings...)
	c.ChangeRuleBindings = append(c.ChangeRuleBindings, next.ChangeRuleBindings...)
	c.WaitRules = append(c.WaitRules, next.WaitRules...)
	for i, rule := range next.PreflightRules {
		if first := slices.IndexFunc(c.PreflightRules, func(r PreflightRule) bool { return r.Check == rule.Check }); first >= 0 {
			d.errorf(pipeline.Path{"preflightRules", i}, "%s is named twice: see the %s", rule.Check, c.PreflightRules[first].Origin)
		}
		c.PreflightRules = append(c.PreflightRules, rule)
	}
	slices.SortStableFunc(d.findings, func(a, b pipeline.Finding) int { return cmp.Compare(a.At.Line, b.At.Line) })
	return d.findings
}

package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"davit.dev/davit/engine/internal/record"
	"davit.dev/davit/pipeline"
)

const (
	versionLabel     = "app.kubernetes.io/version"
	maxVersionLength = 256
)

// entry is what a deploy has to put on the app's record.
type entry struct {
	note  record.Deploy
	rules record.Rules
	// suffixed tells under which of its two names the record belongs.
	suffixed bool
	// isNews makes the deploy a change even if no object changes.
	isNews bool
	// editsRecord is set if the record must be made, moved, labelled or rid of a dead lock.
	editsRecord bool
}

// prepareEntry settles the record's name and labels.
func (p *Plan) prepareEntry(context.Context) error {
	d, r := p.deploy, p.record
	if r == nil {
		if d.Version != "" {
			p.report(pipeline.Warning, "a label app has no record to keep its version in")
		}
		return nil
	}
	if len(d.Version) > maxVersionLength {
		return fmt.Errorf("the app version has %d bytes, and the most is %d", len(d.Version), maxVersionLength)
	}
	for _, key := range slices.Sorted(maps.Keys(d.Labels)) {
		if problems := slices.Concat(validation.IsQualifiedName(key), validation.IsValidLabelValue(d.Labels[key])); len(problems) > 0 {
			return fmt.Errorf("app label %s=%s: %s", key, d.Labels[key], strings.Join(problems, "; "))
		}
		old, has := r.Labels[key]
		if has && old != d.Labels[key] {
			return fmt.Errorf("app label '%s' is '%s' and cannot change to '%s'", key, old, d.Labels[key])
		}
		p.entry.editsRecord = p.entry.editsRecord || !has
	}
	return p.nameRecord()
}

// nameRecord keeps the record out of the way of a ConfigMap that has the app's name.
func (p *Plan) nameRecord() error {
	r, app := p.record, p.app
	named := func(name string) bool {
		id := pipeline.ID{Kind: "ConfigMap", Namespace: r.Namespace, Name: name}
		return slices.ContainsFunc(p.rendered, func(m *pipeline.Object) bool { return m.ID() == id && keepsItsName(m) })
	}
	clash := named(app.App)
	p.entry.suffixed = r.Suffixed() || app.Suffixed || app.PlainTaken || clash
	if p.entry.suffixed && (app.SuffixedTaken || named(app.App+record.Suffix)) {
		return fmt.Errorf("app '%s' keeps its record in ConfigMap %s%s of namespace %s, and another ConfigMap has that name: rename one of the two",
			app.App, app.App, record.Suffix, r.Namespace)
	}
	if room := validation.DNS1123SubdomainMaxLength - len(record.Suffix); p.entry.suffixed && len(app.App) > room {
		return fmt.Errorf("app '%s' needs the suffix %s for its record, which leaves %d characters for its name", app.App, record.Suffix, room)
	}
	if clash && !app.PlainTaken && (r.ObjectName == app.App || app.Shadowed != nil) && r.Stored() {
		p.view.vacated = pipeline.ID{Kind: "ConfigMap", Namespace: r.Namespace, Name: app.App}
	}
	if !r.Stored() {
		p.record = r.Renamed(r.Namespace, app.App, p.entry.suffixed)
		app.Record = p.record
	}
	p.entry.editsRecord = p.entry.editsRecord || !r.Stored() || p.movesRecord(r) || app.Shadowed != nil || r.Abandoned()
	return nil
}

func (p *Plan) movesRecord(r *record.Record) bool {
	return r.App() != p.app.App || r.Suffixed() != p.entry.suffixed
}

// completeEntry works out the note and the rules, once the changes are known.
func (p *Plan) completeEntry() {
	if p.record == nil {
		return
	}
	d, e := p.deploy, &p.entry
	last, lastIsOurs := p.record.Deploy()
	e.note = record.Deploy{Version: d.Version, Hooks: hooksOf(d.Plugins)}
	if d.Version == "" {
		e.note.Version = agreedVersion(p.finalObjects())
		e.note.Inferred = e.note.Version != ""
	}
	e.rules = p.packRules()
	if p.partial { // the rest of the app still stands on what it was deployed with
		e.note.Hooks = map[string][]string{}
		maps.Copy(e.note.Hooks, last.Hooks)
		maps.Copy(e.note.Hooks, hooksOf(d.Plugins))
		if len(d.Rules) == 0 {
			e.rules = p.record.Rules()
		}
	}
	newVersion := d.Version != "" && (!lastIsOurs || last.Inferred || last.Version != d.Version)
	// On an app that kapp deployed last, these alone are no reason to write: trying davit must leave no trace.
	newSetup := !e.rules.Equal(p.record.Rules()) || !maps.EqualFunc(e.note.Hooks, last.Hooks, slices.Equal)
	unfinished := !p.partial && !p.record.Spec.LastChange.Succeeded()
	e.isNews = newVersion || (lastIsOurs && (newSetup || unfinished))
	if e.isNews && d.Version == "" && !unfinished && !slices.ContainsFunc(p.Changes, sends) {
		e.note.Version, e.note.Inferred = last.Version, last.Inferred // the objects are still those of that version
	}
}

func (p *Plan) packRules() record.Rules {
	documents := make([]map[string]any, len(p.deploy.Rules))
	for i, rule := range p.deploy.Rules {
		documents[i] = rule.Tree()
	}
	rules, err := record.PackRules(documents)
	if err != nil {
		p.report(pipeline.Warning, "delete will use only the default rules, since the Config documents cannot be stored: "+err.Error())
	}
	return rules
}

// finalObjects returns what the app will consist of, less the older versions of versioned objects.
func (p *Plan) finalObjects() []*pipeline.Object {
	var objects []*pipeline.Object
	planned := make(map[pipeline.ID]bool, len(p.Changes))
	for _, change := range p.Changes {
		planned[change.ID] = true
		if change.Manifest != nil && !change.Manifest.HasAnnotation(existsAnnotation) {
			objects = append(objects, change.Manifest)
		}
	}
	for _, obj := range p.found.objects {
		if !planned[obj.ID()] && p.app.owns(obj) && !obj.HasAnnotation(versionedAnnotation) {
			objects = append(objects, obj)
		}
	}
	return objects
}

// agreedVersion returns the version label of the objects that have one, if it is the same on all.
func agreedVersion(objects []*pipeline.Object) string {
	agreed := ""
	for _, obj := range objects {
		version, _ := obj.Label(versionLabel)
		if version != "" && agreed != "" && version != agreed {
			return ""
		}
		if version != "" {
			agreed = version
		}
	}
	return agreed
}

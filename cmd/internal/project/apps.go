package project

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/labels"

	"davit.dev/davit/cmd/internal/outside"
	"davit.dev/davit/internal/settings"
	"davit.dev/davit/pipeline"
)

// App is one app of an environment.
type App struct {
	Name   string
	Source pipeline.Source
	// Needs are the apps that must be ready first.
	Needs []*App
	// Missing has the optional paths that are not there, once the app is bound.
	Missing []string

	project *Project
	scope   scope
	// keys are the defaults, and then the app's own.
	keys []key
	// hasBadKeys is set if one of its keys was unknown or refused.
	hasBadKeys bool
	// outside is what its keys read from the machine, once it is bound.
	outside outside.Secrets
}

type key struct {
	entry
	isDefault bool
}

// Named returns one of Apps, or else a former app.
func (p *Project) Named(name string, own settings.Keys) *App {
	if i := slices.IndexFunc(p.Apps, func(app *App) bool { return app.Name == name }); i >= 0 {
		return p.Apps[i]
	}
	return p.Former(name, own)
}

func (p *Project) newApp(name string, line int, own []entry) *App {
	app := &App{Name: name, Source: pipeline.Source{File: p.file.path, Line: line}, project: p, scope: p.vars.scope(name)}
	for i, e := range slices.Concat(p.defaults, own) {
		app.keys = append(app.keys, key{e, i < len(p.defaults)})
	}
	return app
}

// named returns the entries for a key: the default, and then the app's own.
func (a *App) named(name string) []key {
	return slices.DeleteFunc(slices.Clone(a.keys), func(k key) bool { return k.key != name })
}

func (p *Project) readApps(top map[string]entry, deploy *pflag.FlagSet) {
	entries := p.file.entries(top["apps"].value, "apps")
	if len(entries) > maxApps {
		p.file.failf(top["apps"].line, "there are %d apps, and the limit is %d: split the project", len(entries), maxApps)
		return
	}
	if top["apps"].value == nil || isNull(top["apps"].value) {
		// A file that was cut off must not pass for one whose apps have all left.
		p.file.failf(top["apps"].line, "the file lists no 'apps'")
	}
	envs := keysOf(p.file.entries(top["envs"].value, "envs"))
	var all []*App
	byName := map[string]*App{}
	for _, e := range entries {
		faults := p.file.problems.count
		own := p.file.appKeys(e.value, "app "+e.key, deploy)
		if i := slices.IndexFunc(own, isContext); i >= 0 {
			p.file.failf(own[i].line, "an environment has one context for all its apps: give it under 'envs'")
		}
		name, ok := p.vars.scope("").text(entry{"an app's name", e.line, stringNode(e.key, e.line)})
		switch {
		case !ok:
		case name == "" || strings.Contains(name, ":"):
			p.file.failf(e.line, "%q cannot name an app of a project, which needs a record", name)
		case byName[name] != nil:
			p.file.failf(e.line, "app %s is listed twice, first on line %d", name, byName[name].Source.Line)
		default:
			byName[name] = p.newApp(name, e.line, slices.DeleteFunc(own, isContext))
			byName[name].hasBadKeys = p.file.problems.count > faults
			all = append(all, byName[name])
		}
	}
	for _, app := range all {
		app.readNeeds(byName, entries)
	}
	p.Apps = narrow(p.inOrder(all), func(app *App) bool { return app.isIn(p.Env, envs) })
	for _, app := range p.Apps {
		for _, k := range app.named("prev-app") {
			if other := byName[k.value.Value]; other != app && slices.Contains(p.Apps, other) {
				p.file.failf(k.line, "prev-app would take the record of %s, which is still in the file: take one of the two out",
					other.Name)
			}
		}
	}
}

func (a *App) readNeeds(byName map[string]*App, listed []entry) {
	for _, k := range a.named("needs") {
		for _, item := range a.scope.list(k.entry) {
			name, ok := a.scope.in.scalar(k.key, item)
			switch need := byName[name]; {
			case !ok, need == a && k.isDefault, slices.Contains(a.Needs, need):
			case need == nil:
				a.scope.in.failf(item.Line, "'needs' names the unknown app %q%s", name,
					suggest(name, keysOf(listed), "add it under 'apps'"))
			default:
				a.Needs = append(a.Needs, need)
			}
		}
	}
}

// isIn reports whether the app is deployed in an environment, which it is unless it names others.
func (a *App) isIn(env string, known []string) bool {
	lists := a.named("envs")
	found := len(lists) == 0
	for _, k := range lists {
		for _, item := range a.scope.list(k.entry) {
			name, ok := a.scope.in.scalar(k.key, item)
			if ok && !slices.Contains(known, name) {
				advice := suggest(name, known, "choose from "+strings.Join(known, ", "))
				a.scope.in.failf(item.Line, "'envs' names the unknown environment %q%s", name, advice)
			}
			found = found || name == env
		}
	}
	return found
}

// inOrder puts each app after those that it needs, and otherwise keeps the file's order. It
// reports and cuts each cycle.
func (p *Project) inOrder(apps []*App) (ordered []*App) {
	done := map[*App]bool{}
	var path []*App
	var visit func(app *App)
	visit = func(app *App) {
		if done[app] {
			return
		}
		path = append(path, app)
		app.Needs = slices.DeleteFunc(app.Needs, func(need *App) bool {
			start := slices.Index(path, need)
			if start < 0 {
				visit(need)
				return false
			}
			needs := app.named("needs")
			p.file.failf(needs[len(needs)-1].line, "'needs' makes a cycle: %s needs %s; take one of these out",
				app.Name, strings.Join(Names(path[start:]), " needs "))
			return true
		})
		path = path[:len(path)-1]
		done[app] = true
		ordered = append(ordered, app)
	}
	for _, app := range apps {
		visit(app)
	}
	return ordered
}

// narrow returns the apps to keep, of those that are in order. One that needed another through a third,
// which is left out, still comes after it.
func narrow(apps []*App, keep func(*App) bool) (kept []*App) {
	standsFor := map[*App][]*App{}
	for _, app := range apps {
		var needs []*App
		seen := map[*App]bool{}
		for _, need := range app.Needs {
			for _, each := range standsFor[need] {
				if !seen[each] {
					seen[each] = true
					needs = append(needs, each)
				}
			}
		}
		standsFor[app] = needs
		if keep(app) {
			app.Needs = needs
			standsFor[app] = []*App{app}
			kept = append(kept, app)
		}
	}
	return kept
}

// Names returns those of apps.
func Names(apps []*App) []string {
	names := make([]string, len(apps))
	for i, app := range apps {
		names[i] = app.Name
	}
	return names
}

// Pick narrows Apps to those that have one of the names, if any are given, and match each label selector.
func (p *Project) Pick(names, selectors []string) error {
	if len(names)+len(selectors) == 0 {
		return nil
	}
	known := Names(p.Apps)
	var errs []error
	for _, name := range names {
		if !slices.Contains(known, name) {
			advice := suggest(name, known, "see 'list -e "+p.Env+"'")
			errs = append(errs, fmt.Errorf("%s has no app %q in environment %s%s", p.file.path, name, p.Env, advice))
		}
	}
	selector, err := labels.Parse(strings.Join(selectors, ","))
	if err != nil {
		errs = append(errs, fmt.Errorf("--selector: %w", err))
	}
	if len(errs) > 0 {
		return errors.Join(errs...)
	}
	p.Apps = narrow(p.Apps, func(app *App) bool {
		isNamed := len(names) == 0 || slices.Contains(names, app.Name)
		isPicked := isNamed && (selector.Empty() || selector.Matches(labels.Set(app.pairs("labels"))))
		if !isPicked {
			p.Unpicked = append(p.Unpicked, app)
		}
		return isPicked
	})
	if len(p.Apps) == 0 {
		return fmt.Errorf("no app of environment %s has the labels %s", p.Env, selector)
	}
	return nil
}

// pairs merges the maps of a key. Each may also be written as its flag takes it, a list of KEY=VALUE.
func (a *App) pairs(name string) map[string]string {
	merged := map[string]string{}
	file := a.scope.in
	for _, k := range a.named(name) {
		for _, item := range a.scope.list(k.entry) {
			if item.Kind == yaml.MappingNode {
				for _, pair := range file.entries(item, name) {
					merged[pair.key], _ = file.scalar(pair.key, pair.value)
				}
			} else if key, value, ok := strings.Cut(item.Value, "="); ok && key != "" {
				merged[key] = value
			} else {
				file.failf(item.Line, "%s takes a map, as in {key: value}", name)
			}
		}
	}
	return merged
}

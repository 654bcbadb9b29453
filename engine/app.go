package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"davit.dev/davit/engine/internal/record"
	"davit.dev/davit/pipeline"
)

// GroupLabel is the label on an app's record that names its app group.
const GroupLabel = record.GroupLabel

// App is an app as its record describes it. A label app has only a name and a label.
type App struct {
	pipeline.App
	// VersionInferred is set if Version is the app.kubernetes.io/version that the objects agree on.
	VersionInferred bool
	// VersionStale is set if kapp has changed the app since Version was deployed.
	VersionStale bool
	// Labels and Created are those of the record.
	Labels  map[string]string
	Created time.Time
	// LastChange is zero before the first one.
	LastChange AppChange
	// Hooks has the hooks of each of [Deploy.Plugins] in davit's last deploy, unless kapp has deployed since.
	Hooks map[string][]string

	located *located
}

// AppChange is one entry in an app's history.
type AppChange struct {
	Name                  string
	StartedAt, FinishedAt time.Time
	// Successful is nil while the change runs, and if it was killed.
	Successful  *bool
	Description string
	// Namespaces has "(cluster)" for the cluster scope.
	Namespaces []string
	// By and the version are empty for a change that kapp made.
	By              string
	Version         string
	VersionInferred bool
}

func newAppChange(name string, c record.Change, note record.Deploy) AppChange {
	return AppChange{name, c.StartedAt, c.FinishedAt, c.Successful, c.Description, c.Namespaces, note.By, note.Version, note.Inferred}
}

func newApp(l *located) *App {
	app := &App{App: l.identity(), located: l}
	r := l.Record
	if r == nil {
		return app
	}
	app.Name, app.Namespace, app.Labels, app.Created = r.App(), r.Namespace, maps.Clone(r.Labels), r.Created
	note, current := r.Deploy()
	if current || !note.Inferred {
		app.Version, app.VersionInferred, app.VersionStale = note.Version, note.Inferred, !current && note.Version != ""
	}
	if !current {
		note = record.Deploy{}
	}
	app.LastChange, app.Hooks = newAppChange(r.Spec.LastChangeName, r.Spec.LastChange, note), note.Hooks
	return app
}

// Owns reports whether a live object was deployed as part of the app, and did not merely inherit its label.
func (a *App) Owns(live *pipeline.Object) bool {
	if a.located == nil || a.located.selector == nil {
		return a.App.Owns(live)
	}
	return a.located.owns(live)
}

// Rules returns [Deploy.Rules] of davit's last deploy.
func (a *App) Rules() ([]*pipeline.Object, error) {
	if a.located == nil || a.located.Record == nil {
		return nil, nil
	}
	documents, err := a.located.Record.Rules().Documents()
	if err != nil {
		return nil, fmt.Errorf("the rules stored with app '%s' are damaged: %w; deploy again, or remove it from ConfigMap %s", a.Name, err, a.located.Record.ObjectName)
	}
	rules := make([]*pipeline.Object, len(documents))
	for i, document := range documents {
		rules[i] = pipeline.NewObject(document, pipeline.Source{})
	}
	return rules, nil
}

// App reads an app's record. An app without one is a [*NotFoundError].
func (c *Client) App(ctx context.Context, t Target) (*App, error) {
	app, err := c.locateExisting(ctx, t)
	if err != nil {
		return nil, err
	}
	return newApp(app), nil
}

// Apps lists the apps of a namespace, or of all if it is empty, by namespace and
// name. A record that cannot be read is listed by name, with a warning event.
func (c *Client) Apps(ctx context.Context, namespace string) ([]*App, error) {
	if namespace != "" {
		if err := checkNamespace(namespace); err != nil {
			return nil, err
		}
	}
	records, err := record.List(ctx, c.kube, namespace, func(err error) { c.warn(err.Error()) })
	if err != nil {
		return nil, fmt.Errorf("list apps: %w", err)
	}
	// Of two records for one name the suffixed one counts, and its name sorts later.
	slices.SortFunc(records, func(a, b *record.Record) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.App(), b.App()), strings.Compare(b.ObjectName, a.ObjectName))
	})
	records = slices.CompactFunc(records, func(a, b *record.Record) bool { return a.Namespace == b.Namespace && a.App() == b.App() })
	apps := make([]*App, len(records))
	for i, r := range records {
		apps[i] = newApp(&located{Found: record.Found{Record: r}})
	}
	c.inferVersions(ctx, apps)
	return apps, nil
}

// lacksVersion reports whether only the app's objects can tell its version.
func (a *App) lacksVersion() bool {
	if r := a.located.Record; r != nil {
		_, current := r.Deploy()
		return !current && a.Version == ""
	}
	return true
}

func (a *App) inferVersion(labelled []*pipeline.Object) {
	a.Version = agreedVersion(slices.DeleteFunc(slices.Clone(labelled), func(obj *pipeline.Object) bool {
		return !a.Owns(obj) || obj.HasAnnotation(versionedAnnotation) // older versions keep older labels
	}))
	a.VersionInferred = a.Version != ""
}

// inferVersions looks at the objects of apps that kapp deployed, with one list for each kind. It is a courtesy, so it never fails.
func (c *Client) inferVersions(ctx context.Context, apps []*App) {
	apps = slices.DeleteFunc(slices.Clone(apps), func(a *App) bool { return !a.lacksVersion() || a.LabelKey != record.AppLabel })
	used := newFootprint()
	for _, app := range apps {
		used.addAll(recordedFootprint(app.located.Record))
	}
	if len(used.kinds) == 0 || c.kinds.refresh(ctx, c.kinds.catalog()) != nil {
		return
	}
	v := newView(c, c.kinds, &located{})
	v.addNamespaces(used.namespaceList()...)
	v.onlyKnown = len(v.knownNamespaces) == 1
	found, err := v.search(ctx, searchScope{
		resources: v.resourcesToList(used, snapshotScope{}), labels: record.AppLabel + "," + versionLabel, metadataOnly: true,
	})
	if err != nil {
		return
	}
	byApp := map[string][]*pipeline.Object{}
	for _, obj := range found.objects {
		id, _ := obj.Label(record.AppLabel)
		byApp[id] = append(byApp[id], obj)
	}
	for _, app := range apps {
		app.inferVersion(byApp[app.LabelValue])
	}
}

// AppChanges returns an app's history, newest first.
func (c *Client) AppChanges(ctx context.Context, t Target) ([]AppChange, error) {
	app, err := c.locateExisting(ctx, t)
	if err != nil || app.Record == nil {
		return nil, err
	}
	entries, err := record.History{Client: c.kube, Record: app.Record}.List(ctx)
	if err != nil {
		return nil, err
	}
	changes := make([]AppChange, 0, len(entries))
	for _, e := range slices.Backward(entries) {
		changes = append(changes, newAppChange(e.Name, e.Change, e.Deploy))
	}
	return changes, nil
}

// TrimAppChanges deletes all but the newest keep entries of an app's history.
func (c *Client) TrimAppChanges(ctx context.Context, t Target, keep int) (kept, deleted int, err error) {
	if keep < 0 {
		return 0, 0, fmt.Errorf("cannot keep %d app changes: the least is 0", keep)
	}
	app, err := c.locateExisting(ctx, t)
	if err != nil || app.Record == nil {
		return 0, 0, err
	}
	return record.History{Client: c.kube, Record: app.Record}.Trim(ctx, keep)
}

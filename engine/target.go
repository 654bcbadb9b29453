package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation"

	"davit.dev/davit/engine/internal/record"
	"davit.dev/davit/pipeline"
)

const labelAppPrefix = "label:"

// Target names an app, and says where to look for its objects.
type Target struct {
	// App is the app's name, or "label:" and a selector for an app with no record,
	// and so with no lock, history or version.
	App string
	// Namespace is where manifests without one go. Empty means "default".
	Namespace string
	// RecordNamespace holds the record and history. Empty means Namespace.
	RecordNamespace string
	// PreviousApp stands in if App has no record: a deploy renames it, and a delete deletes it.
	PreviousApp string
	// Suffixed names a new or moved record APP.apps.k14s.io. Both names are always looked for.
	Suffixed bool
	// IgnoreFailingAPIs goes on although an API group does not answer that the app
	// uses, or that may have objects in a Namespace to be deleted.
	IgnoreFailingAPIs bool
	// OnlyKnownNamespaces searches no namespaces but Namespace and those of the record and the manifests.
	OnlyKnownNamespaces bool
}

func (t Target) withDefaults() Target {
	t.Namespace = cmp.Or(t.Namespace, "default")
	t.RecordNamespace = cmp.Or(t.RecordNamespace, t.Namespace)
	if !strings.HasPrefix(t.App, labelAppPrefix) {
		t.App = strings.TrimSuffix(t.App, record.Suffix)
	}
	t.PreviousApp = strings.TrimSuffix(t.PreviousApp, record.Suffix)
	return t
}

func checkAppName(name string) error {
	if name == "" {
		return errors.New("the app's name is empty: give one with -a")
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("%q cannot name an app: use at most 253 lower-case letters, digits, '-' and '.', and start and end with a letter or digit", name)
	}
	return nil
}

func checkNamespace(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%q cannot name a namespace: use at most 63 lower-case letters, digits and '-'", name)
	}
	return nil
}

// located is an app that was looked for: by its selector, or by its record, which may be missing.
type located struct {
	Target
	record.Found
	selector labels.Selector // set for label apps only
}

// locate finds an app's record.
func (c *Client) locate(ctx context.Context, t Target) (*located, error) {
	app := &located{Target: t.withDefaults()}
	if err := cmp.Or(checkNamespace(app.Namespace), checkNamespace(app.RecordNamespace)); err != nil {
		return nil, err
	}
	if text, ok := strings.CutPrefix(app.App, labelAppPrefix); ok {
		var err error
		if app.selector, err = labels.Parse(text); err != nil {
			return nil, fmt.Errorf("app %q has no valid label selector: %w", app.App, err)
		}
		if app.selector.Empty() {
			return nil, fmt.Errorf("app %q would select every object: write label:KEY=VALUE", app.App)
		}
		return app, nil
	}
	err := checkAppName(app.App)
	if err == nil {
		app.Found, err = record.Find(ctx, c.kube, app.RecordNamespace, app.App)
	}
	if err == nil && app.PreviousApp != "" && app.PreviousApp != app.App {
		err = c.locatePrevious(ctx, app)
	}
	return app, err
}

func (c *Client) locatePrevious(ctx context.Context, app *located) error {
	if err := checkAppName(app.PreviousApp); err != nil {
		return err
	}
	previous, err := record.Find(ctx, c.kube, app.RecordNamespace, app.PreviousApp)
	switch {
	case err != nil || previous.Record == nil:
	case app.Record == nil:
		app.Record, app.Shadowed = previous.Record, previous.Shadowed
	case previous.Record.Spec.LabelValue == app.Record.Spec.LabelValue:
		app.Shadowed = previous.Record // a rename was cut short
	}
	return err
}

// locateExisting is locate for commands that need the app to be there.
func (c *Client) locateExisting(ctx context.Context, t Target) (*located, error) {
	app, err := c.locate(ctx, t)
	if err != nil {
		return nil, err
	}
	return app, app.mustExist()
}

func (a *located) mustExist() error {
	if a.selector == nil && a.Record == nil {
		return &NotFoundError{a.App, a.RecordNamespace}
	}
	return nil
}

// locateRecord is locate for commands that make no sense for a label app.
func (c *Client) locateRecord(ctx context.Context, t Target) (*located, error) {
	app, err := c.locateExisting(ctx, t)
	if err == nil && app.Record == nil {
		return nil, fmt.Errorf("app %q is only a label selector: it has no record or history", t.App)
	}
	return app, err
}

// survey finds the app and discovers the cluster's kinds, side by side. held is
// the app's record if its lock is ours; otherwise survey waits up to awaitLock for a run in progress.
func (c *Client) survey(ctx context.Context, t Target, held *record.Record, awaitLock time.Duration) (*located, *view, error) {
	var app *located
	served := &kinds{client: c.kube}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return served.refresh(groupCtx, nil) })
	group.Go(func() (err error) {
		app, err = c.locate(groupCtx, t)
		return err
	})
	if err := group.Wait(); err != nil {
		if unreachable, ok := errors.AsType[*ConnectionError](err); ok {
			err = unreachable // which of the two failed first is chance, and no help
		}
		return nil, nil, err
	}
	if held != nil {
		app.Record = held
	} else if awaitLock > 0 && app.Record != nil && app.Record.Busy() {
		return c.surveyAfterRival(ctx, app, served, awaitLock)
	}
	return app, newView(c, served, app), nil
}

func (c *Client) surveyAfterRival(ctx context.Context, app *located, served *kinds, timeout time.Duration) (*located, *view, error) {
	locker := c.locker(timeout)
	free, err := locker.Await(ctx, app.Record)
	if err != nil {
		return nil, nil, err
	}
	if free == nil { // deleted or renamed
		return c.survey(ctx, app.Target, nil, time.Until(locker.Deadline))
	}
	app.Record = free
	return app, newView(c, served, app), served.refresh(ctx, served.catalog())
}

// identity returns the app as stages know it. A selector that is not one key=value leaves the label empty.
func (a *located) identity() pipeline.App {
	app := pipeline.App{Name: a.App, Namespace: a.RecordNamespace}
	if a.Record != nil {
		app.LabelKey, app.LabelValue = a.Record.Spec.LabelKey, a.Record.Spec.LabelValue
		return app
	}
	if required, _ := a.selector.Requirements(); len(required) == 1 {
		if op := required[0].Operator(); op == selection.Equals || op == selection.DoubleEquals {
			app.LabelKey, app.LabelValue = required[0].Key(), required[0].ValuesUnsorted()[0]
		}
	}
	return app
}

// recordsKinds is false for a label app and for the record of an old kapp, which may have objects of any kind.
func (a *located) recordsKinds() bool { return a.Record != nil && a.Record.Spec.UsedGKs != nil }

// labels returns the selector of the app's objects.
func (a *located) labels() string {
	if a.selector != nil {
		return a.selector.String()
	}
	return a.Record.Spec.LabelKey + "=" + a.Record.Spec.LabelValue
}

// labelKeys returns the labels that make an object part of the app.
func (a *located) labelKeys() []string {
	if a.selector == nil {
		return []string{a.Record.Spec.LabelKey}
	}
	var keys []string
	required, _ := a.selector.Requirements()
	for _, r := range required {
		if !r.Matches(labels.Set{}) {
			keys = append(keys, r.Key())
		}
	}
	return keys
}

// selects reports whether a live object carries the app's label.
func (a *located) selects(live *pipeline.Object) bool {
	if a.selector == nil {
		return a.identity().Labels(live)
	}
	set := labels.Set{}
	for key := range live.Map("metadata", "labels") {
		set[key], _ = live.Label(key)
	}
	return a.selector.Matches(set)
}

// owns reports whether a live object was deployed as part of the app, and did not merely inherit its label.
func (a *located) owns(live *pipeline.Object) bool {
	if a.selector == nil {
		return a.identity().Owns(live)
	}
	// A selector need not name one label, and any of the object's will do to test its identity.
	for key := range live.Map("metadata", "labels") {
		value, _ := live.Label(key)
		return a.selects(live) && pipeline.App{LabelKey: key, LabelValue: value}.Owns(live)
	}
	return false
}

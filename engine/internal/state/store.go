// Package state finds and keeps what is stored about an app: its record, lock, history and revisions.
package state

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/user"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"davit.dev/davit/engine/internal/event"
	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/engine/internal/state/record"
)

const defaultLockTimeout = 5 * time.Minute

// Store reaches the state of the apps in one cluster.
type Store struct {
	Kube   *kube.Client
	Events event.Sink
	// User names who is deploying. The default is user@host.
	User  string
	Lease time.Duration
}

// NotFoundError means that an app has no record.
type NotFoundError struct{ App, Namespace string }

func (e *NotFoundError) Error() string {
	return fmt.Sprintf("App '%s' (namespace: %s) does not exist", e.App, e.Namespace)
}

// Who names the person or job behind the store.
func (s Store) Who() string {
	if s.User != "" {
		return s.User
	}
	name := "unknown"
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	host, _ := os.Hostname() // it only labels the lock
	return name + "@" + cmp.Or(host, "unknown")
}

// Locker waits for another run for at most timeout; zero selects the default.
func (s Store) Locker(timeout time.Duration) record.Locker {
	return record.Locker{
		Client: s.Kube, Holder: s.Who(), Lease: s.Lease,
		Deadline: time.Now().Add(cmp.Or(timeout, defaultLockTimeout)),
		Waiting:  func(holder string) { s.Events(event.Event{Type: event.Locked, Message: holder}) },
	}
}

// History returns the app changes of a record.
func (s Store) History(r *record.Record) record.History {
	return record.History{Client: s.Kube, Record: r}
}

// WindDown returns a context for what must be written even after an interrupt.
func WindDown(ctx context.Context) (context.Context, context.CancelFunc) {
	return kube.WithGrace(ctx, 20*time.Second)
}

// Locate finds an app's record.
func (s Store) Locate(ctx context.Context, t Target) (*App, error) {
	app := &App{Target: t.WithDefaults()}
	if err := cmp.Or(CheckNamespace(app.Namespace), CheckNamespace(app.RecordNamespace)); err != nil {
		return nil, err
	}
	if text, ok := strings.CutPrefix(app.App, labelAppPrefix); ok {
		var err error
		if app.Selector, err = labels.Parse(text); err != nil {
			return nil, fmt.Errorf("app %q has no valid label selector: %w", app.App, err)
		}
		if app.Selector.Empty() {
			return nil, fmt.Errorf("app %q would select every object: write label:KEY=VALUE", app.App)
		}
		return app, nil
	}
	err := checkAppName(app.App)
	if err == nil {
		app.Found, err = record.Find(ctx, s.Kube, app.RecordNamespace, app.App)
	}
	if err == nil && app.PreviousApp != "" && app.PreviousApp != app.App {
		err = s.locatePrevious(ctx, app)
	}
	return app, err
}

func (s Store) locatePrevious(ctx context.Context, app *App) error {
	if err := checkAppName(app.PreviousApp); err != nil {
		return err
	}
	previous, err := record.Find(ctx, s.Kube, app.RecordNamespace, app.PreviousApp)
	switch {
	case err != nil || previous.Record == nil:
	case app.Record == nil:
		app.Record, app.Shadowed = previous.Record, previous.Shadowed
	case previous.Record.Spec.LabelValue == app.Record.Spec.LabelValue:
		app.Shadowed = previous.Record // a rename was cut short
	}
	return err
}

// LocateExisting is Locate for commands that need the app to be there.
func (s Store) LocateExisting(ctx context.Context, t Target) (*App, error) {
	app, err := s.Locate(ctx, t)
	if err != nil {
		return nil, err
	}
	return app, app.MustExist()
}

// LocateRecord is Locate for commands that make no sense for a label app.
func (s Store) LocateRecord(ctx context.Context, t Target) (*App, error) {
	app, err := s.Locate(ctx, t)
	if err != nil {
		return nil, err
	}
	return app, app.MustHaveRecord()
}

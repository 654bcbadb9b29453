package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"davit.dev/davit/engine/internal/revision"
	"davit.dev/davit/pipeline"
)

// Plugin is a plugin that takes part in a deploy.
type Plugin struct {
	Name, Digest string
	Hooks        []string
}

func storedPlugins(plugins []Plugin) []revision.Plugin {
	stored := make([]revision.Plugin, len(plugins))
	for i, plugin := range plugins {
		stored[i] = revision.Plugin(plugin)
	}
	return stored
}

func pluginsOf(stored []revision.Plugin) []Plugin {
	plugins := make([]Plugin, len(stored))
	for i, plugin := range stored {
		plugins[i] = Plugin(plugin)
	}
	return plugins
}

// hooksOf returns each plugin's hooks by its name, as the record has them.
func hooksOf(plugins []Plugin) map[string][]string {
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

// Setup is what a [Deploy] said about how its pipeline was put together.
type Setup struct {
	Rules    []*pipeline.Object
	Settings map[string]string
	Plugins  []Plugin
}

// Rebuild returns the pipeline for a stored deploy of app. Its Transform stages
// are not run, since what is stored has been through them.
type Rebuild func(app *App, stored Setup) (pipeline.Pipeline, error)

// Revision describes one of an app's last deploys.
type Revision struct {
	Number int
	// Time is when the deploy started, and By who ran it.
	Time time.Time
	By   string
	// Version is the app's; VersionInferred is as in [App].
	Version         string
	VersionInferred bool
	Succeeded       bool
	// Partial marks a patch or a filtered deploy. Its revision is Whole, and can
	// be deployed, if there was a whole one to merge it into.
	Partial, Whole bool
	// Restores is the number of the revision that this one rolled back to, or zero.
	Restores int
	// Current is set if nothing has changed the app since.
	Current bool
	Objects int
	Plugins []Plugin
}

func newRevision(h revision.Header, app *located) Revision {
	return Revision{
		Number: h.Number, Time: h.Time, By: h.Who, Version: h.AppVersion, VersionInferred: h.Inferred, Succeeded: h.Succeeded,
		Partial: h.Partial, Whole: h.Whole, Restores: h.Restores, Current: h.Change == changeID(app.Record),
		Objects: h.Objects, Plugins: pluginsOf(h.Plugins),
	}
}

// RevisionContent is what a revision stores. It holds real Secret values.
type RevisionContent struct {
	Setup
	// Manifests are those after the Transform stages, in their final namespaces.
	Manifests []*pipeline.Object
	// Withheld are the app's Secrets in other namespaces, which were not stored.
	Withheld []pipeline.ID
}

// History returns an app's revisions, oldest first.
func (c *Client) History(ctx context.Context, t Target) ([]Revision, error) {
	app, store, err := c.locateRevisions(ctx, t)
	if err != nil {
		return nil, err
	}
	revisions := make([]Revision, len(store.History))
	for i, header := range store.History {
		revisions[i] = newRevision(header, app)
	}
	return revisions, nil
}

// ReadRevision returns what the revision with that number stores.
func (c *Client) ReadRevision(ctx context.Context, t Target, number int) (*RevisionContent, error) {
	app, store, err := c.locateRevisions(ctx, t)
	if err != nil {
		return nil, err
	}
	header, err := store.Find(number)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", app, err)
	}
	content, err := store.Read(ctx, header)
	if err != nil {
		return nil, err
	}
	return &RevisionContent{setupOf(header, content), content.Objects, content.Withheld}, nil
}

func setupOf(header revision.Header, content *revision.Content) Setup {
	return Setup{Rules: content.Rules, Settings: content.Settings, Plugins: pluginsOf(header.Plugins)}
}

func (c *Client) locateRevisions(ctx context.Context, t Target) (*located, *revision.Store, error) {
	app, err := c.locateRecord(ctx, t)
	if err != nil {
		return nil, nil, err
	}
	store, err := c.openRevisions(ctx, app.Record)
	return app, store, err
}

// awaitRevisions is locateRevisions once a run in progress, whose revision is yet to come, has ended.
func (c *Client) awaitRevisions(ctx context.Context, t Target, timeout time.Duration) (*located, *revision.Store, error) {
	app, store, err := c.locateRevisions(ctx, t)
	if err != nil || timeout <= 0 || !app.Record.Busy() {
		return app, store, err
	}
	if _, err := c.locker(timeout).Await(ctx, app.Record); err != nil {
		return nil, nil, err
	}
	return c.locateRevisions(ctx, t)
}

// String names the app in a message.
func (a *located) String() string {
	return fmt.Sprintf("app '%s' (namespace: %s)", a.App, a.RecordNamespace)
}

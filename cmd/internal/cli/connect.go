package cli

import (
	"context"
	"fmt"
	"strings"

	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/engine"
)

// connect returns the session's client. The first call makes it, and prints
// which cluster it is for.
func (s *session) connect(ctx context.Context) (*engine.Client, error) {
	if s.client != nil {
		return s.client, nil
	}
	config, err := s.global.cluster.restConfig()
	if err != nil {
		return nil, err
	}
	config.UserAgent = "davit/" + thisBuild().Version
	if s.client, err = engine.New(config, engine.Options{Log: s.log, OnEvent: s.onEvent}); err != nil {
		return nil, err
	}
	if !s.dataOnly {
		s.ui.Banner(func() string { return banner(ctx, s.client) })
	}
	return s.client, nil
}

// connectTo connects for a command about one app.
func (s *session) connectTo(ctx context.Context, app *appFlags) (*engine.Client, engine.Target, error) {
	if err := app.resolve(s); err != nil {
		return nil, engine.Target{}, err
	}
	client, err := s.connect(ctx)
	return client, app.target(), err
}

func banner(ctx context.Context, client *engine.Client) string {
	text := fmt.Sprintf("Target cluster '%s'", client.Server())
	switch oldest, count, err := client.Nodes(ctx); {
	case err != nil || count == 0: // the nodes are only a help in recognising the cluster
	case count == 1:
		text += fmt.Sprintf(" (nodes: %s)", oldest)
	default:
		text += fmt.Sprintf(" (nodes: %s, %d+)", oldest, count-1)
	}
	return ui.Safe(text)
}

func (s *session) onEvent(event engine.Event) {
	switch event.Type {
	case engine.EventWarning:
		s.ui.Warn(event.Message)
	case engine.EventServerWarning:
		s.showServerWarning(event.Message)
	case engine.EventLocked:
		s.ui.Notice(ui.Safe("Waiting for the app's lock, which is held by " + event.Message))
	default:
		if handle := s.applying.Load(); handle != nil {
			(*handle)(event)
		}
	}
}

// showServerWarning prints the warning of a write among the progress lines, where
// scripts written for kapp look. A person has mostly had it from the dry-run.
func (s *session) showServerWarning(text string) {
	shown := false
	for message := range s.warned.Range {
		shown = shown || strings.HasPrefix(message.(string), text) // the finding of a typo says more
	}
	switch text = s.scrub(text); {
	case !s.global.cluster.warnings:
	case s.kapp() || s.ui.ShowsLines() && !s.ui.Live():
		s.ui.Progress("Warning: " + ui.Safe(text))
	case !shown:
		s.ui.Warn(text)
	}
}

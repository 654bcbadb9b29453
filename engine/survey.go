package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine/internal/plan"
	"davit.dev/davit/engine/internal/state/revision"
	"davit.dev/davit/pipeline"
)

// Survey is a read of an app that goes on while its manifests are being read. It serves one plan.
type Survey struct {
	done   chan struct{}
	survey *plan.Survey
	err    error

	mu     sync.Mutex
	taken  bool
	stored []byte
}

// Survey starts to read an app, and returns at once. awaitLock is as in [Selection].
func (c *Client) Survey(ctx context.Context, t Target, awaitLock time.Duration) *Survey {
	s := &Survey{done: make(chan struct{})}
	go func() {
		defer close(s.done)
		if s.survey, s.err = plan.NewSurvey(ctx, c.store(t), t.internal(), nil, awaitLock); s.err == nil {
			s.survey.View.Prefetch(ctx)
		}
	}()
	return s
}

// Surveyed is what a source may want to know of an app and its cluster.
type Surveyed struct {
	// App is nil if it has no record yet.
	App *App
	// Installed is set once a deploy of the app has succeeded.
	Installed bool
	Cluster   pipeline.Cluster
	// APIVersions has each served group/version, and each group/version/Kind.
	APIVersions []string
}

// Wait returns the result.
func (s *Survey) Wait(ctx context.Context) (Surveyed, error) {
	select {
	case <-s.done:
	case <-ctx.Done():
		return Surveyed{}, context.Cause(ctx)
	}
	if s.err != nil {
		return Surveyed{}, export(s.err)
	}
	found := Surveyed{Installed: s.survey.App.Record.Installed(), Cluster: s.survey.View, APIVersions: s.survey.View.Kinds.APIVersions()}
	if r := s.survey.App.Record; r != nil && r.Stored() {
		found.App = newApp(s.survey.App)
	}
	return found, nil
}

// Newest returns the app's newest revision, or nil if it has none or that may not be read.
func (s *Survey) Newest(ctx context.Context) *Revision {
	if _, err := s.Wait(ctx); err != nil {
		return nil
	}
	if header, _ := s.survey.Past.Newest(); header != nil {
		return new(newRevision(*header, s.survey.App))
	}
	return nil
}

// Generated returns [Deploy.Generated] of the newest revision, or nil.
func (s *Survey) Generated(ctx context.Context) ([]byte, error) {
	if _, err := s.Wait(ctx); err != nil {
		return nil, err
	}
	if _, err := s.survey.Past.Revisions(); err != nil && !errors.Is(err, revision.ErrNone) && !apierrors.IsForbidden(err) {
		return nil, err
	}
	content, err := s.survey.Past.Content(ctx)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stored = content.Generated
	return s.stored, nil
}

func (s *Survey) generated() []byte {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stored
}

// take returns nil for a nil survey, and for one that has served its plan.
func (s *Survey) take(ctx context.Context) (*plan.Survey, error) {
	if s == nil {
		return nil, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken {
		return nil, nil
	}
	s.taken = true
	if _, err := s.Wait(ctx); err != nil {
		return nil, err
	}
	return s.survey, nil
}

// ServerVersion returns the Kubernetes version of the API server, such as v1.34.3.
func (c *Client) ServerVersion(ctx context.Context) (string, error) { return c.kube.Version(ctx) }

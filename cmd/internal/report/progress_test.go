package report

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

// playRollout shows a deploy in which a Job is retried and a Deployment takes a
// minute to end as last says. It calls snapshot at moments of interest.
func playRollout(t *testing.T, plan Plan, d display, last engine.Event, snapshot func()) {
	now := time.Date(2030, 1, 2, 15, 4, 5, 0, time.UTC)
	pass := func(span time.Duration) {
		for end := now.Add(span); now.Before(end); {
			now = now.Add(tickInterval)
			d.tick(now)
		}
	}
	send := func(e engine.Event) { d.event(e, now) }
	each := func(change *pipeline.Change, types ...engine.EventType) {
		for _, eventType := range types {
			send(engine.Event{Type: eventType, Change: change})
		}
	}
	site, job, web := find(t, plan, "cm/site"), find(t, plan, "job/migrate"), find(t, plan, "deploy/web")

	send(engine.Event{Type: engine.EventStarted, Progress: engine.Progress{Total: 3}})
	send(engine.Event{Type: engine.EventReleased, Changes: []*pipeline.Change{site, job}})
	each(site, engine.EventApplying, engine.EventApplied, engine.EventDone)
	each(job, engine.EventApplying)
	for range 2 {
		send(engine.Event{Type: engine.EventRetrying, Change: job, Err: errors.New("the webhook is down")})
	}
	pass(tickInterval)
	snapshot()
	each(job, engine.EventApplied, engine.EventDone)
	send(engine.Event{Type: engine.EventReleased, Changes: []*pipeline.Change{web}})
	each(web, engine.EventApplying, engine.EventApplied)
	send(engine.Event{Type: engine.EventWaiting, Change: web, Readiness: pipeline.Readiness{State: pipeline.Waiting, Message: "Waiting for 2 unavailable replicas"}})
	below := parse(t, "pods.yaml", `
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web-1, namespace: shop}}
---
apiVersion: v1
kind: Pod
metadata: {name: web-1-a, namespace: shop}
status: {phase: Pending, containerStatuses: [{name: web, state: {waiting: {reason: ImagePullBackOff}}}]}
`)
	for range 31 {
		pass(childrenInterval)
		d.children(web, below, now)
	}
	snapshot()
	last.Change = web
	send(last)
	send(engine.Event{Type: engine.EventFinished, Err: last.Err})
	d.close(now)
}

var (
	becomesReady = engine.Event{Type: engine.EventDone}
	failsLoudly  = engine.Event{
		Type: engine.EventFailed, Err: errors.New("failed"),
		Readiness: pipeline.Readiness{State: pipeline.Failed, Message: "cannot log in with canary-new\x1b[2J"},
	}
)

func TestPlainProgress(t *testing.T) {
	for name, last := range map[string]engine.Event{"progress.txt": becomesReady, "progress-failed.txt": failsLoudly} {
		view, plan := shop(t)
		var text strings.Builder
		playRollout(t, plan, newPlainProgress(view, PlainStyle{}, func(line string) { text.WriteString(line + "\n") }), last, func() {})
		golden(t, name, text.String())
	}
}

// screen is a terminal as its user would see it.
type screen struct {
	width, height int
	lines, footer []string
}

func (s *screen) Progress(line string)      { s.lines = append(s.lines, line) }
func (s *screen) SetFooter(lines []string)  { s.footer = lines }
func (s *screen) Size() (width, height int) { return s.width, s.height }

func (s *screen) String() string {
	return strings.Join(s.lines, "\n") + "\n~~~ redrawn:\n" + strings.Join(s.footer, "\n") + "\n\n"
}

func TestLiveProgress(t *testing.T) {
	for _, width := range []int{80, 160} {
		view, plan := shop(t)
		view.Color = width == 160
		s := &screen{width: width, height: 24}
		var frames strings.Builder
		playRollout(t, plan, newLiveProgress(view, s), failsLoudly, func() { frames.WriteString(s.String()) })
		golden(t, fmt.Sprintf("progress-live-%d.txt", width), frames.String()+s.String())
	}
}

func TestTheFooterFitsTheTerminal(t *testing.T) {
	for _, s := range []*screen{{width: 80, height: 24}, {width: 30, height: 6}, {width: 8, height: 4}} {
		p, now := newLiveProgress(View{}, s), time.Now()
		p.event(engine.Event{Type: engine.EventStarted, Progress: engine.Progress{Total: 100}}, now)
		for i := range 100 {
			change := &pipeline.Change{Op: pipeline.Create, ID: pipeline.ID{Kind: "Thing", Name: fmt.Sprint(strings.Repeat("界", i), i)}}
			p.event(engine.Event{Type: engine.EventWaiting, Change: change, Readiness: pipeline.Readiness{Message: strings.Repeat(awkward, 3)}}, now)
		}
		p.tick(now)
		if len(s.footer) == 0 || len(s.footer) >= s.height {
			t.Errorf("%d lines on a terminal of %d", len(s.footer), s.height)
		}
		for _, line := range s.footer {
			wantNoControlCodes(t, "the footer", line)
			if ui.Width(line) >= s.width || strings.Contains(line, "\n") {
				t.Errorf("%q does not fit into %d columns", line, s.width)
			}
		}
	}
}

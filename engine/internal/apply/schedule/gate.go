package schedule

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"davit.dev/davit/engine/internal/event"
	"davit.dev/davit/pipeline"
)

// gate is the one place where a stage is asked before a write. A task goes from due to asked, and then on
// to the queue, or to held and after the interval back to due. One question is out at a time, about all that are due.
type gate struct {
	due, asked, held []*task
	answers          chan gateAnswer
	again            <-chan time.Time
	// told has why each held change is held.
	told map[*pipeline.Change]string
}

// recheckInterval is for a gate that asks to be asked again soon.
const recheckInterval = 500 * time.Millisecond

type gateAnswer struct {
	verdicts []pipeline.Readiness
	err      error
}

func (g *gate) isEmpty() bool { return len(g.due)+len(g.asked)+len(g.held) == 0 }

func (r *run) askGate(ctx context.Context, goroutines *sync.WaitGroup) {
	g := &r.gate
	if len(g.due) == 0 || g.asked != nil {
		return
	}
	g.asked, g.due = g.due, nil
	changes := make([]*pipeline.Change, len(g.asked))
	for i, t := range g.asked {
		changes[i] = t.Change
	}
	goroutines.Go(func() {
		verdicts, err := r.Gate(ctx, changes)
		g.answers <- gateAnswer{verdicts, err}
	})
}

func (r *run) heedGate(answer gateAnswer) {
	g := &r.gate
	asked := g.asked
	if g.asked = nil; r.stopped {
		return
	}
	if answer.err != nil {
		r.failures = append(r.failures, answer.err)
		r.halt()
		return
	}
	if g.told == nil {
		g.told = map[*pipeline.Change]string{}
	}
	interval := r.GateInterval
	for i, t := range asked {
		verdict := answer.verdicts[i]
		why := strings.TrimSuffix(verdict.By.String()+": "+verdict.Message, ": ")
		switch verdict.State {
		case pipeline.Failed:
			t.State, t.Err = Rejected, &ChangeError{Change: t.Change, Err: errors.New("stopped by " + why)}
			r.failures = append(r.failures, t.Err)
			r.emit(event.Event{Type: event.Failed, Change: t.Change, Err: t.Err})
			r.halt()
		case pipeline.Waiting:
			g.held, t.Readiness = append(g.held, t), verdict
			if verdict.Recheck {
				interval = min(interval, recheckInterval)
			}
			if why = "held by " + why; g.told[t.Change] != why {
				g.told[t.Change] = why
				r.emit(event.Event{Type: event.Held, Change: t.Change, Readiness: verdict, Message: why})
			}
		default:
			delete(g.told, t.Change)
			r.queue = append(r.queue, t)
		}
	}
	if len(g.held) > 0 && g.again == nil {
		g.again = time.After(interval)
	}
}

package pipeline

import (
	"context"
	"fmt"
)

// Gate is asked about changes whose turn has come, before they are sent.
type Gate interface {
	Stage
	// Gate returns one answer for each change. Waiting holds the change, which is
	// asked about again after the wait-check interval; Failed stops the run; any
	// other answer lets the change go. The changes are copies, so a gate cannot edit.
	Gate(ctx context.Context, env *Env, changes []*Change) ([]Readiness, error)
}

// Admit asks every gate, and returns the strictest answer for each change: Failed,
// then Waiting, and Ready if no gate objects.
func (p Pipeline) Admit(ctx context.Context, env *Env, changes []*Change) ([]Readiness, error) {
	verdicts := make([]Readiness, len(changes))
	for i := range verdicts {
		verdicts[i].State = Ready
	}
	for _, stage := range p.Gate {
		copies := make([]*Change, len(changes))
		for i, change := range changes {
			copies[i] = new(*change)
		}
		answers, err := stage.Gate(ctx, env.forStage(stage), copies)
		if err != nil {
			return nil, err
		}
		if len(answers) != len(changes) {
			return nil, fmt.Errorf("%s answered for %d of %d changes", stage.Stage(), len(answers), len(changes))
		}
		for i, answer := range answers {
			if answer.By == (Origin{}) {
				answer.By = stage.Stage()
			}
			if so := verdicts[i].State; answer.State == Failed && so != Failed || answer.State == Waiting && so == Ready {
				verdicts[i] = answer
			}
		}
	}
	return verdicts, nil
}

package apply

import (
	"context"
	"sync"

	"davit.dev/davit/pipeline"
)

// judge gathers the questions of many workers into batches, since a call to a plugin has a fixed cost.
type judge struct {
	stages pipeline.Pipeline
	env    func() *pipeline.Env

	asking sync.Mutex // held during a call to the stages
	mu     sync.Mutex
	open   []*question
}

type question struct {
	live     *pipeline.Object
	answered bool // guarded by asking, like the answer
	verdict  pipeline.Readiness
	err      error
}

// ask returns the verdict on one object. Whoever gets its turn asks for all who are waiting.
func (j *judge) ask(ctx context.Context, live *pipeline.Object) (pipeline.Readiness, error) {
	q := &question{live: live}
	j.mu.Lock()
	j.open = append(j.open, q)
	j.mu.Unlock()

	j.asking.Lock()
	defer j.asking.Unlock()
	if !q.answered {
		j.mu.Lock()
		batch := j.open
		j.open = nil
		j.mu.Unlock()
		j.answer(ctx, batch)
	}
	return q.verdict, q.err
}

func (j *judge) answer(ctx context.Context, batch []*question) {
	objects := make([]*pipeline.Object, len(batch))
	for i, q := range batch {
		objects[i] = q.live
	}
	verdicts, err := j.stages.Readiness(ctx, j.env(), objects)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	for i, q := range batch {
		if q.answered, q.err = true, err; err == nil {
			q.verdict = verdicts[i]
		}
	}
}

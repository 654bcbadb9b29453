package operation

import (
	"context"
	"reflect"
	"sync"

	"davit.dev/davit/cmd/internal/operation/chain"
	"davit.dev/davit/engine"
)

// Set deploys and deletes apps by one plan and one approval. The apps run side by side along their needs:
// if one fails, what needs it is not started, and the rest finishes.
type Set struct {
	Members []Member
	// DiffOnly stops once the plans are shown.
	DiffOnly bool
}

// Member is one app of a set. It has either a Deploy or a Delete.
type Member struct {
	Deploy *Deploy
	Delete *Delete
	// Needs has the places, in the set, of earlier members that must succeed before this one starts.
	Needs []int
	Origin
}

// Run plans the set and carries it out. It returns the runs that have a plan, in the order of their members.
func (s Set) Run(ctx context.Context, env Env, user User) ([]*Run, error) {
	var loaded chains
	defer loaded.close()
	tasks, err := s.tasks(ctx, env, &loaded)
	if err != nil {
		return nil, err
	}
	return execute(ctx, env, user, s.DiffOnly, tasks...)
}

// Plan returns a run with a plan for each member, and shows nothing.
func (s Set) Plan(ctx context.Context, env Env) ([]*Run, error) {
	var loaded chains
	defer loaded.close()
	tasks, err := s.tasks(ctx, env, &loaded)
	if err != nil {
		return nil, err
	}
	return plan(ctx, env, tasks)
}

// Review plans the set and shows it. Unless DiffOnly is set, it returns the plans as the text of one file.
func (s Set) Review(ctx context.Context, env Env, user User) (runs []*Run, file []byte, err error) {
	if runs, err = s.Plan(ctx, env); err != nil {
		return nil, nil, err
	}
	if err := show(ctx, user, runs, false); err != nil || s.DiffOnly {
		return runs, nil, err
	}
	var plans []*engine.Plan
	for _, run := range runs {
		if run.Missing == nil {
			plans = append(plans, run.Plan)
		}
	}
	file, err = env.Client.SavePlans(ctx, plans...)
	return runs, file, err
}

func (s Set) tasks(ctx context.Context, env Env, loaded *chains) ([]task, error) {
	tasks := make([]task, len(s.Members))
	errs := make([]error, len(s.Members))
	for i, member := range s.Members {
		if member.Deploy != nil {
			tasks[i], errs[i] = member.Deploy.task(ctx, env, loaded)
		} else {
			tasks[i], errs[i] = member.Delete.task(ctx, env, loaded)
		}
		tasks[i].needs = member.Needs
		tasks[i].origin = member.Origin
	}
	return tasks, failuresOf(tasks, errs)
}

// chains has the plugins of a command's apps. Those that name the same ones share them.
type chains struct {
	mu     sync.Mutex
	loaded []loadedChain
}

type loadedChain struct {
	request chain.Request
	chain   *chain.Chain
	err     error
}

func (c *chains) load(ctx context.Context, env Env, plugins Plugins, objects int) (*chain.Chain, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, loaded := range c.loaded {
		if reflect.DeepEqual(loaded.request, plugins.Request) {
			return loaded.chain, loaded.err
		}
	}
	loaded, err := plugins.load(ctx, env, objects)
	c.loaded = append(c.loaded, loadedChain{plugins.Request, loaded, err})
	return loaded, err
}

func (c *chains) close() {
	for _, loaded := range c.loaded {
		loaded.chain.Close()
	}
}

// only returns the run of a set of one, or nil.
func only(runs []*Run) *Run {
	if len(runs) == 0 {
		return nil
	}
	return runs[0]
}

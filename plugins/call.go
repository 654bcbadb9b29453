package plugins

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins/internal/sandbox"
	"davit.dev/davit/plugins/internal/secrets"
	"davit.dev/davit/sdk/abi"
)

// allowedReplies are the lines that a hook may write besides findings, lookups and errors.
var allowedReplies = map[string][]string{
	abi.Transform: {"object", "edits", "drop"}, abi.Rebase: {"object", "edits"},
	abi.Refs: {"ref"}, abi.Order: {"edge"}, abi.Ready: {"status"},
	abi.Parse: {"object"}, abi.Diff: {"same"}, abi.Gate: {"status"},
}

// item is what a plugin is told about one object.
type item struct {
	place        int // its index in the stage's own input
	op           string
	object, live *pipeline.Object
	// file is set for parse, where object is empty and only has the file as its source.
	file *pipeline.File
}

func (it item) target() *pipeline.Object { return cmp.Or(it.object, it.live) }

// call is one run of a hook.
type call struct {
	*stage
	hook  string
	env   *pipeline.Env
	items []item
	// locations is set for a KRM function, and has an entry for each place.
	locations []krmLocation

	vault      *secrets.Vault
	scrubber   *pipeline.Scrubber
	answered   int // how much of stdout has been searched for lookups
	usedRandom bool
	findings   []pipeline.Finding
	// lookups has the cluster's last answer to each question, so that a trial is told the same.
	lookups     map[string][]*pipeline.Object
	lookupBytes int64
	// trialTime is set for a run that is only compared with another. Its clock and randomness repeat, whatever is granted.
	trialTime time.Time
}

func (s *stage) newCall(hook string, env *pipeline.Env) *call {
	c := &call{stage: s, hook: hook, env: env, lookups: map[string][]*pipeline.Object{}}
	c.vault = secrets.NewVault(s.granted(abi.GrantSecrets), c.namespace())
	return c
}

// objectCall offers each of the objects.
func (s *stage) objectCall(hook string, env *pipeline.Env, objects []*pipeline.Object) *call {
	c := s.newCall(hook, env)
	for i, obj := range objects {
		c.offer(item{place: i, object: obj})
	}
	return c
}

// offer adds an item if the hook wants it. Either side counts, so that an edit which takes a
// label away cannot slip past a check that matches on it.
func (c *call) offer(it item) {
	if c.wants(c.hook, it.object) || c.wants(c.hook, it.live) {
		c.items = append(c.items, it)
	}
}

// idle reports whether the call can be skipped. A transform that asks for everything runs
// even on nothing, since it may generate objects.
func (c *call) idle() bool {
	generates := c.hook == abi.Transform && len(c.module.Description.Hooks[c.hook]) == 0 && c.options.Match == nil
	return len(c.items) == 0 && !generates
}

// run calls the hook, reports its findings, and returns its other lines with valid IDs.
func (c *call) run(ctx context.Context) ([]reply, error) {
	if c.idle() {
		return nil, nil
	}
	if c.module.isKRM {
		return c.runKRM(ctx)
	}
	input, err := c.encodeInput()
	if err != nil {
		return nil, c.fail(nil, err)
	}
	result, runErr := c.execute(ctx, input, c.answerLookups)
	var replies []reply
	if !errors.Is(runErr, sandbox.ErrOutput) {
		replies, err = parseReplies(result.Stdout, len(c.items))
	}
	editErr := c.applyEdits(replies)
	stderr := c.forwardLog(result.Stderr, runErr != nil)
	if i := slices.IndexFunc(replies, func(r reply) bool { return r.Error != "" }); i >= 0 {
		return nil, c.fail(c.place(replies[i]), errors.New(replies[i].Error))
	}
	if c.hook == abi.Check && errors.Is(runErr, errNoCluster) {
		// The rest of it is skipped, but what it has found so far needed no cluster.
		if _, err := c.sort(replies); err != nil {
			return nil, err
		}
	}
	if runErr != nil {
		err = explainFailure(runErr, stderr, c.options)
	}
	if err != nil {
		return nil, c.fail(c.item(result.Item), err)
	}
	if editErr != nil {
		return nil, editErr
	}
	return c.sort(replies)
}

func (c *call) encodeInput() (input []byte, err error) {
	app := c.env.App
	request := abi.Request{
		ABI: abi.Version, Hook: c.hook, Config: c.config, App: abi.App{Name: app.Name, Namespace: app.Namespace, Version: app.Version},
		Operation: c.operation(), Partial: c.env.Partial, Namespace: c.namespace(), Grants: c.options.Grants,
	}
	if c.hook == abi.Gate {
		request.PlanDigest = c.env.PlanDigest
	}
	if input, err = json.Marshal(request); err != nil {
		return nil, err
	}
	input = append(input, '\n')
	for id, it := range c.items {
		line := map[string]any{"id": int64(id)}
		if it.op != "" {
			line["op"] = it.op
		}
		if source := it.target().Source(); source.File != "" {
			line["source"] = map[string]any{"file": filepath.ToSlash(source.File), "line": int64(source.Line)}
		}
		if it.file != nil {
			line["file"] = encodeFile(*it.file)
		} else if it.object != nil {
			line["object"] = c.vault.Conceal(it.object)
		}
		if it.live != nil {
			line["live"] = c.vault.Conceal(it.live)
		}
		if input, err = pipeline.AppendJSON(input, line); err != nil {
			return nil, fmt.Errorf("encode %s: %w", it.target().ID(), err)
		}
		input = append(input, '\n')
		if id == 16 {
			input = slices.Grow(input, min(len(input)/16*len(c.items), 16<<20)) // spares most of the copying
		}
	}
	return append(input, closingLine...), nil
}

// operation is never empty, since the SDK takes that for an old davit.
func (c *call) operation() string { return cmp.Or(c.env.Operation, abi.OperationRender) }

func (c *call) namespace() string { return cmp.Or(c.env.Namespace, c.env.App.Namespace) }

func (c *call) execute(ctx context.Context, input []byte, more func(context.Context, []byte) ([]byte, error)) (sandbox.Result, error) {
	c.log.Debug("calling "+c.hook, "objects", len(c.items))
	result, err := c.module.sandbox.Run(ctx, sandbox.Call{
		Name: c.module.Description.Name, Input: input, More: more, Restart: func() { c.answered = 0 },
		Timeout: c.options.Timeout, Memory: uint64(c.options.Memory), Heavy: c.module.isKRM,
		Clock: c.granted(abi.GrantClock), SlowFrom: c.trialTime, Random: c.granted(abi.GrantRandom) && c.trialTime.IsZero(),
	})
	c.usedRandom = result.UsedRandom
	return result, err
}

// sort checks the lines of a complete reply, and takes out the findings.
func (c *call) sort(replies []reply) ([]reply, error) {
	var findings []pipeline.Finding
	var skipped error // a check that wants a cluster still has its findings reported
	answers := replies[:0]
	for _, r := range replies {
		kind := r.kind()
		switch {
		case r.ID != nil && c.subject(r) == nil:
			return nil, c.fail(nil, fmt.Errorf("it answered for id %d, which it was not given", *r.ID))
		case r.From != nil && c.item(r.From) == nil:
			return nil, c.fail(nil, fmt.Errorf("it made an object from id %d, which it was not given", *r.From))
		case r.List != nil || r.Lookup != nil:
			// One that was never waited for is refused all the same.
			if err := c.checkQuestion(r); c.hook == abi.Check && errors.Is(err, errNoCluster) {
				skipped = cmp.Or(skipped, c.fail(nil, err))
			} else if err != nil {
				return nil, c.fail(nil, err)
			}
		case r.Finding != nil:
			finding, err := c.finding(r)
			if err != nil {
				return nil, c.fail(c.subject(r), err)
			}
			findings = append(findings, finding)
		case !slices.Contains(allowedReplies[c.hook], kind):
			return nil, c.fail(c.subject(r), fmt.Errorf("this hook cannot answer with %q", kind))
		case r.ID == nil && r.Edge == nil && (r.tree == nil || c.hook != abi.Transform):
			return nil, c.fail(nil, fmt.Errorf("its %q line has no id", kind))
		default:
			answers = append(answers, r)
		}
	}
	return answers, cmp.Or(c.report(findings), skipped)
}

func (c *call) checkQuestion(r reply) error {
	if r.List != nil {
		return c.checkList(*r.List)
	}
	return c.checkLookup(*r.Lookup)
}

// subject returns the object that a line is about, or nil.
func (c *call) subject(r reply) *pipeline.Object { return c.item(r.ID) }

func (c *call) item(id *int) *pipeline.Object {
	if id == nil || *id < 0 || *id >= len(c.items) {
		return nil
	}
	return c.items[*id].target()
}

// place is subject, but for a file it has the line that the reply names.
func (c *call) place(r reply) *pipeline.Object {
	subject := c.subject(r)
	if subject == nil || c.hook != abi.Parse {
		return subject
	}
	return pipeline.NewObject(nil, pipeline.Source{File: subject.Source().File, Line: max(0, r.Line)})
}

// fail blames obj, or if that is nil and the call had only one object, that one.
func (c *call) fail(obj *pipeline.Object, err error) error {
	if text := c.redact(err.Error()); text != err.Error() && !isLimit(err) {
		err = errors.New(text)
	}
	failure := &Error{Plugin: c.options.Name, Hook: c.hook, Err: err}
	if obj == nil && len(c.items) == 1 {
		obj = c.items[0].target()
	}
	if obj != nil {
		failure.Object, failure.Source = obj.ID(), obj.Source()
	}
	return failure
}

// redact may be used only once the plugin has finished, when all Secret values are known.
func (c *call) redact(text string) string {
	if c.scrubber == nil {
		c.scrubber = c.vault.Scrubber()
		for _, value := range c.secrets {
			c.scrubber.Add(value)
		}
	}
	return c.scrubber.Scrub(text)
}

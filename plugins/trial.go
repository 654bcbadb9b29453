package plugins

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins/internal/sandbox"
	"davit.dev/davit/plugins/internal/secrets"
	"davit.dev/davit/sdk/abi"
)

// ask runs the hook and confirms its replies. A hook that returns objects accepts them in between, for the better error.
func (c *call) ask(ctx context.Context) ([]reply, error) {
	replies, err := c.run(ctx)
	if err != nil {
		return nil, err
	}
	return replies, c.confirm(ctx, replies)
}

// confirm refuses replies that a module has worked out from a token, which says nothing of the Secret's value.
// A script's runner sees that happen. A module's code is closed, so it is tried again on stand-ins, and must
// come to the same. Whole values would tell more, but then whether it is refused would leak them.
func (c *call) confirm(ctx context.Context, replies []reply) error {
	if !c.vault.HasConcealed() || c.module.script != "" || c.module.isBuiltin() {
		return nil
	}
	first, now := c.outcome(replies), sandbox.Epoch
	if c.granted(abi.GrantClock) {
		now = time.Now()
	}
	sample := c.sample(first)
	for _, standIns := range c.standIns() {
		if err := c.confirmOn(ctx, standIns, sample, first, now); err != nil {
			return err
		}
	}
	return nil
}

// standIns spares words to a module that knows tokens, since it may well answer for one as it does not for a value.
func (c *call) standIns() []*secrets.Vault {
	if c.module.knowsTokens() {
		return []*secrets.Vault{c.vault.WithOtherTokens()}
	}
	return c.vault.WithWords()
}

// confirmOn takes the cheapest trial that agrees with the first run for an answer.
func (c *call) confirmOn(ctx context.Context, standIns *secrets.Vault, sample []item, first outcome, now time.Time) error {
	if len(sample) < len(c.items) {
		if again, err := c.trial(ctx, sample, standIns, now); err == nil && c.compare(sample, first, again, standIns) == nil {
			return nil
		}
	}
	again, err := c.trial(ctx, c.items, standIns, now)
	switch {
	case err == nil && c.compare(c.items, first, again, standIns) == nil:
		return nil
	case isLimit(err):
		return err
	}
	// The clock or randomness may have made the difference, so both sides get those of a trial.
	first, errWithTokens := c.trial(ctx, c.items, c.vault, now)
	switch {
	case errWithTokens != nil:
		return errWithTokens
	case err != nil:
		return c.lookedIntoToken(nil, "its answer")
	}
	return c.compare(c.items, first, again, standIns)
}

// sample spares a module a second run on the whole app. It has the Secrets, and one of each kind of object
// for each thing that was done to that kind. A check may refuse any object that it has passed, and files have no kind.
func (c *call) sample(first outcome) []item {
	if c.hook == abi.Check || c.hook == abi.Parse {
		return c.items
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(c.items), func(it item) bool {
		id := it.target().ID()
		done := id.Kind
		for _, each := range first[id] {
			done += each.rest
			if each.tree != nil {
				for _, d := range pipeline.Differences(it.target().Tree(), each.tree) {
					done += fmt.Sprintln(d.Path, d.After)
				}
			}
		}
		repeats := seen[done] && !kinds.IsSecret(id)
		seen[done] = true
		return repeats
	})
}

// trial runs the hook in silence.
func (c *call) trial(ctx context.Context, items []item, vault *secrets.Vault, now time.Time) (outcome, error) {
	quiet, env := *c.stage, *c.env
	quiet.log, env.OnFinding = hclog.NewNullLogger(), nil
	again := &call{stage: &quiet, hook: c.hook, env: &env, items: items, locations: c.locations, vault: vault, lookups: c.lookups, trialTime: now}
	replies, err := again.run(ctx)
	return again.outcome(replies), err
}

// An outcome has a run's answers by the object that they are about, with those about none under the empty ID.
type outcome map[pipeline.ID][]answer

// An answer is a reply or a finding, without its ID and its message.
type answer struct {
	tree map[string]any
	// rest spells all but the tree.
	rest string
}

func (c *call) outcome(replies []reply) outcome {
	answers := outcome{}
	for _, r := range replies {
		var id pipeline.ID
		if subject := c.subject(r); subject != nil {
			id = subject.ID()
		}
		rest := abi.Reply{Drop: r.Drop, Ref: r.Ref, Same: r.Same, Edge: r.Edge}
		if r.Status != nil {
			rest.Status = &abi.Status{State: r.Status.State}
		}
		text, _ := json.Marshal(rest) // It came from JSON.
		answers[id] = append(answers[id], answer{r.tree, string(text)})
	}
	for _, finding := range c.findings {
		answers[finding.ID] = append(answers[finding.ID], answer{rest: string(finding.Severity)})
	}
	return answers
}

// compare holds what a module said of items when it saw stand-ins against what it said when it saw tokens.
func (c *call) compare(items []item, first, again outcome, standIns *secrets.Vault) error {
	about := func(subject *pipeline.Object) error {
		wanted, got := first[subject.ID()], again[subject.ID()]
		if !slices.EqualFunc(wanted, got, func(a, b answer) bool { return a.rest == b.rest }) {
			return c.lookedIntoToken(subject, "its answer")
		}
		for i := range wanted {
			if differences := standIns.Differences(wanted[i].tree, got[i].tree); len(differences) > 0 {
				return c.lookedIntoToken(pipeline.NewObject(wanted[i].tree, subject.Source()), fieldOf(differences[0]))
			}
		}
		return nil
	}
	for _, it := range items {
		if it.file == nil {
			if err := about(it.target()); err != nil {
				return err
			}
		}
	}
	noObject := pipeline.NewObject(nil, pipeline.Source{})
	return about(noObject)
}

// fieldOf leaves out a key that only the trial made, since that could spell what a stand-in has kept of a value.
func fieldOf(d pipeline.Difference) string {
	if d.Added {
		d.Path = d.Path[:len(d.Path)-1]
	}
	if len(d.Path) == 0 {
		return "its answer"
	}
	return d.Path.String()
}

func (c *call) lookedIntoToken(obj *pipeline.Object, computed string) error {
	return c.fail(obj, errors.New("it computed "+computed+" from the token that stands for a Secret's value, and not from that value; "+
		"if you trust it, add --plugin-grant "+c.options.Name+"=secrets"))
}

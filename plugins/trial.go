package plugins

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/go-hclog"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins/internal/secrets"
	"davit.dev/davit/plugins/internal/secrets/token"
	"davit.dev/davit/sdk/abi"
)

// ask runs a hook whose replies are no objects, and confirms them.
func (c *call) ask(ctx context.Context) ([]reply, error) {
	replies, err := c.run(ctx)
	if err != nil {
		return nil, err
	}
	return replies, c.confirm(ctx, replies)
}

// confirm refuses replies that a module has worked out from a token, which says nothing of the Secret's value.
// A script's runner sees that happen. A module's code is closed, so it is tried again on stand-ins, and must
// come to the same. Real values would tell more, but then whether it is refused would leak them.
func (c *call) confirm(ctx context.Context, replies []reply) error {
	if !c.vault.HasConcealed() || c.module.script != "" || c.module.isBuiltin() {
		return nil
	}
	standIns, first := c.vault.WithStandIns(token.IsKnownTo(c.module.code)), c.outcome(replies)
	if only := c.secretsAlone(replies); only != nil {
		if again, err := c.trial(ctx, only, standIns); err == nil && c.compare(only, first, again, standIns) == nil {
			return nil
		}
	}
	if c.granted(abi.GrantClock) || c.granted(abi.GrantRandom) { // Its real run cannot be repeated.
		var err error
		if first, err = c.trial(ctx, c.items, c.vault); err != nil {
			return ctx.Err() // It may well refuse a clock that is years behind.
		}
	}
	again, err := c.trial(ctx, c.items, standIns)
	switch {
	case err == nil:
		return c.compare(c.items, first, again, standIns)
	case isLimit(err) || ctx.Err() != nil:
		return err
	}
	return c.lookedIntoToken(nil, "its answer")
}

// trial runs the hook in silence.
func (c *call) trial(ctx context.Context, items []item, vault *secrets.Vault) (outcome, error) {
	quiet, env := *c.stage, *c.env
	quiet.log, env.OnFinding = hclog.NewNullLogger(), nil
	again := &call{stage: &quiet, hook: c.hook, env: &env, items: items, locations: c.locations, vault: vault, found: c.found, isTrial: true}
	replies, err := again.run(ctx)
	return again.outcome(replies), err
}

// An outcome has a run's answers by the object that they are about, with those about none under the empty ID.
type outcome map[pipeline.ID][]answer

// An answer is a reply or a finding, without its ID and its message.
type answer struct {
	tree map[string]any
	rest any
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
		answers[id] = append(answers[id], answer{r.tree, rest})
	}
	for _, finding := range c.findings {
		answers[finding.ID] = append(answers[finding.ID], answer{rest: finding.Severity})
	}
	return answers
}

// compare holds what a module said of items when it saw stand-ins against what it said when it saw tokens.
func (c *call) compare(items []item, first, again outcome, standIns *secrets.Vault) error {
	for _, it := range append(slices.Clip(items), item{object: pipeline.NewObject(nil, pipeline.Source{})}) {
		wanted, got := first[it.target().ID()], again[it.target().ID()]
		if !slices.EqualFunc(wanted, got, func(a, b answer) bool { return reflect.DeepEqual(a.rest, b.rest) }) {
			return c.lookedIntoToken(it.target(), "its answer")
		}
		for i := range wanted {
			if differences := pipeline.Differences(standIns.Restate(wanted[i].tree), got[i].tree); len(differences) > 0 {
				return c.lookedIntoToken(pipeline.NewObject(wanted[i].tree, it.target().Source()), differences[0].Path.String())
			}
		}
	}
	return nil
}

func (c *call) lookedIntoToken(obj *pipeline.Object, computed string) error {
	return c.fail(obj, errors.New("it computed "+computed+" from the token that stands for a Secret's value, and not from that value; "+
		"if you trust it, add --plugin-grant "+c.options.Name+"=secrets"))
}

// secretsAlone returns the Secrets among the items, if a trial on those will do. It spares most modules a second run on
// the whole app, but not one that may have carried something from a token to another object.
func (c *call) secretsAlone(replies []reply) []item {
	addsAChecksum := func(r reply) bool {
		given := c.subject(r)
		return given != nil && r.tree != nil && !kinds.IsSecret(given.ID()) &&
			slices.ContainsFunc(pipeline.Differences(given.Tree(), r.tree), func(d pipeline.Difference) bool {
				return holdsAChecksum(d.After) || d.Added && holdsAChecksum([]any(d.Path))
			})
	}
	if c.hook == abi.Check || len(c.found) > 0 || slices.ContainsFunc(replies, addsAChecksum) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.items), func(it item) bool { return !kinds.IsSecret(it.target().ID()) })
}

// holdsAChecksum looks for a word of three or more characters that has a digit.
func holdsAChecksum(tree any) bool {
	switch tree := tree.(type) {
	case map[string]any:
		for key, value := range tree {
			if holdsAChecksum(key) || holdsAChecksum(value) {
				return true
			}
		}
		return false
	case []any:
		return slices.ContainsFunc(tree, holdsAChecksum)
	}
	words := strings.FieldsFunc(fmt.Sprint(tree), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.ContainsFunc(words, func(word string) bool { return len(word) >= 3 && strings.ContainsAny(word, "0123456789") })
}

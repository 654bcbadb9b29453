package plugins

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/go-hclog"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins/internal/secrets"
	"davit.dev/davit/sdk/abi"
)

// rewrite runs a hook that returns objects, and merges them. A checksum of a token would stay the same when the
// Secret changes. So if the plugin has seen tokens and written what may be one, it runs again on other tokens,
// and must come to the same.
func (c *call) rewrite(
	ctx context.Context, objects []*pipeline.Object, run func(*call, context.Context) ([]reply, error),
) ([]*pipeline.Object, error) {
	once := func(c *call) ([]*pipeline.Object, error) {
		replies, err := run(c, ctx)
		if err != nil {
			return nil, err
		}
		return c.merge(objects, replies)
	}
	items := slices.Clone(c.items)
	merged, err := once(c)
	if err != nil || !c.vault.HasConcealed() || !addsAChecksum(objects, merged) {
		return merged, err
	}

	quiet, env := *c.stage, *c.env
	quiet.log, env.OnFinding = hclog.NewNullLogger(), nil
	trial := func(vault *secrets.Vault) ([]*pipeline.Object, error) {
		return once(&call{stage: &quiet, hook: c.hook, env: &env, items: slices.Clone(items), vault: vault, isTrial: true})
	}
	first := merged
	if c.granted(abi.GrantClock) || c.granted(abi.GrantRandom) { // Its real run cannot be repeated.
		if first, err = trial(secrets.NewVault(false, c.namespace())); err != nil {
			return merged, ctx.Err() // It may well refuse a clock that is years behind.
		}
	}
	again, err := trial(c.vault.WithOtherTokens())
	if err != nil {
		return nil, err
	}
	for i, obj := range first {
		var other map[string]any
		if i < len(again) {
			other = again[i].Tree()
		}
		if differences := pipeline.Differences(other, obj.Tree()); len(differences) > 0 {
			return nil, c.fail(obj, fmt.Errorf("it computed %s from the token that stands for a Secret's value, and not from that value; "+
				"if you trust it, add --plugin-grant %s=secrets", differences[0].Path, c.options.Name))
		}
	}
	return merged, nil
}

// addsAChecksum only spares most plugins the second run, so it errs on the side of yes.
func addsAChecksum(before, after []*pipeline.Object) bool {
	given := make(map[pipeline.ID]map[string]any, len(before))
	for _, obj := range before {
		given[obj.ID()] = obj.Tree()
	}
	return slices.ContainsFunc(after, func(obj *pipeline.Object) bool {
		return slices.ContainsFunc(pipeline.Differences(given[obj.ID()], obj.Tree()), func(d pipeline.Difference) bool {
			return holdsAChecksum(d.After) || d.Added && holdsAChecksum([]any(d.Path))
		})
	})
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

package plugins

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins/internal/secrets/token"
	"davit.dev/davit/sdk/abi"
)

var errNoCluster = errors.New(`this command has no cluster; use "davit deploy --diff-run" to see its result`)

// answerLookups is called when the plugin has read all its input. It answers the lookups
// that have been written since the last time; with none, the input ends.
func (c *call) answerLookups(ctx context.Context, stdout []byte) (answers []byte, err error) {
	complete := stdout[c.answered:]
	complete = complete[:bytes.LastIndexByte(complete, '\n')+1]
	c.answered += len(complete)
	for line := range bytes.Lines(complete) {
		var r struct {
			Lookup *abi.Lookup
			List   *abi.List
		}
		asks := bytes.Contains(line, []byte(`"lookup"`)) || bytes.Contains(line, []byte(`"list"`))
		if !asks || json.Unmarshal(line, &r) != nil || r.Lookup == nil && r.List == nil {
			continue
		}
		found, known := c.lookups[string(line)]
		switch {
		case known && !c.trialTime.IsZero():
		case r.List != nil:
			found, err = c.list(ctx, *r.List)
		default:
			found, err = c.lookUp(ctx, *r.Lookup)
		}
		if err != nil {
			return nil, err
		}
		start := len(answers)
		if answers, err = pipeline.AppendJSON(answers, c.answerWith(found, r.List != nil)); err != nil {
			return nil, err
		}
		if c.lookupBytes < c.options.Memory {
			c.lookups[string(line)] = found
			c.lookupBytes += int64(len(line) + len(answers) - start)
		}
		if answers = append(answers, '\n'); int64(len(answers)) > c.options.Memory {
			return nil, errors.New("it looked up more at once than fits in its memory")
		}
	}
	return answers, nil
}

func (c *call) answerWith(found []*pipeline.Object, isList bool) map[string]any {
	items := make([]any, len(found))
	for i, obj := range found {
		items[i] = c.vault.Conceal(obj)
	}
	switch {
	case isList:
		return map[string]any{"items": items}
	case len(items) > 0:
		return map[string]any{"live": items[0]}
	}
	return map[string]any{}
}

// lookUp returns one object or none.
func (c *call) lookUp(ctx context.Context, want abi.Lookup) ([]*pipeline.Object, error) {
	if err := c.checkLookup(want); err != nil {
		return nil, err
	}
	id := lookupID(want)
	if kind, served := c.env.Cluster.Kind(want.APIVersion, want.Kind); !served {
		return nil, nil
	} else if !kind.Namespaced {
		id.Namespace = ""
	} else if id.Namespace == "" {
		id.Namespace = c.namespace()
	}
	found, err := c.env.Cluster.Get(ctx, want.APIVersion, id)
	if err != nil {
		return nil, fmt.Errorf("look up %s: %w", id, err)
	} else if found == nil {
		return nil, nil
	}
	return []*pipeline.Object{found}, nil
}

func (c *call) checkLookup(want abi.Lookup) error {
	id := lookupID(want)
	notAName := func(text string) bool { return text == "." || text == ".." || strings.ContainsAny(text, "/%") }
	switch {
	case !c.granted(abi.GrantLookup):
		return fmt.Errorf("it looks up %s without the lookup grant; if you trust it, add --plugin-grant %s=lookup", id, c.options.Name)
	case !slices.ContainsFunc(c.module.Description.Lookups, func(l abi.Lookup) bool { return l.Allows(want) }):
		return fmt.Errorf("it looks up %s, which its description does not declare", id)
	case c.namesAToken(want.Namespace, want.Name):
		return c.tokenInQuestion()
	case want.Name == "" || notAName(want.Name) || notAName(want.Namespace):
		return fmt.Errorf("it looks up %s, which is not the name of one object", id)
	case c.env.Cluster == nil:
		return fmt.Errorf("it looks up %s, but %w", id, errNoCluster)
	}
	return nil
}

func lookupID(l abi.Lookup) pipeline.ID {
	return pipeline.ID{Group: pipeline.GroupOf(l.APIVersion), Kind: l.Kind, Namespace: l.Namespace, Name: l.Name}
}

func (c *call) list(ctx context.Context, want abi.List) ([]*pipeline.Object, error) {
	if err := c.checkList(want); err != nil {
		return nil, err
	}
	namespace := cmp.Or(want.Namespace, c.namespace())
	if kind, _ := c.env.Cluster.Kind(want.APIVersion, want.Kind); !kind.Namespaced || namespace == abi.AllNamespaces {
		namespace = ""
	}
	found, err := c.env.Cluster.List(ctx, want.APIVersion, want.Kind, namespace, want.LabelSelector)
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", want.Kind, err)
	}
	return found, nil
}

func (c *call) checkList(want abi.List) error {
	want.Namespace = cmp.Or(want.Namespace, c.namespace())
	switch {
	case !c.granted(abi.GrantLookup):
		return fmt.Errorf("it lists %s without the lookup grant; if you trust it, add --plugin-grant %s=lookup", want.Kind, c.options.Name)
	case !slices.ContainsFunc(c.module.Description.Lookups, func(l abi.Lookup) bool { return l.AllowsList(want) }):
		return fmt.Errorf("it lists %s in %q, which its description does not declare", want.Kind, want.Namespace)
	case c.namesAToken(want.Namespace, want.LabelSelector):
		return c.tokenInQuestion()
	case want.Namespace != "" && want.Namespace != abi.AllNamespaces && len(validation.IsDNS1123Label(want.Namespace)) > 0:
		return fmt.Errorf("it lists %s in %q, which is no namespace", want.Kind, want.Namespace)
	case c.env.Cluster == nil:
		return fmt.Errorf("it lists %s, but %w", want.Kind, errNoCluster)
	}
	return nil
}

func (c *call) namesAToken(texts ...string) bool {
	return c.vault.HasConcealed() && slices.ContainsFunc(texts, token.In)
}

func (c *call) tokenInQuestion() error {
	return fmt.Errorf("it asks the cluster for the token that stands for a Secret's value; if you trust it, add --plugin-grant %s=secrets", c.options.Name)
}

package plugins

import (
	"errors"
	"fmt"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/sdk/abi"
)

// applyEdits restates each line of edits as the object that it leads to, and tells the vault
// of every object, so that new Secret values are known before any text is shown.
func (c *call) applyEdits(replies []reply) error {
	var blamed *pipeline.Object
	var failure error
	for i := range replies {
		r := &replies[i]
		if given := c.subject(*r); r.edits != nil && given != nil && (c.hook == abi.Transform || c.hook == abi.Rebase) && failure == nil {
			if c.items[*r.ID].edited {
				blamed, failure = given, errAnsweredTwice
			} else if r.tree, failure = edited(c.vault.Conceal(given), r.edits); failure != nil {
				blamed = given
			}
			r.edits, c.items[*r.ID].edited = nil, true
		}
		c.vault.Note(r.tree)
	}
	if failure != nil {
		return c.fail(blamed, failure)
	}
	return nil
}

func edited(tree map[string]any, edits []any) (map[string]any, error) {
	if len(edits) > abi.MaxEdits {
		return nil, fmt.Errorf("it sent more than %d edits; for so many it must return the whole object", abi.MaxEdits)
	}
	obj := pipeline.NewObject(tree, pipeline.Source{})
	for _, each := range edits {
		edit, _ := each.(map[string]any)
		steps, _ := edit["path"].([]any)
		path, err := decodePath(steps)
		value, sets := edit["value"]
		switch {
		case err != nil:
			return nil, err
		case len(path) == 0 || sets == (edit["delete"] == true):
			return nil, errors.New(`an edit needs a path, and either a "value" or "delete": true`)
		case !sets:
			obj = obj.Without(path)
		default:
			obj = obj.With(path, value)
			if _, ok := obj.Get(path...); !ok {
				return nil, fmt.Errorf("it set %s, which the object has no place for", path)
			}
		}
	}
	return obj.Tree(), nil
}

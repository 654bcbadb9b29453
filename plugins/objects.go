package plugins

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
	"davit.dev/davit/sdk/abi"
)

// Transform implements pipeline.Transformer.
func (s *stage) Transform(ctx context.Context, env *pipeline.Env, objects []*pipeline.Object) ([]*pipeline.Object, error) {
	c := s.objectCall(abi.Transform, env, objects)
	if s.module.isKRM && !c.idle() {
		c.locations = krmLocations(objects)
	}
	return c.rewrite(ctx, objects)
}

// Rebase implements pipeline.Rebaser.
func (s *stage) Rebase(ctx context.Context, env *pipeline.Env, pairs []pipeline.Pair) ([]*pipeline.Object, error) {
	c := s.newCall(abi.Rebase, env)
	desired := make([]*pipeline.Object, len(pairs))
	for i, pair := range pairs {
		desired[i] = pair.Desired
		c.offer(item{place: i, object: pair.Desired, live: pair.Live})
	}
	return c.rewrite(ctx, desired)
}

func (c *call) rewrite(ctx context.Context, objects []*pipeline.Object) ([]*pipeline.Object, error) {
	replies, err := c.run(ctx)
	if err != nil {
		return nil, err
	}
	merged, err := c.merge(objects, replies)
	if err != nil {
		return nil, err
	}
	return merged, c.confirm(ctx, replies)
}

// merge returns objects with a reply's edits, additions and drops.
func (c *call) merge(objects []*pipeline.Object, replies []reply) ([]*pipeline.Object, error) {
	if len(replies) == 0 {
		return objects, nil
	}
	merged := slices.Clone(objects)
	answered := make([]bool, len(c.items))
	var named []*pipeline.Object // those that have a name which the plugin chose
	for _, r := range replies {
		given := c.subject(r)
		var obj *pipeline.Object
		if !r.Drop {
			var err error
			if obj, err = c.accept(r.tree, given); err != nil {
				return nil, err
			}
			if from := c.item(r.From); given == nil && from != nil {
				obj = pipeline.NewObject(obj.Tree(), pipeline.Source{File: from.Source().File, Line: from.Source().Line})
			}
			if given == nil || obj.ID() != given.ID() {
				named = append(named, obj)
			}
		}
		switch {
		case given == nil:
			merged = append(merged, obj)
		case answered[*r.ID]:
			return nil, c.fail(given, errAnsweredTwice)
		default:
			answered[*r.ID], merged[c.items[*r.ID].place] = true, obj
		}
	}
	merged = slices.DeleteFunc(merged, func(obj *pipeline.Object) bool { return obj == nil })
	return merged, c.checkUnique(merged, named)
}

// accept makes an object of a tree that the plugin returned for given, or if that is nil, added.
func (c *call) accept(tree map[string]any, given *pipeline.Object) (*pipeline.Object, error) {
	obj := pipeline.NewObject(tree, pipeline.Source{})
	fail := func(err error) error {
		if given == nil {
			return &Error{Plugin: c.options.Name, Hook: c.hook, Err: errors.New(c.redact(fmt.Sprintf("new %s: %v", obj.ID(), err)))}
		}
		return c.fail(given, err)
	}
	if c.hook == abi.Rebase {
		if err := checkSameIdentity(given, obj, c.env.App.LabelKey); err != nil {
			return nil, fail(err)
		}
	}
	isConfig := c.hook == abi.Parse && obj.APIVersion() == marks.ConfigVersion // it needs no name
	if err := checkShape(obj); err != nil && !isConfig {
		return nil, fail(err)
	}
	tree, fresh, err := c.vault.Reveal(tree, given)
	switch {
	case err != nil:
		return nil, fail(err)
	case fresh && c.usedRandom && !c.granted(abi.GrantRandom):
		return nil, fail(fmt.Errorf("it made a Secret value after reading randomness, which without the random grant is "+
			"the same for everyone; add --plugin-grant %s=random", c.options.Name))
	case given == nil:
		return pipeline.NewObject(tree, pipeline.Source{}), nil
	}
	return given.WithTree(tree), nil
}

// checkSameIdentity also covers the fields that make a write hit only the object that was
// planned, and the label without which the app would lose track of it.
func checkSameIdentity(given, obj *pipeline.Object, appLabel string) error {
	for _, path := range []pipeline.Path{
		{"apiVersion"}, {"kind"}, {"metadata", "namespace"}, {"metadata", "name"},
		{"metadata", "uid"}, {"metadata", "resourceVersion"}, {"metadata", "labels", appLabel},
	} {
		if before, after := given.Text(path...), obj.Text(path...); before != after {
			return fmt.Errorf("it changed %s from %q to %q, but a rebase must keep an object's identity", path, before, after)
		}
	}
	return nil
}

// checkShape holds a plugin's objects to what the parser guarantees of manifests.
func checkShape(obj *pipeline.Object) error {
	id := obj.ID()
	if obj.APIVersion() == "" || id.Kind == "" || id.Name == "" {
		return errors.New("it returned an object that lacks apiVersion, kind or metadata.name")
	}
	if !isPrintable(obj.APIVersion() + id.Key()) {
		return errors.New("it returned an object with control characters in its apiVersion, kind, namespace or name")
	}
	if namespace, _ := obj.Get("metadata", "namespace"); namespace != nil && namespace != id.Namespace {
		return errors.New("it set metadata.namespace to something other than a string")
	}
	for _, section := range []string{"labels", "annotations"} {
		entries, _ := obj.Get("metadata", section)
		if entries != nil && obj.Map("metadata", section) == nil {
			return fmt.Errorf("it set metadata.%s to something other than a map", section)
		}
		for key, value := range obj.Map("metadata", section) {
			if _, isText := value.(string); !isText && value != nil {
				return fmt.Errorf("it set %s to something other than a string", pipeline.Path{"metadata", section, key})
			}
		}
	}
	return nil
}

func (c *call) checkUnique(all, named []*pipeline.Object) error {
	if len(named) == 0 {
		return nil
	}
	count := make(map[pipeline.ID]int, len(all))
	for _, obj := range all {
		count[obj.ID()]++
	}
	for _, obj := range named {
		if count[obj.ID()] > 1 {
			return c.fail(obj, errors.New("it made an object with the name of another in the app"))
		}
	}
	return nil
}

// applyEdits restates each line of edits as the object that it leads to, and tells the vault
// of every object, so that new Secret values are known before any text is shown.
func (c *call) applyEdits(replies []reply) error {
	var blamed *pipeline.Object
	var failure error
	isEdited := make([]bool, len(c.items))
	for i := range replies {
		r := &replies[i]
		if given := c.subject(*r); r.edits != nil && given != nil && (c.hook == abi.Transform || c.hook == abi.Rebase) && failure == nil {
			if isEdited[*r.ID] {
				blamed, failure = given, errAnsweredTwice
			} else if r.tree, failure = edited(c.vault.Conceal(given), r.edits); failure != nil {
				blamed = given
			}
			r.edits, isEdited[*r.ID] = nil, true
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

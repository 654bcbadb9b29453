package engine

import (
	"context"
	"slices"

	"davit.dev/davit/pipeline"
)

// Among many foreign objects, a list is no cheap way to learn that the names of new
// objects are free. But each create is dry-run anyway, and one that passes proves
// it. So a plan first presumes them free, and starts over if one was not.

// presume takes ids for free, unless one is among those seen to exist.
func (c *readCache) presume(ids []pipeline.ID, exist map[pipeline.ID]bool) bool {
	if !c.mayPresume || slices.ContainsFunc(ids, func(id pipeline.ID) bool { return exist[id] }) {
		return false
	}
	for _, id := range ids {
		c.presumed.Store(id, true)
	}
	return true
}

func (c *readCache) isPresumed(id pipeline.ID) bool {
	_, is := c.presumed.Load(id)
	return is
}

// presumedRightly looks up the objects that no dry-run has proved absent. It
// leaves an error to the next attempt, which meets it again.
func (p *Plan) presumedRightly(ctx context.Context) bool {
	cache := p.view.cache
	if cache == nil || !cache.mayPresume {
		return true
	}
	unproved := slices.DeleteFunc(slices.Clone(p.rendered), func(manifest *pipeline.Object) bool {
		return !keepsItsName(manifest) || !cache.isPresumed(manifest.ID())
	})
	cache.mayPresume = false
	cache.presumed.Clear()
	found, err := p.view.lookUp(ctx, unproved, p.selected, p.deploy.lookupConcurrency())
	return err == nil && !slices.ContainsFunc(found, func(live *pipeline.Object) bool { return live != nil })
}

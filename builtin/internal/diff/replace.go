package diff

import (
	"context"
	"fmt"
	"slices"

	"davit.dev/davit/pipeline"
)

// checkReplacement makes sure that an object can be created again before it is
// deleted. --validate=false does not waive that.
func (u *update) checkReplacement(ctx context.Context) error {
	_, _, err := u.env.Cluster.DryRun(ctx, pipeline.Create, u.Replacement)
	switch {
	case err == nil, heldByOldObject(err), whyNoAnswer(err) != "":
		return nil
	case !isRefusal(err):
		return fmt.Errorf("%s: dry-run: %w", u.ID, err)
	}
	if u.Needs = u.excuses(u.Replacement, err); len(u.Needs) > 0 {
		u.Approximate = excusedBy(u.ID, u.Needs)
		return nil
	}
	return u.refusalFinding(u.Replacement, pipeline.Create, err)
}

// withoutRebased takes out of after what rebasing kept. A replacement or a new
// version is made from the manifest alone, so a kept address or count is lost.
func (u *update) withoutRebased(after, rebased *pipeline.Object) *pipeline.Object {
	// All that is kept of these by default is generated again, just as it was.
	if (u.ID.Is("batch", "Job") || u.ID.Is("", "Pod")) && !rebasedByUser(u.Manifest, rebased) {
		return after
	}
	fresh := visible(u.sendable(u.Manifest, u.Manifest, nil))
	kept := u.hiding(u.matching(u.Ignored), asStored(u.wanted))
	for _, lost := range slices.Backward(pipeline.Differences(kept.Tree(), u.hiding(u.matching(u.Ignored), asStored(fresh)).Tree())) {
		if lost.Removed {
			after = after.Without(lost.Path)
		} else {
			after = after.With(lost.Path, lost.After)
		}
	}
	return after
}

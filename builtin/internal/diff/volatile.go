package diff

import (
	"context"
	"slices"
	"time"

	"davit.dev/davit/builtin/internal/defaults"
	"davit.dev/davit/pipeline"
)

// clockTick is long enough for a timestamp in whole seconds to change.
const clockTick = 1100 * time.Millisecond

// withoutVolatile returns the causes for an update, less the fields that admission
// sets anew on every write, such as a timestamp. Those differ between two
// identical dry-runs, which are made only if no difference is plainly ours.
func (u *update) withoutVolatile(ctx context.Context, after *pipeline.Object) ([]pipeline.Difference, error) {
	causes := u.causes(after)
	for _, pause := range []time.Duration{0, clockTick} {
		if len(causes) == 0 || slices.ContainsFunc(causes, u.isOurs) {
			break
		}
		if pause > 0 && u.provenance == otherManifest {
			break
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
		reply, _, err := u.env.Cluster.DryRun(ctx, pipeline.Update, u.sent)
		if err != nil {
			return nil, err
		}
		unstable := pipeline.Differences(after.Tree(), u.withoutRewrites(u.withStatus(visible(reply), reply)).Tree())
		causes = slices.DeleteFunc(causes, func(cause pipeline.Difference) bool {
			return slices.ContainsFunc(unstable, func(d pipeline.Difference) bool { return cause.Path.HasPrefix(d.Path) })
		})
	}
	return causes, nil
}

// isOurs reports whether a difference comes from what we send or leave out.
func (u *update) isOurs(cause pipeline.Difference) bool {
	sent, ok := asStored(u.wanted).Get(cause.Path...)
	if cause.Removed || ok && isSubset(sent, cause.After) {
		return true
	}
	// The default returns where someone else had set a value.
	return slices.ContainsFunc(u.foreignEdits(), cause.Path.HasPrefix) && defaults.Is(cause.Path, cause.After)
}

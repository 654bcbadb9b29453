package diff

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/builtin/internal/allocated"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// awaitedBy tells whether a dry-run's refusal will still stand when the write's turn
// has come. If so it returns the refusal, which may be one that the first hid; if
// not, the changes to wait for. Old is the object that sent replaces, or nil.
func (r *run) awaitedBy(ctx context.Context, op pipeline.Op, sent, old *pipeline.Object, refusal error) (needs []pipeline.ID, standing error) {
	// The server allocates before it validates, so a port that is taken hides all else.
	if isAllocation(refusal) {
		rest := withoutAllocations(sent, func(value allocated.Value) bool {
			holder, released := r.pending.released[value]
			if released && holder != sent.ID() && !slices.Contains(needs, holder) {
				needs = append(needs, holder)
			}
			return released && holder != sent.ID() || allocated.Holds(old, value)
		})
		if rest == sent {
			return nil, refusal
		}
		if _, _, refusal = r.env.Cluster.DryRun(ctx, op, rest); refusal == nil {
			return needs, nil
		}
	}
	if old != nil && (apierrors.IsAlreadyExists(refusal) || fitsWithout(old, refusal) || clashesWithItself(old, refusal)) {
		return needs, nil
	}
	if more := r.excuses(sent, refusal); len(more) > 0 {
		return append(needs, more...), nil
	}
	if r.knowsAll && isPolicy(refusal) {
		if more := r.policyInputs(ctx, sent, refusal); len(more) > 0 {
			return append(needs, more...), nil
		}
	}
	return nil, refusal
}

// excuses returns the changes of this plan that may lift a refusal of sent. That
// is sent itself if only the user's change rules suggest that something will.
func (r *run) excuses(sent *pipeline.Object, refusal error) []pipeline.ID {
	p, id := r.pending, sent.ID()
	switch {
	case r.env.Applying:
		return nil
	case isMalformed(refusal) && says(refusal, "Required value"):
		return p.mutators(sent)
	case !dependsOnOthers(refusal):
		return nil
	}
	needs := slices.Concat(p.admissionInputs[""], p.admissionInputs[id.Namespace])
	needs = slices.DeleteFunc(needs, func(input pipeline.ID) bool { return input == id || !mayLift(input, refusal) })
	if len(needs) > 0 {
		return needs
	}
	inTheWay := slices.DeleteFunc(slices.Clone(p.prunes), func(prune pipeline.ID) bool {
		return !isPolicy(refusal) && !(isQuota(refusal) && prune.Namespace == id.Namespace) && !(isLimit(prune) && mayLift(prune, refusal))
	})
	if r.PruneFirst && len(inTheWay) > 0 {
		return inTheWay
	}
	if lacksNamespace(refusal) && !slices.ContainsFunc(r.env.Manifests, mayMakeNamespace(id.Namespace)) {
		return nil
	}
	// An operator or a Job may make what is missing, or what a webhook waits to see.
	if (len(inTheWay) > 0 || isPolicy(refusal) || isMissingSomething(refusal)) && r.HeldBack != nil && r.HeldBack(r.env, sent) {
		return []pipeline.ID{id}
	}
	return nil
}

// mayMakeNamespace tells the manifests that may bring a namespace about: its own, what runs or is
// operated outside it, and what someone else is to create.
func mayMakeNamespace(name string) func(*pipeline.Object) bool {
	return func(manifest *pipeline.Object) bool {
		id := manifest.ID()
		return id.Is("", "Namespace") && id.Name == name || manifest.HasAnnotation(marks.Exists) ||
			id.Namespace != name && (kinds.RunsPods(id) || id.IsCustom())
	}
}

func isLimit(id pipeline.ID) bool { return id.Is("", "ResourceQuota") || id.Is("", "LimitRange") }

// excusedBy words the answer of awaitedBy.
func excusedBy(self pipeline.ID, needs []pipeline.ID) string {
	if needs[0] == self {
		return "the server refuses it now, and is asked again once what it waits for is done"
	}
	return changedByPlan(needs[0])
}

func changedByPlan(id pipeline.ID) string {
	return "the server's answer depends on " + id.String() + ", which this plan changes"
}

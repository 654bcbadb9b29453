package pipeline

import (
	"context"
	"errors"
)

// explainRefusal puts what the Preflight stages say about the refused writes ahead of the differ's error.
func (p Pipeline) explainRefusal(ctx context.Context, env *Env, changes []*Change, refusal error) error {
	refused := map[ID]bool{}
	collectIDs(refusal, refused)
	if len(p.Preflight) == 0 || len(refused) == 0 || env.Applying {
		return refusal
	}
	var plan Plan
	for _, change := range changes {
		attempt := *change
		if refused[change.ID] && change.Desired != nil {
			if attempt.Op = Update; change.Live == nil {
				attempt.Op = Create
			}
		}
		plan.Changes = append(plan.Changes, &attempt)
	}
	var errs []error
	collecting := *env
	collecting.OnFinding = func(finding Finding) { errs = append(errs, finding) }
	for _, check := range p.Preflight {
		if err := check.Check(ctx, &collecting, &plan); err != nil {
			errs = append(errs, err)
		}
	}
	return errors.Join(append(errs, refusal)...)
}

// collectIDs notes the objects that the findings in an error are about.
func collectIDs(err error, ids map[ID]bool) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			collectIDs(each, ids)
		}
	} else if finding, ok := errors.AsType[Finding](err); ok {
		ids[finding.ID] = true
	}
}

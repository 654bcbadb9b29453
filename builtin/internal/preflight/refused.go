package preflight

import (
	"context"
	"errors"

	"davit.dev/davit/pipeline"
)

// AheadOfRefusals returns a differ that lets the checks speak first when the
// server refuses a dry-run. The server knows some of what they know, such as an
// escalating role or a CRD's changed scope, and would end the run before them.
func AheadOfRefusals(differ pipeline.Differ, checks []pipeline.Checker) pipeline.Differ {
	if len(checks) == 0 {
		return differ
	}
	return checkedDiffer{differ, checks}
}

type checkedDiffer struct {
	pipeline.Differ
	checks []pipeline.Checker
}

func (d checkedDiffer) Diff(ctx context.Context, env *pipeline.Env, changes []*pipeline.Change) error {
	refusal := d.Differ.Diff(ctx, env, changes)
	refused := map[pipeline.ID]bool{}
	collectIDs(refusal, refused)
	if len(refused) == 0 || env.Applying {
		return refusal
	}
	var plan pipeline.Plan
	for _, change := range changes {
		attempt := *change
		if refused[change.ID] && change.Desired != nil {
			if attempt.Op = pipeline.Update; change.Live == nil {
				attempt.Op = pipeline.Create
			}
		}
		plan.Changes = append(plan.Changes, &attempt)
	}
	var errs []error
	collecting := *env
	collecting.OnFinding = func(finding pipeline.Finding) { errs = append(errs, finding) }
	for _, check := range d.checks {
		if err := check.Check(ctx, &collecting, &plan); err != nil {
			errs = append(errs, err)
		}
	}
	return errors.Join(append(errs, refusal)...)
}

// collectIDs notes the objects that the findings in an error are about.
func collectIDs(err error, ids map[pipeline.ID]bool) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			collectIDs(each, ids)
		}
	} else if finding, ok := errors.AsType[pipeline.Finding](err); ok {
		ids[finding.ID] = true
	}
}

// Package preflight holds the optional checks that --preflight and preflightRules
// turn on.
package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"davit.dev/davit/builtin/internal/config"
	"davit.dev/davit/pipeline"
)

// Stages returns the named checks or, if names is nil, those that the Config names.
func Stages(rules *config.Config, names []string) ([]pipeline.Checker, error) {
	review := config.AccessReview
	var configured []string
	for _, rule := range rules.PreflightRules {
		configured = append(configured, rule.Check)
		review = cmp.Or(rule.Options.Review, review)
	}
	if names == nil {
		names = configured
	}
	var stages []pipeline.Checker
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		switch name {
		case config.PermissionValidation:
			stages = append(stages, check{name, permissions{byRules: review == config.RulesReview}.problems})
		case config.CRDUpgradeSafety:
			stages = append(stages, check{name, unsafeUpgrades})
		default:
			return nil, fmt.Errorf("unknown preflight check %q specified: the checks are %s and %s", name, config.CRDUpgradeSafety, config.PermissionValidation)
		}
	}
	return stages, nil
}

type check struct {
	name     string
	problems func(context.Context, *pipeline.Env, *pipeline.Plan) ([]string, error)
}

func (c check) Stage() pipeline.Origin {
	return pipeline.Origin{Kind: pipeline.FromBuiltin, Name: "preflight check " + c.name}
}

// Check reports all problems as one finding, which starts as scripts expect.
func (c check) Check(ctx context.Context, env *pipeline.Env, plan *pipeline.Plan) error {
	heading := fmt.Sprintf("preflight checks failed: running preflight check %q:", c.name)
	problems, err := c.problems(ctx, env, plan)
	if err != nil {
		return fmt.Errorf("%s %w", heading, err)
	}
	if len(problems) > 0 {
		env.Report(pipeline.Finding{Severity: pipeline.Error, Message: heading + " " + strings.Join(problems, "\n")})
	}
	return nil
}

// Package keep holds the rebase stages that need no rule: where a manifest is
// silent, they keep what autoscalers, controllers and the server itself have set.
package keep

import (
	"context"
	"slices"
	"strings"

	"davit.dev/davit/builtin/internal/config"
	"davit.dev/davit/pipeline"
)

// Stages returns the stages, with one more for each of a Config's fieldManagerRules.
func Stages(rules *config.Config) []pipeline.Rebaser {
	builtin := func(name string) pipeline.Origin { return pipeline.Origin{Kind: pipeline.FromBuiltin, Name: name} }
	stages := []pipeline.Rebaser{
		eachPair{builtin("kept: allocated by the server"), allocated},
		eachPair{builtin("kept: the rollout restart stamp"), restartStamp},
		eachPair{builtin("kept: set by a Kubernetes controller"), func(pair pipeline.Pair) *pipeline.Object {
			return managedBy(pair, isKubernetesController)
		}},
		scaled{builtin("kept: replicas set by scaling")},
	}
	for _, rule := range rules.FieldManagerRules {
		stages = append(stages, eachPair{rule.Origin, func(pair pipeline.Pair) *pipeline.Object {
			if !rule.Matches(pair.Desired) {
				return pair.Desired
			}
			return managedBy(pair, func(manager string) bool { return slices.Contains(rule.Managers, manager) })
		}})
	}
	return stages
}

type eachPair struct {
	pipeline.Origin
	rebase func(pipeline.Pair) *pipeline.Object
}

func (s eachPair) Rebase(_ context.Context, _ *pipeline.Env, pairs []pipeline.Pair) ([]*pipeline.Object, error) {
	rebased := make([]*pipeline.Object, len(pairs))
	for i, pair := range pairs {
		rebased[i] = s.rebase(pair)
	}
	return rebased, nil
}

// fill copies the live value at path if the manifest is silent there.
func fill(desired, live *pipeline.Object, path ...any) *pipeline.Object {
	written, _ := desired.Get(path...)
	if value, ok := live.Get(path...); ok && written == nil {
		return desired.With(path, value)
	}
	return desired
}

func restartStamp(pair pipeline.Pair) *pipeline.Object {
	if pair.Desired.Map("spec", "template") == nil {
		return pair.Desired
	}
	return fill(pair.Desired, pair.Live, "spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt")
}

// A manager's name is that of its program, so distributions that bundle the
// controllers into one have their own.
func isKubernetesController(manager string) bool {
	return strings.HasSuffix(manager, "cloud-controller-manager") || slices.Contains([]string{
		"kube-controller-manager", "kube-scheduler", "kube-apiserver", "kubelet",
		"clusterrole-aggregation-controller", "k3s", "kubelite",
	}, manager)
}

package rebase

import (
	"context"
	"slices"
	"strings"

	"davit.dev/davit/pipeline"
)

// serviceAccounts keeps the Secrets that a cluster lists in a ServiceAccount by
// itself. Dropping one would make the cluster mint another at every deploy.
type serviceAccounts struct{ pipeline.Origin }

func (serviceAccounts) Rebase(_ context.Context, _ *pipeline.Env, pairs []pipeline.Pair) ([]*pipeline.Object, error) {
	rebased := make([]*pipeline.Object, len(pairs))
	for i, pair := range pairs {
		obj := pair.Desired
		if id := obj.ID(); id.Is("", "ServiceAccount") {
			obj = keepLast(obj, pair.Live, "imagePullSecrets", id.Name+"-dockercfg-")
			obj = keepLast(obj, pair.Live, "secrets", id.Name+"-token-")
			obj = keepLast(obj, pair.Live, "secrets", id.Name+"-dockercfg-")
		}
		rebased[i] = obj
	}
	return rebased, nil
}

// keepLast appends the last item of a live list whose name has the prefix, unless
// obj lists that name already.
func keepLast(obj, live *pipeline.Object, list, prefix string) *pipeline.Object {
	for _, item := range slices.Backward(live.List(list)) {
		name := nameOf(item)
		if !strings.HasPrefix(name, prefix) {
			continue
		}
		listed := obj.List(list)
		if slices.ContainsFunc(listed, func(other any) bool { return nameOf(other) == name }) {
			break
		}
		return obj.With(pipeline.Path{list}, append(slices.Clip(listed), item))
	}
	return obj
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

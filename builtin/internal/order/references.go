package order

import (
	"context"

	"davit.dev/davit/pipeline"
)

// references upserts an object after those that it names.
type references struct{ pipeline.Origin }

func (references) Order(_ context.Context, _ *pipeline.Env, plan *pipeline.Plan) (pipeline.Ordering, error) {
	var ordering pipeline.Ordering
	ops := make(map[pipeline.ID]pipeline.Op, len(plan.Changes))
	for _, change := range plan.Changes {
		ops[change.ID] = change.Op
	}
	for _, change := range plan.Changes {
		// The cluster deletes a token whose account is missing, so the account comes
		// first even if it lists the token.
		if account, ok := accountOfToken(change); ok && ops[account].IsUpsert() {
			ordering.Edges = append(ordering.Edges, optional(account, change.ID, referencePriority, "it is a token of that account"))
		}
	}
	seen := map[[2]pipeline.ID]bool{}
	for _, ref := range plan.Refs {
		target := ref.To
		if _, ok := ops[target]; !ok {
			target.Namespace = ""
		}
		pair := [2]pipeline.ID{ref.From, target}
		if ops[ref.From].IsUpsert() && ops[target].IsUpsert() && ref.From != target && !seen[pair] {
			seen[pair] = true
			ordering.Edges = append(ordering.Edges, optional(target, ref.From, referencePriority, "it refers to it at "+ref.Path.String()))
		}
	}
	return ordering, nil
}

func accountOfToken(change *pipeline.Change) (pipeline.ID, bool) {
	if !change.ID.Is("", "Secret") || !change.Op.IsUpsert() {
		return pipeline.ID{}, false
	}
	name, ok := change.Object().Annotation("kubernetes.io/service-account.name")
	return pipeline.ID{Kind: "ServiceAccount", Namespace: change.ID.Namespace, Name: name}, ok
}

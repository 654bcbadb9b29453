// Package order says which changes wait for which: by change rules, by
// references, and by the place of prunes.
package order

import (
	"davit.dev/davit/builtin/internal/config"
	"davit.dev/davit/pipeline"
)

// Of two optional edges that contradict each other, the lower priority gives way.
// Bindings count up from theirs, so a later one wins. Zero is the differ's.
const (
	prunePriority      = -2
	referencePriority  = -1
	bindingPriority    = 1
	wavePriority       = 1 << 29
	allocationPriority = 1 << 30
)

// Stages returns the built-in orderers. Prunes follow the upserts, or with
// pruneFirst precede them.
func Stages(rules *config.Config, pruneFirst, syncWaves bool) []pipeline.Orderer {
	stages := []pipeline.Orderer{
		changeRules{builtin("change rules"), rules},
		references{builtin("order of references")},
		allocations{builtin("order of allocations")},
		retiredVersions{builtin("order of API versions")},
		aggregates{builtin("order of aggregated roles")},
		teardown{builtin("order of deletes")},
		prunes{builtin("order of prunes"), pruneFirst},
	}
	if syncWaves {
		stages = append(stages, waves{builtin("sync waves")})
	}
	return stages
}

func builtin(name string) pipeline.Origin {
	return pipeline.Origin{Kind: pipeline.FromBuiltin, Name: name}
}

func optional(first, then pipeline.ID, priority int, why string) pipeline.Edge {
	return pipeline.Edge{First: pipeline.Node{ID: first}, Then: pipeline.Node{ID: then}, Why: why, Optional: true, Priority: priority}
}
